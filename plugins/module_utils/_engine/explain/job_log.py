"""The job event log, which is all that a job's owner has."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..model.log_times import STAMP, moment_of
from .lines import optional_int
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


class _Entry(NamedTuple):
    time: float
    header: re.Match[str]
    body: list[str]

    @property
    def title(self) -> str:
        return self.header[5]

    @property
    def job(self) -> str:
        return f"{int(self.header[2])}.{int(self.header[3])}"


def _reason(body: Iterable[str]) -> str:
    for line in body:
        if line.startswith("Partitionable Resources"):  # This table comes last, and its rows can hold any text.
            break
        if not _FIGURES.match(line):
            return line.removeprefix("Reason: ")
    return ""


def _kind_of(entry: _Entry) -> Kind | None:
    if entry.title.startswith(("Warning", "Message")):
        return None
    if entry.title.startswith("Started transferring input"):
        return Kind.ROUTINE
    if "(0) Job terminated and was requeued" in entry.body:  # As with max_retries. It is logged as an eviction.
        return Kind.EXITED
    return _KINDS.get(entry.header[1])


def _last_code(text: str) -> int | None:
    codes = _CODE.findall(text)
    return int(codes[-1]) if codes else None


def _with_exit(event: JobEvent) -> JobEvent:
    termination = _TERMINATION.match(event.reason)
    if termination is None:  # The log is cut off.
        return event._replace(kind=Kind.ROUTINE)
    status, signal = termination.groups()
    return event._replace(status=optional_int(status), signal=optional_int(signal))


def _event(entry: _Entry) -> JobEvent | None:
    kind = _kind_of(entry)
    text = " ".join([entry.title, *entry.body])
    code = _last_code(text)
    if kind is None or (kind is Kind.HELD and code in _SUBMITTED_ON_HOLD):
        return None
    reason = _reason(entry.body)
    line = f"{entry.header[0]} {reason}".rstrip()
    event = JobEvent(entry.time, entry.job, kind, line, reason, code, leaves=kind in _LEAVING)
    if slot := _SLOT.search(text):
        event = event._replace(slot=slot[1])
    if kind is Kind.EXITED:
        return _with_exit(event)
    return event


def _entries(lines: Iterable[str], written_by: float) -> Iterator[_Entry]:
    entry = None
    for line in lines:
        text = line.strip()
        header = HEADER.match(text)
        if header and (moment := moment_of(header[4], written_by)) is not None:
            if entry:
                yield entry
            entry = _Entry(moment, header, [])
        elif entry and text not in ("", "...") and len(entry.body) < _MOST_LINES:
            entry.body.append(text)
    if entry:
        yield entry


def job_events(lines: Iterable[str], written_by: float) -> Iterator[JobEvent]:
    for entry in _entries(lines, written_by):
        if event := _event(entry):
            yield event
