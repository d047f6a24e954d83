"""The startd's history, which has one ad for each starter that exited, whatever became of the job."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ..base.text import decode
from .judge import Tally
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
_BANNER = b"\n*** "
_ATTRIBUTES = (
    *("Owner", "JobPid", "RemoteHost", "CompletionDate", "RemoteWallClockTime", "StarterExitStatus", "JobDuration"),
    *("ExitBySignal", "ExitSignal", "ExitCode", "JobState", "InteractiveJob", "VacateReasonCode"),
    *("BadputCausedByDraining", "BadputCausedByPreemption"),
)
_LINE_STARTS = {name: f"\n{name} = ".encode() for name in _ATTRIBUTES}
_VALUE = re.compile(rb'"?([^"\n]{0,255})')
_STOPPED_BY_THE_SHADOW = 1009
"""A vacate code."""


def number_in(ad: Mapping[str, str], name: str) -> int:
    match = re.match(r"[0-9]{1,12}", ad.get(name, ""))
    if match is None:
        return 0
    return int(match[0])


def exit_behind(signal: int | None, code: int | None) -> tuple[int | None, int | None]:
    """The starter takes any exit code of a Docker job above 128 for a signal, also where there is no such signal."""
    if signal is not None and _LAST_SIGNAL < signal < 128:
        return None, signal + 128
    return signal, code


def exit_of(ad: Mapping[str, str]) -> tuple[int | None, int | None]:
    """The signal or the exit code. Either can be left from an earlier run elsewhere, unless the job has run."""
    if ad.get("ExitBySignal") == "true":
        return exit_behind(number_in(ad, "ExitSignal") or None, None)
    if "ExitCode" in ad:
        return None, number_in(ad, "ExitCode")
    return None, None


def has_run(ad: Mapping[str, str]) -> bool:
    """A failed docker create leaves its own pid and exit, and a duration that is counted from 1970."""
    return ("JobPid" in ad or "JobDuration" in ad) and number_in(ad, "JobDuration") < _DECADES


def was_evicted(ad: Mapping[str, str]) -> bool:
    return "true" in (ad.get("BadputCausedByDraining"), ad.get("BadputCausedByPreemption"))


def was_stopped(ad: Mapping[str, str]) -> bool:
    """It was removed or evicted."""
    if not has_run(ad):
        return was_evicted(ad) or number_in(ad, "VacateReasonCode") == _STOPPED_BY_THE_SHADOW
    signal, code = exit_of(ad)
    was_vacated = "VacateReasonCode" in ad and signal is not None
    return was_evicted(ad) or was_vacated or signal == _SIGTERM or code == 128 + _SIGTERM


def _with_brief_end(run: EndedRun, ad: Mapping[str, str]) -> EndedRun:
    signal, code = exit_of(ad)
    if ad.get("JobState") == "Running":  # The startd never heard of its exit.
        return run._replace(tells_nothing=True)
    if signal:
        return run._replace(failure=f"died at once on signal {signal}")
    if code and code in _NOT_THE_JOBS_OWN:
        return run._replace(failure=f"exited at once with {code}, as a shell does that {_NOT_THE_JOBS_OWN[code]}")
    return run._replace(own_code=code or 0)


def run_of(ad: Mapping[str, str]) -> EndedRun:
    """Its JobStatus says nothing about the job."""
    starter_seconds = number_in(ad, "RemoteWallClockTime")
    slot = ad.get("RemoteHost", "").partition("@")[0]
    run = EndedRun(
        number_in(ad, "CompletionDate") - starter_seconds, ad.get("Owner", ""), slot, number_in(ad, "JobPid")
    )
    if not has_run(ad):
        if was_stopped(ad):
            return run._replace(tells_nothing=True)
        return run._replace(failure=NOT_STARTED)

    if ad.get("InteractiveJob") == "true":  # It is given the exit of its sshd.
        return run._replace(tells_nothing=True)
    is_brief = number_in(ad, "JobDuration") < AT_ONCE
    if is_brief and was_stopped(ad):
        return run._replace(tells_nothing=True)
    if starter_seconds < AT_ONCE and number_in(ad, "StarterExitStatus") not in _NO_FAULT_OF_THE_STARTER:
        return run._replace(failure="lost their starter at once")
    if is_brief:
        return _with_brief_end(run, ad)
    return run


def attributes_in(text: bytes) -> dict[str, str]:
    """A search for each is several times quicker than a look at each of an ad's 130 lines."""
    ad = {}
    for name, line_start in _LINE_STARTS.items():
        found = text.rfind(line_start)
        if found >= 0 and (value := _VALUE.match(text, found + len(line_start))):
            ad[name] = decode(value[1])
    return ad


def ended_runs(part: bytes, is_whole: bool, follows_gap: bool = False) -> Iterator[EndedRun]:
    """The runs in a part of the history. A banner ends each ad, so the first is cut off unless the part is whole."""
    texts = (b"\n" + part).split(_BANNER)[:-1]
    if not is_whole:
        texts = texts[1:]
    for text in texts:
        ad = attributes_in(text)
        if "CompletionDate" not in ad:
            continue
        run = run_of(ad)
        if follows_gap:
            run = run._replace(history_begins=number_in(ad, "CompletionDate"))
            follows_gap = False
        yield run


def failure_of(run: EndedRun) -> str | None:
    """A quick exit with an error is a failure too. The judge finds out whether the account's jobs used to end so."""
    if run.own_code and not run.failure:
        return f"exited at once with {run.own_code}"
    return run.failure


def tallies(runs: Iterable[EndedRun]) -> dict[str, Tally]:
    """By account."""
    good: Counter[str] = Counter()
    failed: Counter[str] = Counter()
    for run in runs:
        if run.failure or run.own_code:
            failed[run.owner] += 1
        elif not run.tells_nothing:
            good[run.owner] += 1
    return {owner: Tally(good[owner], failed[owner]) for owner in good + failed}


def latest_of_each_account(runs: Sequence[EndedRun], most: int) -> list[EndedRun]:
    """Both lists have the oldest first."""
    kept = []
    counts: Counter[str] = Counter()
    for run in reversed(runs):
        if counts[run.owner] < most:
            counts[run.owner] += 1
            kept.append(run)
    return kept[::-1]


def commonest_failure(runs: Iterable[EndedRun]) -> tuple[str, int]:
    """With the number of runs that failed so."""
    counts = Counter(failure for run in runs if (failure := failure_of(run)))
    if not counts:
        return "", 0
    return counts.most_common(1)[0]
