"""Parses the command line, and turns a result into output and an exit status."""

from __future__ import annotations

import argparse
import json
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NoReturn

from ..audit.run import audit
from ..base import defaults
from ..base.durations import seconds
from ..base.errors import RoostError
from ..base.stored import VERSION
from ..base.text import as_json, printable
from ..model.results import failures_among
from ..system.clients import System
from ..system.deadline import Deadline
from ..system.files import Files
from ..system.streams import write_error, write_out
from . import show
from .options import WatchOptions

Answer = tuple[object, Callable[[Any], Iterable[str]], int]
"""The result, what makes its lines for a terminal, and the exit status."""
_PATIENCE = 20
_ABOUT = "Jobs, orphans and cgroups on this HTCondor execute node."
_STATUS = "The exit status is 3 after an error, or if part of the node could not be seen."


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # Asking for the terminal's width would load shutil and its three compressors.
        super().__init__(formatter_class=partial(argparse.HelpFormatter, width=100), **options)

    def error(self, message: str) -> NoReturn:
        """argparse's own status, 2, would read as a critical finding."""
        self.exit(show.UNKNOWN, f"{self.format_usage()}{self.prog}: {printable(message)}\n")


def _system(seconds: float) -> System:
    return System(Deadline(seconds))


def _tell(message: str) -> None:
    write_error(f"roost: {as_json(message)}\n")


# A command imports what only it needs, since loading is much of the time that a quick one takes.
def _jobs(options: WatchOptions, given: argparse.Namespace) -> Answer:
    from .processes import jobs

    result = jobs(_system(min(options.timeout, _PATIENCE)), options.policy, with_global_ids=given.json)
    return result, show.jobs, show.UNKNOWN if result["unknowns"] else show.OK


def _who(options: WatchOptions, given: argparse.Namespace) -> Answer:
    from .processes import who

    result = who(_system(min(options.timeout, _PATIENCE)), options.policy, given.pid)
    return result, show.who, show.UNKNOWN if result["unknowns"] else show.OK


def _audit(options: WatchOptions, given: argparse.Namespace) -> Answer:
    options = options._replace(ignore_rules=(*options.ignore_rules, *given.ignore)).checked()
    result = audit(_system(options.timeout), options.policy, options.ignore_rules)
    return result, show.audit, show.nagios_status(result)


def _repair(options: WatchOptions, given: argparse.Namespace) -> Answer:
    from .tick import repair_both

    if given.min_age is not None:
        policy = options.policy._replace(min_age=seconds("--min-age", given.min_age))
        options = options._replace(policy=policy.checked())
    if given.max_jobs is not None:
        options = options._replace(max_jobs=given.max_jobs)
    result = repair_both(_system(options.timeout), options, dry_run=not given.apply, warn=_tell)
    return result, show.repair, show.repair_status(result)


def _explain(options: WatchOptions, given: argparse.Namespace) -> Answer:
    from ..explain.query import Query
    from ..explain.run import explain

    query = Query.parse(given.job, given.since, given.until, given.timezone)
    result = explain(_system(defaults.EXPLAIN_TIMEOUT), query, given.log_dir)
    return result, show.explain, show.UNKNOWN if result["unknowns"] else show.OK


def _tick(options: WatchOptions, _: argparse.Namespace) -> Answer:
    from .tick import tick

    result = tick(_system(options.timeout), options)
    return result, show.tick, show.WARNED if failures_among(result["repairs"]) else show.OK


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="roost", description=_ABOUT, epilog=_STATUS)
    parser.add_argument("--version", action="version", version=f"roost {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, about: str, work: Callable[..., Answer], status: str = _STATUS) -> Any:
        command = commands.add_parser(name, help=about, description=about, epilog=status, allow_abbrev=False)
        command.add_argument("--json", action="store_true", help="print the result as JSON")
        command.set_defaults(work=work)
        return command.add_argument

    add("jobs", "list each job with its root pid and process tree", _jobs)

    option = add("who", "say which job owns a process, or why none does", _who)
    option("pid", type=int, metavar="PID")

    option = add("audit", "audit this node", _audit, "Exit status: 0 clean, 1 warning, 2 critical, 3 unknown.")
    option("--ignore", action="append", default=[], metavar="RULE", help="leave out this rule; can be repeated")

    option = add("explain", "say why a job died", _explain)
    option("job", nargs="?", metavar="JOB", help="an id or a GlobalJobId; without one, all deaths of the last day")
    for name in ("since", "until"):
        option(f"--{name}", metavar="TIME", help="a time such as '2026-03-01 14:30', or an age such as 6h")
    option("--log-dir", metavar="PATH", help="read these copied logs, and not this node's")
    option("--timezone", metavar="ZONE", help="the zone in which the logs were written")

    status = f"{_STATUS} It is 1 if the repair was refused, or something would not go."
    option = add("repair", "end orphans and remove stale cgroups (a dry run by default)", _repair, status)
    option("--apply", action="store_true", help="make the repairs")
    option("--min-age", metavar="AGE", help="leave alone what is younger, such as 300 or 5m")
    option("--max-jobs", type=int, metavar="N", help="end nothing if the orphans come from more jobs")

    add("tick", "what the timer runs: audit, repair if that is on, and publish", _tick, "")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    given = _parser().parse_args(arguments)
    try:
        options = WatchOptions.load(Files())
        result, lines_of, status = given.work(options, given)
        is_roots_question = given.command == "who" and _system(_PATIENCE).proc.is_root
        shown = as_json(result, options.policy.whole_commands or is_roots_question)
        write_out((json.dumps(shown, indent=1) if given.json else "\n".join(map(printable, lines_of(shown)))) + "\n")
    except (RoostError, OSError) as error:
        _tell(str(error))
        return show.UNKNOWN
    except KeyboardInterrupt:
        return 130
    except Exception:  # Python's own status, 1, would read as a mere warning.
        import traceback

        write_error(traceback.format_exc())
        return show.UNKNOWN
    return int(status)
