"""Joins what the schedds say of jobs with what their nodes say, and tells it in time order."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime

from ...module_utils._engine.base.text import counted
from ...module_utils._engine.explain.words import exit_lines
from ...module_utils._engine.model.results import JobExit
from .._model.parts import HostPart
from .._pool.names import hosts_named
from .._pool.outcomes import Outcome
from .._pool.runs import NOT_KNOWN, REFUSED, STILL_RUNNING
from .._pool.schedds import JobRun, PoolHistory

# The schedd starts its clock before the starter does, and the two hosts' clocks differ.
_SLACK = 120
_MOST_ROWS = 5


def moment(iso: str) -> float:
    return datetime.fromisoformat(iso).timestamp()


def _in_words(run: JobRun) -> str:
    return f"{run['cause']}: {run['reason']}" if run["reason"] else run["cause"]


def _exit_of(run: JobRun, exits: Sequence[JobExit]) -> JobExit | None:
    started, ended = moment(run["started"]), moment(run["ended"] or run["started"])
    fitting = [one for one in exits if one["job"] == run["job"] and "schedd" not in one]
    fitting = [one for one in fitting if started - _SLACK <= moment(one["time"]) <= ended + _SLACK]
    return min(fitting, key=lambda one: (one["slot"] != run["slot"], abs(moment(one["time"]) - ended)), default=None)


def join_runs(name: str, host: HostPart, runs: Sequence[JobRun]) -> list[JobRun]:
    """Adds the schedd's word to each exit of the host. Returns the runs that now have their exit."""
    joined = []
    for run in runs:
        # A refused job had no starter, so the node has no log of it.
        if not run["ended"] or run["cause"] == REFUSED or not hosts_named(run["node"], [name]):
            continue
        found = _exit_of(run, host.get("exits", ()))
        if found:
            joined.append(run)
            found["schedd"] = {"name": run["schedd"], "cause": run["cause"], "reason": run["reason"]}
            if run["cause"] != NOT_KNOWN and (
                run["reason"] or (run["cause"] == "exited") != (found["cause"] == "exited")
            ):
                found["summary"] += f". Its schedd says {_in_words(run)}"
                found["evidence"].append(f"schedd {run['schedd']}: {_in_words(run)}")
        elif "exits" in host:
            reason = f"it does not have the run of job {run['job']} that began at {run['started']}"
            host["unknowns"].append({"part": "StarterLog", "reason": reason})
    return joined


def story_lines(exits: Sequence[tuple[str, JobExit]], only_at_schedd: Sequence[JobRun]) -> Iterator[str]:
    told: list[tuple[float, list[str]]] = []
    for host, one in exits:
        first, *rest = exit_lines(one)
        started = one.get("started")
        start = [f"  {host}: job {one['job'] or '?'} started at {started}"] if started else []
        told.append((moment(one["time"]), [*start, f"  {host}: {first}", *(f"  {line}" for line in rest)]))
    for run in only_at_schedd:
        end = "is still running" if run["cause"] == STILL_RUNNING else f"ended at {run['ended']}, {_in_words(run)}"
        line = f"  {run['node']}: its schedd says that job {run['job']} started at {run['started']} and {end}"
        told.append((moment(run["ended"] or run["started"]), [line]))
    return (line for _, lines in sorted(told, key=lambda pair: pair[0]) for line in lines)


def gap_lines(history: PoolHistory) -> list[str]:
    lines = [f"No schedd was asked: {history['error']}"] if history["error"] else []
    for schedd in history["schedds"]:
        silent = [f"it did not answer, so its runs are not counted: {schedd['error']}"] if schedd["error"] else []
        lines += [f"schedd {schedd['name']}: {gap}" for gap in (*silent, *schedd["gaps"])]
    return lines


def unanswered(history: PoolHistory) -> bool:
    return bool(history["error"]) or any(schedd["error"] for schedd in history["schedds"])


def _rate(row: Outcome) -> str:
    return f"  {row['by']:<6}{row['name']}: {row['failed']:,} of {counted(row['runs'], 'run')} failed"


def outcome_lines(history: PoolHistory) -> Iterator[str]:
    causes = [row for row in history["outcomes"] if row["by"] == "cause"]
    runs, failed = sum(row["runs"] for row in causes), sum(row["failed"] for row in causes)
    if runs:
        partly = ", on the schedds that answered" if unanswered(history) else ""
        yield f"  {failed:,} of {counted(runs, 'run')} failed ({failed / runs:.1%}){partly}"
        yield "  " + ", ".join(f"{row['name']} {row['runs']:,}" for row in causes)
    elif not unanswered(history):
        yield "  the schedds have no such run"
    for by in ("node", "user", "group"):
        yield from map(_rate, [row for row in history["outcomes"] if row["by"] == by and row["failed"]][:_MOST_ROWS])
    yield from (f"  {one['summary']}" for one in history["standouts"])
    yield from (f"  {line}" for line in gap_lines(history))
