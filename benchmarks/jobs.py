"""Jobs through Spring's queues."""

from benchmarks.bench import LETTERS


def latency(bench):
    """Time to result and cost at real model speed, for each kind and size of job."""
    bench.start()
    bench.stack.provider.take_time()
    for kind in ("analysis", "posting"):
        for size in LETTERS:
            yield {"kind": kind, "size": size, **bench.run([bench.job(kind, size) for _ in range(20)], per_s=8)}


def peak(bench, *command):
    """26 jobs a second for 30 seconds at real model speed, three analyses to one posting."""
    bench.start(*command)
    bench.stack.provider.take_time()
    yield bench.run([bench.job(kind) for kind in ("analysis", "analysis", "analysis", "posting") * 195], per_s=26)


def one_core(bench):
    """The peak, with the whole worker on one core."""
    yield from peak(bench, "taskset", "-c", "0", "jobdri", "up")


def throughput(bench):
    """1,000 jobs at once against a model that takes no time."""
    bench.start()
    for kind in ("analysis", "posting"):
        yield {"kind": kind, **bench.run([bench.job(kind) for _ in range(1000)])}


def replicas(bench):
    """1,000 analyses at once at real model speed, on one replica and then on two."""
    for count in (1, 2):
        bench.stack.provider.take_time(0)
        bench.start()
        bench.stack.provider.take_time()
        yield {"replicas": count, **bench.run([bench.job("analysis") for _ in range(1000)])}


def backlog(bench):
    """Two backlogs of 10,000 analyses, one after the other, to show whether memory stays flat."""
    bench.start()
    for number in (1, 2):
        yield {"round": number, **bench.run([bench.job("analysis") for _ in range(10_000)])}
