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
_SIGTERM, _LAST_SIGNAL = 15, 64
_DECADES = 10**9
RESCHEDULE = 107
"""A starter's exit code when its job has taken a checkpoint and is to go on elsewhere."""
_NO_FAULT_OF_THE_STARTER = (0, 2 << 8, RESCHEDULE << 8)  # With 2, it has lost its shadow.
_ATTRIBUTES = re.compile(
    rb"\n(?:\*\*\* .*|(Owner|JobPid|RemoteHost|CompletionDate|RemoteWallClockTime|StarterExitStatus|JobDuration"
    rb"|Exit(?:BySignal|Signal|Code)|InteractiveJob|VacateReasonCode|BadputCausedBy\w+) = \"?([^\"\n]{0,255}))"
)


def number_in(ad: Mapping[str, str], name: str) -> int:
    match = re.match(r"[0-9]{1,12}", ad.get(name, ""))
    return int(match[0]) if match else 0


def exit_behind(signal: int | None, code: int | None) -> tuple[int | None, int | None]:
    """The starter takes any exit code of a Docker job above 128 for a signal, also where there is no such signal."""
    if signal is not None and _LAST_SIGNAL < signal < 128:
        return None, signal + 128
    return signal, code


def exit_of(ad: Mapping[str, str]) -> tuple[int | None, int | None]:
    """The signal or the exit code. Either can be left from an earlier run elsewhere, unless the job has run."""
    if ad.get("ExitBySignal") == "true":
        return exit_behind(number_in(ad, "ExitSignal") or None, None)
    return None, number_in(ad, "ExitCode") if "ExitCode" in ad else None


def has_run(ad: Mapping[str, str]) -> bool:
    """A failed docker create leaves its own pid and exit, and a duration that is counted from 1970."""
    return ("JobPid" in ad or "JobDuration" in ad) and number_in(ad, "JobDuration") < _DECADES


def was_evicted(ad: Mapping[str, str]) -> bool:
    return "true" in (ad.get("BadputCausedByDraining"), ad.get("BadputCausedByPreemption"))


def _run(ad: Mapping[str, str]) -> EndedRun:
    """Its JobStatus says nothing about the job."""
    ended, life = number_in(ad, "CompletionDate"), number_in(ad, "RemoteWallClockTime")
    slot = ad.get("RemoteHost", "").partition("@")[0]
    run = EndedRun(ended - life, ad.get("Owner", ""), slot, number_in(ad, "JobPid"))
    if not has_run(ad):
        was_stopped = was_evicted(ad) or ad.get("VacateReasonCode") == "1009"
        return run._replace(tells_nothing=True) if was_stopped else run._replace(failure=NOT_STARTED)
    signal, code = exit_of(ad)
    is_brief = number_in(ad, "JobDuration") < AT_ONCE
    was_stopped = was_evicted(ad) or signal == _SIGTERM or code == 128 + _SIGTERM
    # An interactive job is given the exit of its sshd.
    if ad.get("InteractiveJob") == "true" or (is_brief and (was_stopped or ("VacateReasonCode" in ad and signal))):
        return run._replace(tells_nothing=True)
    if number_in(ad, "StarterExitStatus") not in _NO_FAULT_OF_THE_STARTER and life < AT_ONCE:
        return run._replace(failure="lost their starter at once")
    if is_brief and signal:
        return run._replace(failure=f"died at once on signal {signal}")
    if is_brief and code and code in _NOT_THE_JOBS_OWN:
        return run._replace(failure=f"exited at once with {code}, as a shell does that {_NOT_THE_JOBS_OWN[code]}")
    return run._replace(own_code=(code or 0) if is_brief else 0)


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
