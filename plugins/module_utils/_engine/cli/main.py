"""Parses the command line, and turns a result into output and an exit status."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NoReturn

from ..deadline import Deadline
from ..durations import seconds
from ..errors import RoostError
from ..text import printable
from ..watch.settings import Settings
from . import processes, show

Work = Callable[[Settings, argparse.Namespace], dict[str, Any]]
_ABOUT = "Jobs, orphans and cgroups on this HTCondor execute node."
_STATUS = "The exit status is 3 after an error, or if part of the node could not be seen."


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """argparse's own status, 2, would read as a critical finding."""
        self.print_usage(sys.stderr)
        self.exit(show.UNKNOWN, f"{self.prog}: {printable(message)}\n")


def _jobs(settings: Settings, given: argparse.Namespace) -> dict[str, Any]:
    return processes.jobs(settings, with_global_ids=given.json)


def _who(settings: Settings, given: argparse.Namespace) -> dict[str, Any]:
    return processes.who(settings, given.pid)


# The commands below import what only they need, since loading is half of the time that 'jobs' takes.


def _audit(settings: Settings, given: argparse.Namespace) -> dict[str, Any]:
    from ..watch.tick import audit_with

    return audit_with(replace(settings, ignore_rules=(*settings.ignore_rules, *given.ignore)))


def _repair(settings: Settings, given: argparse.Namespace) -> dict[str, Any]:
    from ..watch.tick import repair_with

    policy = settings.policy
    if given.min_age is not None:
        policy = replace(policy, min_age=seconds("--min-age", given.min_age))
    max_jobs = settings.max_jobs if given.max_jobs is None else given.max_jobs
    return repair_with(replace(settings, policy=policy, max_jobs=max_jobs), dry_run=not given.apply)


def _explain(_: Settings, given: argparse.Namespace) -> dict[str, Any]:
    from ..explain.explain import DEFAULT_TIMEOUT, explain

    return explain(vars(given), Deadline(DEFAULT_TIMEOUT))


def _tick(settings: Settings, _: argparse.Namespace) -> dict[str, Any]:
    from ..watch.tick import tick

    return tick(settings)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="roost", description=_ABOUT, epilog=_STATUS)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, about: str, work: Work, lines: Callable[[Any], Iterable[str]], status: str = _STATUS) -> Any:
        command = commands.add_parser(name, help=about, description=about, epilog=status, allow_abbrev=False)
        command.add_argument("--json", action="store_true", help="print the result as JSON")
        command.set_defaults(work=work, lines=lines)
        return command.add_argument

    add("jobs", "list each job with its root pid and process tree", _jobs, show.jobs)

    option = add("who", "say which job owns a process, or why none does", _who, show.who)
    option("pid", type=int, metavar="PID")

    option = add(
        "audit", "audit this node", _audit, show.audit, "Exit status: 0 clean, 1 warning, 2 critical, 3 unknown."
    )
    option("--ignore", action="append", default=[], metavar="RULE", help="leave out this rule; can be repeated")

    option = add("explain", "say why a job died", _explain, show.explain)
    option("job", nargs="?", metavar="JOB", help="an id or a GlobalJobId; without one, all deaths of the last day")
    for name in ("since", "until"):
        option(f"--{name}", metavar="TIME", help="a time such as '2026-03-01 14:30', or an age such as 6h")
    option("--log-dir", metavar="PATH", help="read these copied logs, and not this node's")
    option("--timezone", metavar="ZONE", help="the zone in which the logs were written")

    status = f"{_STATUS} It is 1 if the repair was refused, or something would not go."
    option = add("repair", "end orphans and remove stale cgroups (a dry run by default)", _repair, show.repair, status)
    option("--apply", action="store_true", help="make the repairs")
    option("--min-age", metavar="AGE", help="leave alone what is younger, such as 300 or 5m")
    option("--max-jobs", type=int, metavar="N", help="end nothing if the orphans come from more jobs")

    add("tick", "what the timer runs: audit, repair if that is on, and publish", _tick, show.tick, "")
    return parser


def _status(command: str, result: dict[str, Any]) -> int:
    if command == "audit":
        return show.nagios_status(result)
    if command == "tick":
        return show.OK
    if result["unknowns"]:
        return show.UNKNOWN
    return show.WARNED if result.get("refusal") or result.get("survivors") else show.OK


def main() -> int:
    given = _parser().parse_args()
    try:
        result = given.work(Settings.load(), given)
        text = json.dumps(result, indent=1) if given.json else "\n".join(map(printable, given.lines(result)))
        sys.stdout.buffer.write(f"{text}\n".encode())
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (RoostError, OSError) as error:
        print(f"roost: {printable(str(error))}", file=sys.stderr)
        return show.UNKNOWN
    except KeyboardInterrupt:
        return 130
    except Exception:  # Python's own status, 1, would read as a mere warning.
        sys.excepthook(*sys.exc_info())
        return show.UNKNOWN
    return _status(given.command, result)
