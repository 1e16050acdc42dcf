"""RabbitMQ: the queues, and what is published to them outside Celery."""
