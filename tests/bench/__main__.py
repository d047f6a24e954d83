"""Runs the benchmarks that are named, or all. The exit status is 1 if a target is missed."""

from __future__ import annotations

import argparse
import sys

from . import controller, inventory, judge, logs, nodes, outcomes, recorder, report, rollout, watch

BENCHMARKS = {
    "audit": nodes.audit,
    "repair": nodes.repair,
    "removal": nodes.removal,
    "jobs": nodes.jobs,
    "command": nodes.command,
    "quiet": controller.quiet,
    "fleet": controller.fleet,
    "inventory": inventory.inventory,
    "report": report.report,
    "explain": logs.explain,
    "outcomes": outcomes.outcomes,
    "rollout": rollout.rollout,
    "judge": judge.judge,
    "watch": watch.idle,
    "quarantine": watch.quarantine,
    "signals": nodes.signals,
    "recorder": recorder.recorder,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("names", nargs="*", choices=BENCHMARKS)
    missed = False
    for name in parser.parse_args().names or BENCHMARKS:
        print(name, flush=True)
        for figure in BENCHMARKS[name]():
            print(figure, flush=True)
            missed |= figure.missed
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
