# The worker alone, on the Docker network of a backend that is already running. From the repository's root:
#   docker compose --env-file .env -f compose/worker.yml up --build -d

services:
  worker:
    image: jobdri-worker
    build: {context: .., dockerfile: compose/Dockerfile}
    env_file: ../.env
    environment:
      HOST: 0.0.0.0
      PORT: "8000"
      DATA_DIR: /app/.jobdri
      APP_WORKER_RECOVERY_SPOOL_DIR: /app/.worker-spool
      RABBITMQ_HOST: ${RABBITMQ_HOST:?set it in .env to the name of the broker on the backend network}
      RABBITMQ_USERNAME: ${RABBITMQ_USERNAME:?set it in .env}
      RABBITMQ_PASSWORD: ${RABBITMQ_PASSWORD:?set it in .env}
      APP_WORKER_INTERNAL_API_KEY: ${APP_WORKER_INTERNAL_API_KEY:?set it in .env}
      OPENAI_API_KEY: ${OPENAI_API_KEY:?set it in .env}
    networks:
      backend:
        aliases: [jobdri-worker]
    ports: ["127.0.0.1:${PORT:-8000}:8000"]
    volumes:
      - data:/app/.jobdri
      - spool:/app/.worker-spool
    init: true
    restart: unless-stopped
    stop_grace_period: 60s  # longer than WORKER_DRAIN_SECONDS
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging: {driver: json-file, options: {max-size: 50m, max-file: "5"}}

networks:
  backend:
    external: true
    name: ${BACKEND_NETWORK:?set it in .env to the Docker network of the backend}

volumes:
  data:
  spool:
