"""Each command's result, as lines for a terminal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from ..base.text import counted
from ..explain.words import exit_lines, reach_lines
from ..model.results import CRITICAL, INFO, WARNING, JobEntry, NodeResult, UnknownPart, failures_among
from .answers import BothRepairs, JobList, Owner, Tick

OK, WARNED, FAILED, UNKNOWN = range(4)
_STATES = ("OK", "WARNING", "CRITICAL", "UNKNOWN")


def nagios_status(part: NodeResult) -> int:
    if part["status"] in ("unknown", "skipped"):
        return UNKNOWN
    severities = {finding["severity"] for finding in part["findings"]}
    return FAILED if CRITICAL in severities else WARNED if WARNING in severities else OK


def repair_status(result: BothRepairs) -> int:
    if result["unknowns"] or any(one["outcome"] == "failed" for one in result["repairs"]):
        return UNKNOWN
    return WARNED if result["refusal"] or result["survivors"] else OK


def _unknowns(unknowns: Sequence[UnknownPart]) -> Iterator[str]:
    return (f"could not see {unknown['part']}: {unknown['reason']}" for unknown in unknowns)


def _job(job: JobEntry) -> Iterator[str]:
    def mebibytes(size: int | None, otherwise: str) -> str:
        return otherwise if size is None else f"{size >> 20:,} MiB"

    memory = f"{mebibytes(job['memory_bytes'], 'unknown')} of {mebibytes(job['memory_limit_bytes'], 'no limit')}"
    yield (
        f"job {job['id'] or '?'}  {job['slot'] or 'no slot'}  {job['user'] or '?'}  root pid {job['root_pid'] or '-'}"
        f"  starter {job['starter_pid']}  memory {memory}{'  suspended' if job['suspended'] else ''}"
    )
    for row in job["processes"]:
        yield f"  {row['pid']:>8} {row['state']} {'  ' * row['depth']}{row['command']}"


def jobs(result: JobList) -> Iterator[str]:
    for job in result["jobs"]:
        yield from _job(job)
    if not result["jobs"] and not result["unknowns"]:
        yield "no job is running"
    yield from _unknowns(result["unknowns"])


def who(result: Owner) -> Iterator[str]:
    yield f"{result['pid']} ({result['user']}, {result['command']})"
    yield f"{result['verdict']}: {result['reason']}"
    yield from _job(result["job"]) if result["job"] else ()
    yield from _unknowns(result["unknowns"])


def audit(part: NodeResult) -> Iterator[str]:
    """The first line is the one that Nagios shows."""
    counts = Counter(finding["severity"] for finding in part["findings"])
    rules = dict.fromkeys(finding["rule"] for finding in part["findings"] if finding["severity"] != INFO)
    unseen = [f"could not see {unknown['part']}" for unknown in part["unknowns"]]
    said = part.get("reason") or ", ".join([*unseen, *rules]) or f"clean, {counted(len(part['jobs']), 'job')}"
    figures = f"critical={counts[CRITICAL]} warning={counts[WARNING]} jobs={len(part['jobs'])}"
    yield f"ROOST {_STATES[nagios_status(part)]}: {said} | {figures}"
    for finding in part["findings"]:
        # Nagios takes what follows a bar for performance data.
        yield f"{finding['severity']:<8} {finding['rule']}: {finding['summary']}".replace("|", "\\x7c")
        yield f"         {finding['remedy']}"
    yield from _unknowns(part["unknowns"])


def repair(result: BothRepairs) -> Iterator[str]:
    for one in result["repairs"]:
        yield f"{one['outcome']}: {one['action']} {one['summary']}; {one['proof']}"
    yield from (f"left alone: {one['summary']}: {one['reason']}" for one in result["spared"])
    yield from (f"would not go: {one['summary']}: {one['reason']}" for one in result["survivors"])
    yield from filter(None, [result["refusal"]])
    yield from _unknowns(result["unknowns"])
    if result["dry_run"] and result["repairs"]:
        yield "This was a dry run. Add --apply to repair."
    elif not result["repairs"] and not result["unknowns"]:
        yield "nothing to repair"


def explain(result: NodeResult) -> Iterator[str]:
    for one in result["exits"]:
        yield from exit_lines(one)
    yield from (pattern["summary"] for pattern in result["patterns"])
    yield from result["notes"] or ([] if result["exits"] else [result.get("reason") or "no such exit is in the logs"])
    yield from reach_lines(result["sources"])
    yield from _unknowns(result["unknowns"])


def tick(part: Tick) -> Iterator[str]:
    yield next(audit(part))
    yield from filter(None, [part["refusal"]])
    yield from (f"could not {one['action']} {one['summary']}" for one in failures_among(part["repairs"]))
