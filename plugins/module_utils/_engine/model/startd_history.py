"""The startd's history, which has one ad for each starter that exited, whatever became of the job."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from ..base.text import decode
from .node import EndedRun

AT_ONCE = 60
"""Seconds. A job that dies later has at least started well."""
NOT_STARTED = "did not start"
# What a shell says of a command that it cannot execute, cannot find, or saw killed.
_NOT_THE_JOBS_OWN = {126: "could not execute its command", 127: "did not find its command", 137: "was killed"}
_SIGTERM = 15
_ATTRIBUTES = re.compile(
    rb"\n(?:\*\*\* .*|(Owner|JobPid|RemoteHost|CompletionDate|RemoteWallClockTime|StarterExitStatus|JobDuration"
    rb"|Exit(?:BySignal|Signal|Code)|VacateReasonCode|BadputCausedBy\w+) = \"?([^\"\n]{0,255}))"
)


def _number(ad: Mapping[str, str], name: str) -> int:
    match = re.match(r"[0-9]{1,12}", ad.get(name, ""))
    return int(match[0]) if match else 0


def _run(ad: Mapping[str, str]) -> EndedRun:
    """Its JobStatus says nothing about the job, and its exit can be left from an earlier run elsewhere."""
    ended, life = _number(ad, "CompletionDate"), _number(ad, "RemoteWallClockTime")
    run = EndedRun(ended - life, ad.get("Owner", ""), ad.get("RemoteHost", "").partition("@")[0], _number(ad, "JobPid"))
    starter, is_brief = _number(ad, "StarterExitStatus"), _number(ad, "JobDuration") < AT_ONCE
    signal = _number(ad, "ExitSignal") if ad.get("ExitBySignal") == "true" else None
    code = _number(ad, "ExitCode") if signal is None else 0
    was_evicted = "true" in (ad.get("BadputCausedByDraining"), ad.get("BadputCausedByPreemption"))
    has_run = bool(run.pid) or "JobDuration" in ad
    if not has_run and not was_evicted and ad.get("VacateReasonCode") != "1009":
        return run._replace(failure=NOT_STARTED)
    if not has_run or (is_brief and (was_evicted or signal == _SIGTERM or ("VacateReasonCode" in ad and signal))):
        return run._replace(tells_nothing=True)
    if starter not in (0, 2 << 8) and life < AT_ONCE:  # With 2, it has lost its shadow.
        return run._replace(failure="lost their starter at once")
    if is_brief and (signal or code in _NOT_THE_JOBS_OWN):
        how = f"died at once on signal {signal}" if signal else f"exited at once with {code}"
        return run._replace(failure=how + (f", as a shell does that {_NOT_THE_JOBS_OWN[code]}" if code else ""))
    return run._replace(own_code=code if is_brief else 0)


def ended_runs(tail: bytes, is_whole: bool) -> Iterator[EndedRun]:
    """A banner ends each ad, so the first of a file's tail is cut off."""
    ad: dict[str, str] = {}
    for name, value in _ATTRIBUTES.findall(b"\n" + tail):
        if name:
            ad[name.decode()] = decode(value)
            continue
        if is_whole and "CompletionDate" in ad:
            yield _run(ad)
        ad, is_whole = {}, True
