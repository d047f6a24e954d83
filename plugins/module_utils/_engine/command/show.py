"""Each command's result, as lines for a terminal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum

from ..base.text import counted
from ..explain.words import exit_lines, reach_lines
from ..model.changes import FILE_CHANGES
from ..model.results import CRITICAL, INFO, WARNING, JobEntry, NodeResult, RoleResult, UnknownPart, failures_among
from .answers import BothRepairs, JobList, Owner, Tick


class ExitStatus(Enum):
    """The names and the numbers are those of a Nagios plugin."""

    OK = 0
    WARNING = 1
    CRITICAL = 2
    UNKNOWN = 3


def query_status(unknowns: Sequence[UnknownPart]) -> ExitStatus:
    if unknowns:
        return ExitStatus.UNKNOWN
    return ExitStatus.OK


def nagios_status(part: NodeResult) -> ExitStatus:
    if part["status"] in ("unknown", "skipped"):
        return ExitStatus.UNKNOWN
    severities = {finding["severity"] for finding in part["findings"]}
    if CRITICAL in severities:
        return ExitStatus.CRITICAL
    if WARNING in severities:
        return ExitStatus.WARNING
    return ExitStatus.OK


def repair_status(result: BothRepairs) -> ExitStatus:
    if result["unknowns"] or any(entry["outcome"] == "failed" for entry in result["repairs"]):
        return ExitStatus.UNKNOWN
    if result["refusal"] or result["survivors"]:
        return ExitStatus.WARNING
    return ExitStatus.OK


def tick_status(result: Tick) -> ExitStatus:
    if failures_among(result["repairs"]):
        return ExitStatus.WARNING
    return ExitStatus.OK


def _unknowns(unknowns: Sequence[UnknownPart]) -> Iterator[str]:
    for unknown in unknowns:
        yield f"could not see {unknown['part']}: {unknown['reason']}"


def _mebibytes(size: int | None, otherwise: str) -> str:
    if size is None:
        return otherwise
    return f"{size >> 20:,} MiB"


def _job(job: JobEntry) -> Iterator[str]:
    columns = [
        f"job {job['id'] or '?'}",
        job["slot"] or "no slot",
        job["user"] or "?",
        f"root pid {job['root_pid'] or '-'}",
        f"starter {job['starter_pid']}",
        f"memory {_mebibytes(job['memory_bytes'], 'unknown')} of {_mebibytes(job['memory_limit_bytes'], 'no limit')}",
    ]
    if job["suspended"]:
        columns.append("suspended")
    yield "  ".join(columns)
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
    if result["job"]:
        yield from _job(result["job"])
    yield from _unknowns(result["unknowns"])


def _audit_in_brief(part: NodeResult) -> str:
    if part.get("reason"):
        return part["reason"]
    topics = [f"could not see {unknown['part']}" for unknown in part["unknowns"]]
    for finding in part["findings"]:
        if finding["severity"] != INFO and finding["rule"] not in topics:
            topics.append(finding["rule"])
    if topics:
        return ", ".join(topics)
    return f"clean, {counted(len(part['jobs']), 'job')}"


def _nagios_line(part: NodeResult) -> str:
    counts = Counter(finding["severity"] for finding in part["findings"])
    figures = f"critical={counts[CRITICAL]} warning={counts[WARNING]} jobs={len(part['jobs'])}"
    return f"ROOST {nagios_status(part).name}: {_audit_in_brief(part)} | {figures}"


def audit(part: NodeResult) -> Iterator[str]:
    yield _nagios_line(part)
    for finding in part["findings"]:
        # Nagios takes what follows a bar for performance data.
        yield f"{finding['severity']:<8} {finding['rule']}: {finding['summary']}".replace("|", "\\x7c")
        yield f"         {finding['remedy']}"
    yield from _unknowns(part["unknowns"])


def repair(result: BothRepairs) -> Iterator[str]:
    for entry in result["repairs"]:
        yield f"{entry['outcome']}: {entry['action']} {entry['summary']}; {entry['proof']}"
    for entry in result["spared"]:
        yield f"left alone: {entry['summary']}: {entry['reason']}"
    for entry in result["survivors"]:
        yield f"would not go: {entry['summary']}: {entry['reason']}"
    if result["refusal"]:
        yield result["refusal"]
    yield from _unknowns(result["unknowns"])
    if result["dry_run"] and result["repairs"]:
        yield "This was a dry run. Add --apply to repair."
    elif not result["repairs"] and not result["unknowns"]:
        yield "nothing to repair"


def explain(result: NodeResult) -> Iterator[str]:
    for job_exit in result["exits"]:
        yield from exit_lines(job_exit)
    for pattern in result["patterns"]:
        yield pattern["summary"]
    yield from result["notes"]
    if not result["notes"] and not result["exits"]:
        yield result.get("reason") or "no such exit is in the logs"
    yield from reach_lines(result["sources"])
    yield from _unknowns(result["unknowns"])


def hold(result: RoleResult) -> Iterator[str]:
    acts = [text for text, kind in zip(result["changes"], result["change_kinds"]) if kind not in FILE_CHANGES]
    for act in acts:
        yield f"done: {act}"
    if not acts:
        yield "nothing had to change"
    yield from result["notes"]


def tick(part: Tick) -> Iterator[str]:
    yield _nagios_line(part)
    if part["refusal"]:
        yield part["refusal"]
    for entry in failures_among(part["repairs"]):
        yield f"could not {entry['action']} {entry['summary']}"
