"""The ShadowLog of a submit host, where each line names its job."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from ..model.condor_log import parse_line
from .lines import optional_int
from .schedd_runs import JobEvent
from .starter_log import Kind
from .vacate_codes import CLAIM_DEACTIVATED

TELLING = re.compile(rb"\): ?(?:Job [0-9]|Request|ERROR|Reconnect|Can no|Do[UD])")
_LINE = re.compile(r"\(([0-9]{1,9}\.[0-9]{1,9})\) \([0-9>]+\): ?(.*)")
# The kind, whether the job has then left its slot, and the pattern.
_ROWS = [
    (kind, leaves, re.compile(pattern))
    for kind, leaves, pattern in (
        (Kind.STARTED, False, r"Request to run on (?P<slot>[^\s<]\S*)?.* was ACCEPTED"),
        (Kind.REFUSED, False, r"Request to run on (?P<slot>[^\s<]\S*)?.* was REFUSED"),
        (Kind.EXITED, True, r"Job \S+ terminated: exited with status (?P<status>[0-9]{1,3})"),
        (Kind.EXITED, True, r"Job \S+ terminated: killed by signal (?P<signal>[0-9]{1,3})"),
        (Kind.HELD, True, r"Job \S+ going into Hold state \(code (?P<code>[0-9]{1,5}),-?[0-9]+\): (?P<reason>.*)"),
        (Kind.REMOVED, True, r"Job \S+ is being removed: (?P<reason>.*)"),
        (Kind.ROUTINE, True, r"Job \S+ is being put back in the job queue"),
        (Kind.STOPPED, True, r"Job \S+ is being evicted(?: from (?P<slot>\S+))?"),
        (Kind.VACATED, False, r"Requesting \w+ removal of job"),
        (Kind.SHADOW_FAILED, True, r'ERROR "(?P<reason>.*)" at line'),
        (Kind.SHADOW_LOST, False, r"Can no longer talk to condor_starter"),
        (Kind.SHADOW_BACK, False, r"Reconnect SUCCESS"),
        (Kind.STARTER_LOST, False, r"Reconnect FAILED: (?P<reason>.*)"),
        (Kind.INPUT_FAILED, False, r"DoUpload: .*?failed to send file\(s\)(?:.*?\|Error: )?(?P<reason>[^;]*)"),
        (Kind.OUTPUT_FAILED, False, r"DoDownload: .*?failed to \w+ file\(s\)(?:.*?\|Error: )?(?P<reason>[^;]*)"),
    )
]


def _event(moment: float, job: str, message: str, text: str) -> JobEvent | None:
    for kind, leaves, pattern in _ROWS:
        match = pattern.match(message)
        if match is None:
            continue
        found = match.groupdict()
        code = optional_int(found.get("code"))
        if kind is Kind.VACATED:
            code = CLAIM_DEACTIVATED
        return JobEvent(
            time=moment,
            job=job,
            kind=kind,
            line=text,
            reason=found.get("reason", ""),
            code=code,
            slot=found.get("slot"),
            signal=optional_int(found.get("signal")),
            status=optional_int(found.get("status")),
            leaves=leaves,
        )
    return None


def shadow_events(lines: Iterable[str], written_by: float) -> Iterator[JobEvent]:
    for text in lines:
        line = parse_line(text, written_by)
        if line is None:
            continue
        match = _LINE.match(line.message)
        if match is None:
            continue
        job, message = match.groups()
        if event := _event(line.time, job, message, text):
            yield event
