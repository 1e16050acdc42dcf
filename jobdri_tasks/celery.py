"""The Celery app. Importing it connects to nothing and needs no key, so a client can use it to send jobs."""

from functools import cached_property
from typing import Any

import click
from celery import Celery, signals

from jobdri_tasks.broker.topology import Topology, transport
from jobdri_tasks.observe import flower
from jobdri_tasks.settings import SettingsError, load
from jobdri_tasks.spring.messages import TASK_NAMES

try:
    settings = load()
except SettingsError as error:
    error.exit()
topology = Topology(settings)


class App(Celery):  # type: ignore[misc]
    @cached_property
    def Worker(self) -> Any:
        return self.subclass_with_self("jobdri_tasks.process.worker:Worker")

    @cached_property
    def AsyncResult(self) -> Any:
        """Without Redis a result goes only to the process that sent the job, so `celery result` would wait for ever."""
        command = click.get_current_context(silent=True)
        if command and command.command.name == "result" and not settings.redis_url:
            SettingsError("`celery result` needs REDIS_URL; without it, use `jobdri runs show TASK_ID`").exit()
        return self.subclass_with_self("celery.result:AsyncResult")


app = App("jobdri", include=["jobdri_tasks.tasks"])
app.conf.update(
    broker_url=settings.broker_url,
    broker_transport_options=transport(timeout_s=10) | {"max_retries": 1},
    broker_connection_retry_on_startup=True,
    broker_channel_error_retry=True,
    broker_heartbeat=30,
    result_backend=settings.redis_url or "rpc://",
    result_backend_thread_safe=bool(settings.redis_url),
    task_queues=list(topology.queues.values()),
    task_default_queue=topology.delivery,
    task_create_missing_queues=False,
    task_routes={name: {"queue": topology.intake[kind]} for kind, name in TASK_NAMES.items()},
    task_acks_late=True,
    worker_pool="threads",
    worker_consumer="jobdri_tasks.process.consumer:Consumer",
    # Each queue has its own prefetch limit, and that bounds the work. Threads start only as they are needed.
    worker_prefetch_multiplier=0,
    worker_concurrency=2 * sum(topology.slots.values()),
    worker_enable_prefetch_count_reduction=False,
    worker_detect_quorum_queues=False,
    worker_disable_rate_limits=True,
    worker_send_task_events=True,
)
signals.import_modules.connect(flower.guard)
