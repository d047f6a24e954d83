"""What several exits show together. A pattern is a lead, not a cause."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

from ..base.text import counted, listed
from ..model.results import ExitPattern
from .diagnosis import Case, Diagnosis
from .record import Run
from .starter_log import Kind

COINCIDENCE = 10
"""Seconds from the end of one job to the death of another."""
_BY_SOMEONE = ("unknown", "killed-from-outside", "killed-by-same-account")
_REPEATED = 3
Diagnosed = Sequence[tuple[Case, Diagnosis]]


def may_be_siblings_doing(case: Case, diagnosis: Diagnosis) -> bool:
    return case.run.signal == 9 and diagnosis.cause in _BY_SOMEONE


def _label(run: Run) -> str:
    return run.job or f"pid {run.pid}"


def _with_siblings(diagnosed: Diagnosed, neighbours: Sequence[Run]) -> Iterator[ExitPattern]:
    ended = sorted((run for run in neighbours if run.status is not None), key=lambda run: run.ended)
    times = [run.ended for run in ended]
    by_user: dict[str, list[tuple[Run, Run]]] = {}
    deaths = [case.run for case, diagnosis in diagnosed if may_be_siblings_doing(case, diagnosis)]
    for death in deaths:
        near = ended[bisect_left(times, death.ended - COINCIDENCE) : bisect_left(times, death.ended + 1.5)]
        siblings = [r for r in near if r.user == death.user and r.began <= death.ended and r.ended >= death.began]
        if death.user and siblings:
            by_user.setdefault(death.user, []).append((death, siblings[-1]))
    for user, pairs in sorted(by_user.items()):
        total = sum(death.user == user for death in deaths)
        by_login = " HTCondor tracked them by login." if any(death.said(Kind.BY_LOGIN) for death, _ in pairs) else ""
        yield {
            "pattern": "dies-when-sibling-ends",
            "summary": f"{len(pairs)} of {counted(total, 'death')} of {user}'s jobs on signal 9 came within "
            f"{COINCIDENCE} s of the end of another job of that account "
            f"({listed(f'{_label(death)} after {_label(sibling)}' for death, sibling in pairs)}). "
            f"Look for a clean-up that kills by account.{by_login}",
            "jobs": [death.job for death, _ in pairs[:100]],
        }


def _repeated(pairs: Iterable[tuple[str, str | None]]) -> list[tuple[str, list[str | None]]]:
    """The few things that most jobs have in common, each with those jobs."""
    jobs: dict[str, list[str | None]] = {}
    for shared, job in pairs:
        jobs.setdefault(shared, []).append(job)
    return [pair for pair in sorted(jobs.items(), key=lambda pair: -len(pair[1]))[:5] if len(pair[1]) >= _REPEATED]


def _repeats(diagnosed: Diagnosed) -> Iterator[ExitPattern]:
    for exe, jobs in _repeated((found.sender.exe, case.run.job) for case, found in diagnosed if found.sender):
        yield {"pattern": "same-sender", "summary": f"{exe} killed {counted(len(jobs), 'job')}.", "jobs": jobs[:100]}
    blocked = (case.run for case, found in diagnosed if found.cause == "cgroup-busy")
    for slot, jobs in _repeated((run.slot, run.job) for run in blocked if run.slot):
        summary = f"{counted(len(jobs), 'job')} could not enter the cgroup of {slot}."
        yield {"pattern": "blocked-slot", "summary": summary, "jobs": jobs[:100]}


def find_patterns(diagnosed: Diagnosed, neighbours: Sequence[Run]) -> list[ExitPattern]:
    return [*_with_siblings(diagnosed, neighbours), *_repeats(diagnosed)]
