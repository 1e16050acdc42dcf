"""What a worker process does besides its tasks. Every chore is safe to run in many processes at once."""

import time
from collections.abc import Collection
from functools import partial

from jobdri_tasks import tasks
from jobdri_tasks.background import Chore
from jobdri_tasks.broker.depth import depth
from jobdri_tasks.broker.topology import connection
from jobdri_tasks.celery import topology
from jobdri_tasks.db import leases, schema
from jobdri_tasks.db.database import UNAVAILABLE
from jobdri_tasks.observe import logs, metrics
from jobdri_tasks.runs import upkeep
from jobdri_tasks.runs.engine import Engine
from jobdri_tasks.runs.reporting import describing
from jobdri_tasks.runs.run import Kind, Source, Step
from jobdri_tasks.spring import heartbeat
from jobdri_tasks.spring.entrance import SpringEntrance
from jobdri_tasks.spring.spool import Spool
from jobdri_tasks.text.privacy import mask

_SWEEP_EVERY_S = 5
_PURGE_EVERY_S = 60


def start(engine: Engine, queues: Collection[str]) -> None:
    settings = engine.settings
    _migrate(engine)
    Chore("leases", leases.RENEW_EVERY_S, engine.renew_leases)
    Chore("sweeper", _SWEEP_EVERY_S, partial(_sweep, engine, queues))
    if topology.api in queues or topology.delivery in queues:
        Chore("purge", _PURGE_EVERY_S, partial(upkeep.purge, engine.db, settings.retention_days))
    if {topology.delivery, *topology.steps.values()} & set(queues):  # whichever drains longest keeps it up
        spring = engine.entrances[Source.SPRING]
        assert isinstance(spring, SpringEntrance)
        Chore("heartbeat", 1, partial(heartbeat.beat, engine.db, spring, settings.spring_job_deadline_seconds))
    if topology.delivery in queues:
        Chore("spool", 1, Spool(engine, tasks.dispatch).scan)
    if {topology.api, *topology.steps.values()} & set(queues):
        _prepare_for_model_steps(engine, queues)


def _migrate(engine: Engine) -> None:
    while True:
        try:
            return schema.migrate(engine.db)
        except UNAVAILABLE as error:
            cause = "waiting for the database of DATABASE_URL"
            logs.error(
                "worker.app.waiting", errorCode="DATABASE_UNAVAILABLE", error=cause, exception=logs.describe(error)
            )
        time.sleep(2)


def _prepare_for_model_steps(engine: Engine, queues: Collection[str]) -> None:
    engine.models.provider()
    mask("010-0000-0000")  # loads the detector now, not during the first job that needs it
    for kind, queue in topology.steps.items():
        if queue in queues:
            metrics.CONCURRENCY.set(topology.slots[queue], kind.label)
            metrics.INFLIGHT.set(0, kind.label)

    def show_circuits() -> None:
        for model, gate in engine.models.gates.items():
            metrics.CIRCUIT_OPEN.set(gate.circuit.is_open, model)

    Chore("circuits", 1, show_circuits)
    if engine.settings.redis_url:
        from jobdri_tasks.llm.sharing import SHARE_EVERY_S, Sharing

        Chore("redis", SHARE_EVERY_S, Sharing(engine.settings, engine.models.gates).exchange)


def _sweep(engine: Engine, queues: Collection[str]) -> None:
    """Resumes the runs whose message is gone. While its queue has a backlog, a run's message may simply be in it."""
    for kind, source, step in upkeep.idle_places(engine.db):
        queue = topology.queue_for(Kind(kind), Source(source), Step(step))
        if queue not in queues:
            continue
        with connection(engine.settings) as broker:
            if depth(broker.default_channel, queue).messages:
                continue
        for run in upkeep.take_idle(engine.db, kind, source, step):
            with describing(run):
                logs.warning("worker.recovery.resumed", step=run.step)
            tasks.dispatch(run)
