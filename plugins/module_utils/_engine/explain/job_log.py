"""The job event log, which is all that a job's owner has."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

from ..model.log_times import STAMP, moment_of
from .schedd_runs import JobEvent
from .starter_log import Kind

HEADER = re.compile(rf"([0-9]{{3}}) \(([0-9]{{1,9}})\.([0-9]{{1,9}})\.[0-9]+\) ({STAMP}) (.*)")
# The other events say nothing about how a run ended.
_KINDS = {
    "001": Kind.STARTED,
    "002": Kind.NOT_STARTED,
    "004": Kind.VACATED,
    "005": Kind.EXITED,
    "007": Kind.SHADOW_FAILED,
    "009": Kind.REMOVED,
    "012": Kind.HELD,
    "018": Kind.NOT_STARTED,
    "021": Kind.CRASHED,
    "022": Kind.SHADOW_LOST,
    "023": Kind.SHADOW_BACK,
    "024": Kind.STARTER_LOST,
}
_LEAVING = (Kind.EXITED, Kind.VACATED, Kind.SHADOW_FAILED, Kind.STARTER_LOST, Kind.REMOVED, Kind.HELD)
_SUBMITTED_ON_HOLD = (15, 16)
_FIGURES = re.compile(r"\([01]\) (?!Normal|Abnormal)|Usr |[0-9.]+ +- |Code [0-9]|SlotName: |\w+ = ")
_TERMINATION = re.compile(r"\([01]\) \w+ termination \((?:return value ([0-9]{1,3})|signal ([0-9]{1,3}))\)")
_SLOT = re.compile(r"(?:SlotName: |starter on |reconnect to |Error from )([^\s:,]+@[^\s:,]+)")
_CODE = re.compile(r"\bCode ([0-9]{1,5}) Subcode")
_MOST_LINES = 40


def time_of_event(text: str, written_by: float) -> float | None:
    match = HEADER.match(text)
    return moment_of(match[4], written_by) if match else None


def _reason(body: Iterable[str]) -> str:
    """The table of resources comes last, and its rows can hold any text."""
    lines = takewhile(lambda line: not line.startswith("Partitionable Resources"), body)
    return next((line.removeprefix("Reason: ") for line in lines if not _FIGURES.match(line)), "")


def _event(moment: float, header: re.Match[str], body: list[str]) -> JobEvent | None:
    kind, title, reason = _KINDS.get(header[1]), header[5], _reason(body)
    if title.startswith("Started transferring input"):
        kind = Kind.ROUTINE
    elif "(0) Job terminated and was requeued" in body:  # As with max_retries. It is logged as an eviction.
        kind = Kind.EXITED
    text = " ".join([title, *body])
    slot, codes = _SLOT.search(text), _CODE.findall(text)
    code = int(codes[-1]) if codes else None
    if kind is None or title.startswith(("Warning", "Message")) or (kind is Kind.HELD and code in _SUBMITTED_ON_HOLD):
        return None
    job, line = f"{int(header[2])}.{int(header[3])}", f"{header[0]} {reason}".rstrip()
    event = JobEvent(moment, job, kind, line, reason, code, slot[1] if slot else None, leaves=kind in _LEAVING)
    if kind is not Kind.EXITED:
        return event
    how = _TERMINATION.match(reason)
    if how is None:  # The log is cut off.
        return event._replace(kind=Kind.ROUTINE)
    return event._replace(status=int(how[1])) if how[1] else event._replace(signal=int(how[2]))


def _entries(lines: Iterable[str], written_by: float) -> Iterator[tuple[float, re.Match[str], list[str]]]:
    entry = None
    for text in map(str.strip, lines):
        header = HEADER.match(text)
        moment = moment_of(header[4], written_by) if header else None
        if header and moment is not None:
            if entry:
                yield entry
            entry = (moment, header, list[str]())
        elif entry and text not in ("", "...") and len(entry[2]) < _MOST_LINES:
            entry[2].append(text)
    if entry:
        yield entry


def job_events(lines: Iterable[str], written_by: float) -> Iterator[JobEvent]:
    return filter(None, (_event(*entry) for entry in _entries(lines, written_by)))
