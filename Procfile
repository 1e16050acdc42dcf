web: workers/web
spring: workers/worker spring
model: workers/worker model
flower: workers/flower
exporter: workers/exporter
