"""The long-running processes: Celery workers and their supervisor."""
