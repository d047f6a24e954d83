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
from ..system.clients import System
from ..system.deadline import Deadline
from ..system.files import Files
from ..system.streams import write_error, write_out
from ..watch.options import WatchOptions
from . import show
from .show import ExitStatus

Answer = tuple[object, Callable[[Any], Iterable[str]], ExitStatus]
"""The result, what makes lines for a terminal of its JSON, and the exit status."""
_QUICK_TIMEOUT = 20
_ABOUT = "Jobs, orphans and cgroups on this HTCondor execute node."
_STATUS = "The exit status is 3 after an error, or if part of the node could not be seen."


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # Asking for the terminal's width would load shutil and its three compressors.
        super().__init__(formatter_class=partial(argparse.HelpFormatter, width=100), **options)

    def error(self, message: str) -> NoReturn:
        """argparse's own status, 2, would read as a critical finding."""
        self.exit(ExitStatus.UNKNOWN.value, f"{self.format_usage()}{self.prog}: {printable(message)}\n")


def _system(seconds: float) -> System:
    return System(Deadline(seconds))


def _tell(message: str) -> None:
    write_error(f"roost: {as_json(message)}\n")


# A command imports what only it needs, since loading is much of the time that a quick one takes.
def _jobs(options: WatchOptions, given: argparse.Namespace) -> Answer:
    from .processes import jobs

    result = jobs(_system(min(options.timeout, _QUICK_TIMEOUT)), options.policy, with_global_ids=given.json)
    return result, show.jobs, show.query_status(result["unknowns"])


def _who(options: WatchOptions, given: argparse.Namespace) -> Answer:
    from .processes import who

    result = who(_system(min(options.timeout, _QUICK_TIMEOUT)), options.policy, given.pid)
    return result, show.who, show.query_status(result["unknowns"])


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
    return result, show.explain, show.query_status(result["unknowns"])


def _tick(options: WatchOptions, _: argparse.Namespace) -> Answer:
    from .tick import tick

    result = tick(_system(options.timeout), options)
    return result, show.tick, show.tick_status(result)


def _hold(given: argparse.Namespace, reason: str | None) -> Answer:
    from ..harden.by_hand import set_hold
    from ..harden.run import RunOptions

    system = _system(defaults.ROLE_TIMEOUT)
    if not system.proc.is_root:
        raise RoostError(f"only root can {given.command} a node")
    result = set_hold(system, RunOptions(), system.users.at_the_terminal(), reason, commands=None)
    return result, show.hold, ExitStatus.OK


def _close(_: WatchOptions, given: argparse.Namespace) -> Answer:
    return _hold(given, " ".join(given.reason))


def _open(_: WatchOptions, given: argparse.Namespace) -> Answer:
    return _hold(given, None)


def _guard(options: WatchOptions, _: argparse.Namespace) -> Answer:
    from .guard import Guard

    Guard(_system(options.timeout), options).serve()


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="roost", description=_ABOUT, epilog=_STATUS)
    parser.add_argument("--version", action="version", version=f"roost {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add_command(
        name: str, about: str, work: Callable[[WatchOptions, argparse.Namespace], Answer], status: str = _STATUS
    ) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=about, description=about, epilog=status, allow_abbrev=False)
        command.add_argument("--json", action="store_true", help="print the result as JSON")
        command.set_defaults(work=work)
        return command

    add_command("jobs", "list each job with its root pid and process tree", _jobs)

    command = add_command("who", "say which job owns a process, or why none does", _who)
    command.add_argument("pid", type=int, metavar="PID")

    status = "Exit status: 0 clean, 1 warning, 2 critical, 3 unknown."
    command = add_command("audit", "audit this node", _audit, status)
    command.add_argument(
        "--ignore", action="append", default=[], metavar="RULE", help="leave out this rule; can be repeated"
    )

    command = add_command("explain", "say why a job died", _explain)
    command.add_argument(
        "job", nargs="?", metavar="JOB", help="an id or a GlobalJobId; without one, all deaths of the last day"
    )
    for option in ("--since", "--until"):
        command.add_argument(option, metavar="TIME", help="a time such as '2026-03-01 14:30', or an age such as 6h")
    command.add_argument("--log-dir", metavar="PATH", help="read these copied logs, and not this node's")
    command.add_argument("--timezone", metavar="ZONE", help="the zone in which the logs were written")

    status = f"{_STATUS} It is 1 if the repair was refused, or something would not go."
    command = add_command("repair", "end orphans and remove stale cgroups (a dry run by default)", _repair, status)
    command.add_argument("--apply", action="store_true", help="make the repairs")
    command.add_argument("--min-age", metavar="AGE", help="leave alone what is younger, such as 300 or 5m")
    command.add_argument("--max-jobs", type=int, metavar="N", help="end nothing if the orphans come from more jobs")

    status = "The exit status is 3 if that was refused, or after an error."
    command = add_command("close", "take no new jobs here until 'roost open'; running jobs go on", _close, status)
    command.add_argument("reason", nargs="+", metavar="REASON", help="why, for whoever finds the node closed")
    add_command("open", "lift the hold of 'roost close' or of the playbook close, and no other", _open, status)

    add_command("guard", "what the service runs: close the node when it fails jobs", _guard, status="")
    add_command("tick", "what the timer runs: audit, repair if that is on, and publish", _tick, status="")
    return parser


def _run(given: argparse.Namespace) -> ExitStatus:
    options = WatchOptions.load(Files())
    answer: Answer = given.work(options, given)
    result, lines_of, status = answer
    is_roots_question = given.command == "who" and _system(_QUICK_TIMEOUT).proc.is_root
    shown = as_json(result, whole_commands=options.policy.whole_commands or is_roots_question)
    if given.json:
        write_out(json.dumps(shown, indent=1) + "\n")
    else:
        write_out("\n".join(printable(line) for line in lines_of(shown)) + "\n")
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    given = _parser().parse_args(arguments)
    try:
        return _run(given).value
    except (RoostError, OSError) as error:
        _tell(str(error))
        return ExitStatus.UNKNOWN.value
    except KeyboardInterrupt:
        return 130
    except Exception:  # Python's own status, 1, would read as a mere warning.
        import traceback

        write_error(traceback.format_exc())
        return ExitStatus.UNKNOWN.value
