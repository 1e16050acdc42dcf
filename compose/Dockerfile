# From the repository's root: docker build -f compose/Dockerfile -t jobdri-worker .
FROM python:3.11-slim-bookworm AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /build

# /opt/jobdri is laid out like a checkout, so the launchers work the same in both.
COPY config/exporter-requirements.txt ./
RUN python -m venv /opt/jobdri/.venv-exporter && /opt/jobdri/.venv-exporter/bin/pip install -r exporter-requirements.txt

COPY README.md pyproject.toml requirements.txt setup.cfg ./
COPY jobdri_tasks jobdri_tasks
RUN python -m venv /opt/jobdri/.venv && /opt/jobdri/.venv/bin/pip install -c requirements.txt .

COPY workers /opt/jobdri/workers
COPY config/flowerconfig.py /opt/jobdri/config/
COPY compose/probe /opt/jobdri/.venv/bin/
# COPY keeps the checkout's modes, which may let only the owner read.
RUN chmod -R a+rX /opt/jobdri

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --user-group --home-dir /app --no-create-home --shell /usr/sbin/nologin jobdri
RUN install -d -o 10001 -g 10001 /app /app/.jobdri /app/.worker-spool
COPY --from=build /opt/jobdri /opt/jobdri
ENV PATH=/opt/jobdri/.venv/bin:$PATH HOST=0.0.0.0 PORT=8000 PYTHONUNBUFFERED=1
USER 10001:10001
# The previous worker left undelivered results in /app/.worker-spool, which is found relative to this folder.
WORKDIR /app
VOLUME /app/.jobdri
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s CMD probe "$PORT" /health
CMD ["jobdri", "up"]
