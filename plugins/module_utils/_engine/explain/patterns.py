"""What several exits show together. A pattern is a lead, not a cause."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from signal import SIGKILL
from typing import NamedTuple

from ..base.text import counted, listed
from ..model.exit_causes import Cause, SenderKind
from ..model.judge import FEWEST_FAILURES, Tally, judge, total
from ..model.results import ExitPattern
from .diagnosis import Case, Diagnosis
from .record import Run
from .run_logs import Search
from .starter_log import Kind

_COINCIDENCE = 10
"""Seconds from the end of one job to the death of another."""
_BASELINE = 600
"""Seconds before a death. They show how often the account's jobs end without one."""
_AT_A_BLOW = 2
"""Seconds. Deaths so close together are one event."""
_ODDS = 100
_BY_SOMEONE: tuple[Cause, ...] = ("unknown", "killed-from-outside", "killed-by-same-account", "killed-by-another-job")
_NO_STRANGERS: tuple[SenderKind, ...] = ("own-job", "kernel", "htcondor", "docker", "repair")
_REPEATED = 3
_MOST_REPEATS, _MOST_JOBS = 5, 100
Diagnosed = Sequence[tuple[Case, Diagnosis]]


def _may_be_siblings_doing(case: Case, diagnosis: Diagnosis) -> bool:
    return case.run.signal == SIGKILL and diagnosis.cause in _BY_SOMEONE


def _label(run: Run) -> str:
    return run.job or f"pid {run.pid}"


def _start_of(run: Run) -> float:
    return run.started or run.began


def _was_tracked_by_login(run: Run) -> bool:
    """HTCondor itself then ends all of the account's processes with each job."""
    return bool(run.said(Kind.BY_LOGIN))


def _deaths_by_account(diagnosed: Diagnosed) -> dict[str, list[Run]]:
    """Only of the accounts that could give a lead."""
    deaths = defaultdict(list)
    for case, diagnosis in diagnosed:
        if case.run.user and _may_be_siblings_doing(case, diagnosis):
            deaths[case.run.user].append(case.run)
    telling = {}
    for account, runs in sorted(deaths.items()):
        if len(runs) >= FEWEST_FAILURES or any(_was_tracked_by_login(run) for run in runs):
            telling[account] = sorted(runs, key=lambda run: run.ended)
    return telling


def search_for_neighbours(diagnosed: Diagnosed) -> Search | None:
    """The runs that find_patterns needs beside the deaths."""
    times = []
    for deaths in _deaths_by_account(diagnosed).values():
        times += [death.ended for death in deaths]
    if not times:
        return None
    times.sort()

    def is_near(moment: float) -> bool:
        return bisect_left(times, moment - _COINCIDENCE) < bisect_right(times, moment + _BASELINE)

    def is_neighbour(run: Run) -> bool:
        return run.has_own_exit and is_near(run.ended)

    return Search(None, times[0] - _BASELINE, times[-1] + _COINCIDENCE, is_neighbour, exits_at=is_near)


class _Ends:
    """One account's jobs that ended by themselves."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._runs = sorted(runs, key=lambda run: run.ended)
        self._times = [run.ended for run in self._runs]

    def between(self, after: float, until: float) -> list[Run]:
        return self._runs[bisect_right(self._times, after) : bisect_right(self._times, until)]

    def trigger_of(self, death: Run) -> Run | None:
        """The job whose end came first. A kill by account leaves no other job of it to end by itself."""
        earliest = max(_start_of(death), death.ended - _COINCIDENCE - 1)
        near = self.between(earliest, death.ended + _COINCIDENCE)
        if not near or not 0 <= death.ended - near[0].ended <= _COINCIDENCE:
            return None
        survivors = [run for run in near[1:] if _start_of(run) < near[0].ended]
        if survivors:
            return None
        return near[0]

    def earlier_spells(self, death: Run, width: float) -> Tally:
        """The spells that the job lived through. For the judge, one in which another job ended has "failed"."""
        lived = min(_BASELINE, death.ended - _start_of(death))
        spells = max(0, int(lived // width) - 1)
        with_an_end = set()
        for run in self.between(death.ended - (spells + 1) * width, death.ended - width):
            with_an_end.add((death.ended - run.ended) // width)
        return Tally(spells - len(with_an_end), len(with_an_end))


class _Pair(NamedTuple):
    death: Run
    trigger: Run


def _one_of_each_blow(deaths: Sequence[Run]) -> list[Run]:
    """The oldest victim stands for the others."""
    blows: list[list[Run]] = []
    for death in deaths:
        if blows and death.ended - blows[-1][0].ended <= _AT_A_BLOW:
            blows[-1].append(death)
        else:
            blows.append([death])
    return [min(blow, key=_start_of) for blow in blows]


def _is_beyond_chance(account: str, deaths: Sequence[Run], pairs: Sequence[_Pair], ends: _Ends) -> bool:
    """Do the account's jobs end more often in the last seconds of the victims than in the rest of their lives?"""
    width = math.floor(max(pair.death.ended - pair.trigger.ended for pair in pairs)) + 1
    blows = _one_of_each_blow(deaths)
    after_an_end = [death for death in blows if ends.trigger_of(death)]
    last_spells = Tally(len(blows) - len(after_an_end), len(after_an_end))
    baseline = total(ends.earlier_spells(death, width) for death in blows)
    odds = judge({account: last_spells}, {account: baseline})
    return min(odds.worse, odds.half_lost) >= _ODDS


def _with_siblings(account: str, deaths: Sequence[Run], ends: _Ends) -> ExitPattern | None:
    pairs = [_Pair(death, trigger) for death in deaths if (trigger := ends.trigger_of(death))]
    if not pairs:
        return None
    by_login = any(_was_tracked_by_login(pair.death) for pair in pairs)
    if not by_login and not _is_beyond_chance(account, deaths, pairs, ends):
        return None
    examples = listed(f"{_label(pair.death)} after {_label(pair.trigger)}" for pair in pairs)
    summary = (
        f"{len(pairs)} of {counted(len(deaths), 'death')} of {account}'s jobs on signal 9 came within "
        f"{_COINCIDENCE} s of the end of another job of that account ({examples}). "
        "Look for a clean-up that kills by account."
    )
    if by_login:
        summary += " HTCondor tracked them by login."
    jobs = [pair.death.job for pair in pairs[:_MOST_JOBS]]
    return {"pattern": "dies-when-sibling-ends", "summary": summary, "jobs": jobs}


def _repeated(jobs_by_trait: Mapping[str, list[str | None]]) -> list[tuple[str, list[str | None]]]:
    """The few traits that most jobs have in common, each with those jobs."""
    commonest = sorted(jobs_by_trait.items(), key=lambda pair: -len(pair[1]))[:_MOST_REPEATS]
    return [(trait, jobs) for trait, jobs in commonest if len(jobs) >= _REPEATED]


def _repeats(diagnosed: Diagnosed) -> Iterator[ExitPattern]:
    """These count what records show of each death, so they need no baseline."""
    by_sender = defaultdict(list)
    by_blocked_slot = defaultdict(list)
    for case, diagnosis in diagnosed:
        sender = diagnosis.sender
        if sender and sender.kind not in _NO_STRANGERS:
            by_sender[sender.killer or sender.exe].append(case.run.job)
        if diagnosis.cause == "cgroup-busy" and case.run.slot:
            by_blocked_slot[case.run.slot].append(case.run.job)
    for exe, jobs in _repeated(by_sender):
        summary = f"{exe} killed {counted(len(jobs), 'job')}."
        yield {"pattern": "same-sender", "summary": summary, "jobs": jobs[:_MOST_JOBS]}
    for slot, jobs in _repeated(by_blocked_slot):
        summary = f"{counted(len(jobs), 'job')} could not enter the cgroup of {slot}."
        yield {"pattern": "blocked-slot", "summary": summary, "jobs": jobs[:_MOST_JOBS]}


def find_patterns(diagnosed: Diagnosed, neighbours: Sequence[Run]) -> list[ExitPattern]:
    patterns = []
    for account, deaths in _deaths_by_account(diagnosed).items():
        ends = _Ends([run for run in neighbours if run.user == account])
        pattern = _with_siblings(account, deaths, ends)
        if pattern:
            patterns.append(pattern)
    return [*patterns, *_repeats(diagnosed)]
