"""The JobDri worker. `celery -A jobdri_tasks` finds the app in `jobdri_tasks.celery`."""
