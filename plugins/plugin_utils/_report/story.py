"""Joins what the schedds say of jobs with what their nodes say, and tells it in time order."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from ...module_utils._engine.base.text import counted
from ...module_utils._engine.explain.words import exit_lines
from ...module_utils._engine.model.results import JobExit
from .._model.parts import HostPart
from .._pool.names import hosts_named
from .._pool.runs import NOT_KNOWN, REFUSED, STILL_RUNNING
from .._pool.schedds import JobRun, PoolHistory

# The schedd starts its clock before the starter does, and the two hosts' clocks differ.
_SLACK = 120
_MOST_ROWS = 5
_MOST_EVIDENCE = 2


def moment(iso: str) -> float:
    return datetime.fromisoformat(iso).timestamp()


def _in_words(cause: str, reason: str) -> str:
    if reason:
        return f"{cause}: {reason}"
    return cause


def _exit_of(run: JobRun, exits: Sequence[JobExit]) -> JobExit | None:
    """Of those that fit, the one in the run's slot, and then the one nearest to its end."""
    started = moment(run["started"])
    ended = moment(run["ended"] or run["started"])
    fitting = []
    for job_exit in exits:
        is_free = job_exit["job"] == run["job"] and "schedd" not in job_exit
        if is_free and started - _SLACK <= moment(job_exit["time"]) <= ended + _SLACK:
            fitting.append(job_exit)
    in_its_slot = [job_exit for job_exit in fitting if job_exit["slot"] == run["slot"]]
    return min(in_its_slot or fitting, key=lambda job_exit: abs(moment(job_exit["time"]) - ended), default=None)


def _schedd_knows_more(word: Mapping[str, str], job_exit: JobExit) -> bool:
    if word["cause"] == NOT_KNOWN:
        return False
    they_disagree = (word["cause"] == "exited") != (job_exit["cause"] == "exited")
    return they_disagree or bool(word["reason"])


def _add_schedds_word(job_exit: JobExit, word: Mapping[str, str]) -> None:
    job_exit["schedd"] = word
    if _schedd_knows_more(word, job_exit):
        said = _in_words(word["cause"], word["reason"])
        job_exit["summary"] += f". Its schedd says {said}"
        job_exit["evidence"] = [*job_exit["evidence"], f"schedd {word['name']}: {said}"]


def keep_schedds_word(job_exit: JobExit, other: JobExit) -> JobExit:
    """Of two accounts of one exit, the first, with what the schedd has said in either."""
    if "schedd" in job_exit or "schedd" not in other:
        return job_exit
    joined = job_exit.copy()
    _add_schedds_word(joined, other["schedd"])
    return joined


def join_runs(name: str, host: HostPart, runs: Sequence[JobRun]) -> None:
    """Adds the schedd's word to each exit of the host, and marks the runs that now have their exit."""
    for run in runs:
        # A refused job had no starter, so the node has no log of it.
        if not run["ended"] or run["cause"] == REFUSED or not hosts_named(run["node"], [name]):
            continue
        job_exit = _exit_of(run, host.get("exits", ()))
        if job_exit:
            run["has_exit"] = True
            _add_schedds_word(job_exit, {"name": run["schedd"], "cause": run["cause"], "reason": run["reason"]})
        elif "exits" in host:
            reason = f"it does not have the run of job {run['job']} that began at {run['started']}"
            host["unknowns"].append({"part": "StarterLog", "reason": reason})


def _told_by_node(host: str, job_exit: JobExit, is_whole: bool, has_detail: bool) -> list[str]:
    lines = []
    if is_whole and job_exit.get("started"):
        lines.append(f"  {host}: job {job_exit['job'] or '?'} started at {job_exit['started']}")
    headline, *evidence, advice = exit_lines(job_exit)
    lines.append(f"  {host}: {headline}")
    if is_whole:
        lines += [f"  {line}" for line in (*evidence, advice)]
    elif has_detail:
        lines += [f"  {line}" for line in (*evidence[:_MOST_EVIDENCE], advice)]
    return lines


def _told_by_schedd(run: JobRun) -> str:
    end = f"ended at {run['ended']}, {_in_words(run['cause'], run['reason'])}"
    if run["cause"] == STILL_RUNNING:
        end = "is still running"
    return f"  {run['node']}: its schedd says that job {run['job']} started at {run['started']} and {end}"


def story_lines(
    exits: Sequence[tuple[str, JobExit]], only_at_schedd: Sequence[JobRun], is_whole: bool
) -> Iterator[str]:
    """Of one job's runs, the last that went wrong has its evidence and advice. Of many jobs, each has one line."""
    in_detail = None
    if len({job_exit["job"] for _, job_exit in exits}) == 1:
        went_wrong = [job_exit for _, job_exit in exits if job_exit["cause"] != "exited"]
        in_detail = went_wrong[-1] if went_wrong else exits[-1][1]
    told: list[tuple[float, list[str]]] = []
    for host, job_exit in exits:
        told.append((moment(job_exit["time"]), _told_by_node(host, job_exit, is_whole, job_exit is in_detail)))
    for run in only_at_schedd:
        told.append((moment(run["ended"] or run["started"]), [_told_by_schedd(run)]))
    for _, lines in sorted(told, key=lambda pair: pair[0]):
        yield from lines


def gap_lines(history: PoolHistory) -> list[str]:
    lines = []
    if history["error"]:
        lines.append(f"No schedd was asked: {history['error']}")
    for schedd in history["schedds"]:
        if schedd["error"]:
            lines.append(f"schedd {schedd['name']}: it did not answer, so its runs are not counted: {schedd['error']}")
        for gap in schedd["gaps"]:
            lines.append(f"schedd {schedd['name']}: {gap}")
    return lines


def unanswered(history: PoolHistory) -> bool:
    return bool(history["error"]) or any(schedd["error"] for schedd in history["schedds"])


def _total_lines(history: PoolHistory) -> Iterator[str]:
    causes = [row for row in history["outcomes"] if row["by"] == "cause"]
    runs = sum(row["runs"] for row in causes)
    failed = sum(row["failed"] for row in causes)
    if not runs:
        if not unanswered(history):
            yield "  the schedds have no such run"
        return
    total = f"  {failed:,} of {counted(runs, 'run')} failed ({failed / runs:.1%})"
    if unanswered(history):
        total += ", on the schedds that answered"
    yield total
    yield "  " + ", ".join(f"{row['name']} {row['runs']:,}" for row in causes)


def outcome_lines(history: PoolHistory) -> Iterator[str]:
    yield from _total_lines(history)
    for by in ("node", "user", "group"):
        with_failures = [row for row in history["outcomes"] if row["by"] == by and row["failed"]]
        for row in with_failures[:_MOST_ROWS]:
            yield f"  {by:<6}{row['name']}: {row['failed']:,} of {counted(row['runs'], 'run')} failed"
        if len(with_failures) > _MOST_ROWS:
            yield f"  {by:<6}and {len(with_failures) - _MOST_ROWS:,} more with failures, in the report"
    for standout in history["standouts"]:
        yield f"  {standout['summary']}"
    for line in gap_lines(history):
        yield f"  {line}"
