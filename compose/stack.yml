# Everything but Spring. No secret has a default, and every port is published on loopback only.
# From the repository's root:
#   docker compose --env-file .env -f compose/stack.yml up --build -d

x-service: &service
  restart: unless-stopped
  logging: {driver: json-file, options: {max-size: 50m, max-file: "5"}}

x-image: &image
  <<: *service
  build: {context: .., dockerfile: compose/Dockerfile}
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    rabbitmq: {condition: service_healthy}

x-broker: &broker
  RABBITMQ_HOST: rabbitmq
  RABBITMQ_PORT: "5672"
  RABBITMQ_USERNAME: ${RABBITMQ_USERNAME:?set it in .env}
  RABBITMQ_PASSWORD: ${RABBITMQ_PASSWORD:?set it in .env}
  RABBITMQ_VHOST: ${RABBITMQ_VHOST:-/}

x-app: &app
  <<: *image
  env_file: ../.env
  environment:
    <<: *broker
    HOST: 0.0.0.0
    PORT: "8000"
    DATABASE_URL: postgresql://jobdri@postgres/jobdri
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}  # outside the URL, where no character needs escaping
    REDIS_URL: redis://redis
    OPENAI_API_KEY: ${OPENAI_API_KEY:?set it in .env}
    DATA_DIR: /app/.jobdri
    APP_WORKER_RECOVERY_SPOOL_DIR: /app/.worker-spool
    PROMETHEUS_MULTIPROC_DIR: /app/.jobdri/metrics  # one folder for all, so /metrics on web covers the workers
  volumes:
    - data:/app/.jobdri
    - spool:/app/.worker-spool
  networks: [default, storage]
  extra_hosts: ["host.docker.internal:host-gateway"]
  stop_grace_period: 60s  # longer than WORKER_DRAIN_SECONDS
  depends_on:
    rabbitmq: {condition: service_healthy}
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

x-worker: &worker
  <<: *app
  healthcheck:  # a worker touches its pulse file every second while it makes progress
    test: 'find "$$PROMETHEUS_MULTIPROC_DIR" -name "pulse_$$(uname -n)-*" -newermt "20 seconds ago" | grep -q .'

services:
  web:
    <<: *app
    command: [/opt/jobdri/workers/web]
    ports: ["127.0.0.1:${PORT:-8000}:8000"]

  analysis-intake:
    <<: *worker
    command: [/opt/jobdri/workers/worker, jobdri.analysis.execute]
  analysis-steps:
    <<: *worker
    command: [/opt/jobdri/workers/worker, jobdri.analysis.steps]
  posting-intake:
    <<: *worker
    command: [/opt/jobdri/workers/worker, jobdri.job-posting.ingest]
  posting-steps:
    <<: *worker
    command: [/opt/jobdri/workers/worker, jobdri.job-posting.steps]
  delivery:
    <<: *worker
    command: [/opt/jobdri/workers/worker, jobdri.delivery]
  api-steps:
    <<: *worker
    command: [/opt/jobdri/workers/worker, jobdri.api.steps]

  flower:
    <<: *image
    command: [/opt/jobdri/workers/flower]
    environment:
      <<: *broker
      FLOWER_ADDRESS: 0.0.0.0
      FLOWER_BASIC_AUTH: operator:${FLOWER_PASSWORD:?set it in .env}
    ports: ["127.0.0.1:${FLOWER_PORT:-5555}:5555"]
    healthcheck:
      test: [CMD, probe, "5555", /healthcheck]

  exporter:
    <<: *image
    command: [/opt/jobdri/workers/exporter]
    environment:
      <<: *broker
      CE_HOST: 0.0.0.0
    healthcheck:
      test: [CMD, probe, "9808", /health]

  rabbitmq:
    <<: *service
    image: rabbitmq:4.2-management
    hostname: rabbitmq  # its data is filed under the host's name
    environment:
      RABBITMQ_DEFAULT_USER: ${RABBITMQ_USERNAME:?set it in .env}
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:?set it in .env}
      RABBITMQ_DEFAULT_VHOST: ${RABBITMQ_VHOST:-/}
    ports: ["127.0.0.1:${RABBITMQ_PORT:-5672}:5672", "127.0.0.1:15672:15672"]
    volumes: ["rabbitmq:/var/lib/rabbitmq"]
    healthcheck:  # not rabbitmq-diagnostics, which as root can create the Erlang cookie before the server does
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/5672"]
      interval: 5s
      start_period: 60s

  postgres:
    <<: *service
    image: postgres:17
    command: [postgres, -c, max_connections=200]  # each process keeps up to 8
    environment:
      POSTGRES_USER: jobdri
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    networks: [storage]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, jobdri]
      interval: 5s
      start_period: 60s

  redis:  # holds nothing that a job depends on, so nothing is saved
    <<: *service
    image: redis:7.4
    command: [redis-server, --save, ""]
    networks: [storage]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    environment:
      FLOWER_PASSWORD: ${FLOWER_PASSWORD:?set it in .env}
    entrypoint:  # its configuration can take a password from a file, but not from a variable
      - sh
      - -ec
      - |
        printenv FLOWER_PASSWORD >/tmp/flower-password
        exec prometheus --config.file=/etc/prometheus/prometheus.yml --storage.tsdb.path=/prometheus
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ../config/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    <<: *service
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_USER: operator
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/jobdri.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ../config/grafana/provisioning:/etc/grafana/provisioning:ro
      - ../config/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana

networks:
  storage:  # only web and the workers reach PostgreSQL and Redis
    internal: true

volumes:
  data:
  spool:
  rabbitmq:
  postgres:
  prometheus:
  grafana:
