global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # One target for each metrics folder: the web process of this stack, or each container that runs `jobdri up`.
  - job_name: jobdri-worker
    static_configs:
      - targets: ["web:8000"]

  - job_name: celery-exporter
    static_configs:
      - targets: ["exporter:9808"]

  - job_name: flower
    basic_auth:
      username: operator
      password_file: /tmp/flower-password
    static_configs:
      - targets: ["flower:5555"]
