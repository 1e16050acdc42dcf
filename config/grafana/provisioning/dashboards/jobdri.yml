apiVersion: 1
providers:
  - name: jobdri
    type: file
    options: {path: /etc/grafana/dashboards}
