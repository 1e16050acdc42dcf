"""Runs the benchmark's scenarios, and prints one JSON line for each measurement."""

import argparse
import json

from benchmarks import interfaces, jobs
from benchmarks.bench import Bench
from tests.support.servers import Servers
from tests.support.stack import Stack

USUAL = [jobs.latency, jobs.peak, jobs.throughput, interfaces.commands, interfaces.http]
SCENARIOS = {scenario.__name__: scenario for scenario in [*USUAL, jobs.one_core, jobs.replicas, jobs.backlog]}


def main():
    listing = "\n".join(f"  {name:12}{scenario.__doc__}" for name, scenario in SCENARIOS.items())
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, epilog=listing, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="SCENARIO", help="default: the first five; `all` runs every one")
    parser.add_argument("--embedded", action="store_true", help="on SQLite, without Redis")
    options = parser.parse_args()
    names = list(SCENARIOS) if options.names == ["all"] else options.names or [scenario.__name__ for scenario in USUAL]
    if unknown := set(names) - set(SCENARIOS):
        parser.error(f"unknown scenario: {', '.join(unknown)}")
    with Servers(durable=True) as servers:
        for name in names:
            with Stack(servers, embedded=options.embedded) as stack:
                for figures in SCENARIOS[name](Bench(stack)):
                    print(json.dumps({"scenario": name, **figures}), flush=True)


main()
