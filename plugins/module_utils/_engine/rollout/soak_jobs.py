"""Counts a node's real jobs for its soak, from the startd's history, the StarterLogs and the running jobs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median

from ..base import versions
from ..base.errors import UnreadableError
from ..explain.starter_log import Kind, event_of
from ..harden.run import RoleRun
from ..model.condor_log import Line
from ..model.judge import FEWEST_FAILURES, Tally, judge
from ..model.ledger import JobsBefore
from ..model.node import EndedRun
from ..model.spells import BASELINE_RUNS
from ..model.startd_history import commonest_failure, failure_of, latest_of_each_account, tallies
from ..observe.history import TAIL, log_lines, read_ended_runs, slots_of, starter_at
from ..ownership.facts import Facts
from ..ownership.jobs import Job
from ..ownership.started_runs import as_run, has_started_well, in_order_of_start, settled, slot_jobs
from ..system import clock
from .soak_decision import Lately, Look

_LONG_TAIL = 16 << 20
_TAIL_OF_A_LOG = 1 << 20
_PAST = 7 * 86400
_RECENT = 6 * 3600
_FEWEST_STARTS = 3
_LATELY, _RUNS_LATELY = 600, 10
_MOST_ACCOUNTS, _MOST_ACCOUNTS_LATELY = 200, 50
_ODDS_OF_GOING_BAD, _MOST_TURNS = 100_000, 20

_IN_ITS_CGROUP = ("Successfully moved procid", "Moved process")
_HOLDS = {
    Kind.OUTPUT_FAILED: "could not send their output",
    Kind.OVER_LIMIT: "went over their memory limit",
    Kind.OOM: "ran out of memory",
    Kind.NODE_FULL: "ran out of memory",
    Kind.HELD: "were held",
}
_WANTED = re.compile(
    rb"STARTING UP|Create_Process succ|oved proc|DoUpload: |transferOutput|put_file|OOM|memory|[Hh]old|vacate code"
    rb"|over the limit|Got SIG"
)


@dataclass
class _LoggedStarter:
    began: float
    pids: list[int] = field(default_factory=list)
    entered_cgroup: bool = False
    was_stopped: bool = False
    hold: str | None = None
    """A job that is held after it has run looks good in the history."""


def _starters(lines: Iterable[Line]) -> list[_LoggedStarter]:
    starters: list[_LoggedStarter] = []
    for line in lines:
        event = event_of(line, line.message)
        if event.kind is Kind.BANNER:
            starters.append(_LoggedStarter(line.time))
        if not starters:
            continue
        starter = starters[-1]
        if line.message.startswith(_IN_ITS_CGROUP):
            starter.entered_cgroup = True
        elif event.kind is Kind.STARTED:
            starter.pids.append(int(event.detail))
        elif event.kind in (Kind.STOPPED, Kind.VACATED):
            starter.was_stopped = True
        elif event.kind in _HOLDS and not starter.hold and not starter.was_stopped:
            starter.hold = _HOLDS[event.kind]
    return starters


class _StarterLogs:
    """A run that they do not have counts as the history has it."""

    def __init__(self, run: RoleRun, ended: Iterable[EndedRun]) -> None:
        path = run.facts.config.get("STARTER_LOG").value

        def read(slot: str) -> list[_LoggedStarter]:
            return _starters(log_lines(run.system.files, f"{path}.{slot}", _WANTED, _TAIL_OF_A_LOG))

        self._by_slot = run.system.deadline.each("StarterLog", read, slots_of(ended), share=0.1, patience=1)

    def _by_pid(self, run: EndedRun) -> _LoggedStarter | None:
        """The history has another pid for a Docker job than its log."""
        for starter in reversed(self._by_slot.get(run.slot, ())):
            if run.pid in starter.pids:
                return starter
        return None

    def _by_time(self, run: EndedRun) -> _LoggedStarter | None:
        starters = self._by_slot.get(run.slot, ())
        index = starter_at(run, [starter.began for starter in starters])
        if index is None:
            return None
        return starters[index]

    def with_hold(self, run: EndedRun) -> EndedRun:
        starter = self._by_pid(run) or self._by_time(run)
        if starter and starter.hold and not run.failure:
            return run._replace(failure=starter.hold, tells_nothing=False)
        return run

    def had_no_cgroup(self, run: EndedRun) -> bool:
        starter = self._by_pid(run)
        return starter is not None and not starter.entered_cgroup


def _logs_entry_into_cgroup(facts: Facts) -> bool:
    """The releases that move a job only after its fork say nothing of it on cgroup v2."""
    return not facts.layout.unified or facts.config.version not in versions.FORKS_OUTSIDE_CGROUP_ON_V2


def _got_no_cgroup(facts: Facts, job: Job) -> bool:
    """It is where it was born. One that is anywhere else has moved itself, and a blocked slot is no change's doing."""
    if job.root is None or job.container or job.shut_out_of or job.root.pid in facts.ownership.tree_of:
        return False
    census = facts.node.census
    return census.job_cgroup(job.root.pid) == census.job_cgroup(job.starter.pid)


def _with_owners(run: RoleRun) -> Facts:
    """A role's look leaves the startd alone, which is the only one to know whose job a slot user runs."""
    facts = run.facts
    if facts.node.config is None or not slot_jobs(facts):
        return facts
    try:
        busy_slots, _ = run.condor.read_slots(facts.config)
    except UnreadableError:
        return facts
    return facts._replace(node=facts.node._replace(busy_slots=busy_slots))


def _started_well(facts: Facts) -> list[EndedRun]:
    return [as_run(facts, job) for job in slot_jobs(facts) if has_started_well(facts, job)]


def _usual_gap(runs: Sequence[EndedRun], now: float) -> float | None:
    """A failed job is followed by the next at once, so the good ones set the pace, if there are any."""
    recent = [run for run in runs if run.began > now - _RECENT]
    starts = [run.began for run in recent if not failure_of(run)]
    if len(starts) < _FEWEST_STARTS:
        starts = [run.began for run in recent]
    if len(starts) < _FEWEST_STARTS:
        return None
    return median(later - earlier for earlier, later in zip(starts, starts[1:]))


def _of_busiest_accounts(runs: Iterable[EndedRun], most: int) -> dict[str, Tally]:
    return dict(sorted(tallies(runs).items(), key=lambda pair: -pair[1].runs)[:most])


def _since_going_bad(runs: Sequence[EndedRun]) -> Sequence[EndedRun]:
    """Of one account's runs. If its jobs went bad before the change, their better days are no baseline for it."""
    latest = runs[-FEWEST_FAILURES:]
    if not any(failure_of(one) for one in latest):
        return runs
    turns = []
    for index in range(1, len(runs)):
        if failure_of(runs[index]) and not failure_of(runs[index - 1]):
            turns.append(index)
    best_odds: float = _ODDS_OF_GOING_BAD
    first = 0
    for turn in turns[-_MOST_TURNS:]:
        odds = judge(tallies(runs[turn:]), tallies(runs[:turn])).worse
        if odds >= best_odds:
            best_odds, first = odds, turn
    return runs[first:]


def _baseline_runs(runs: Sequence[EndedRun]) -> list[EndedRun]:
    by_account: dict[str, list[EndedRun]] = {}
    for one in latest_of_each_account(runs, BASELINE_RUNS):
        by_account.setdefault(one.owner, []).append(one)
    baseline: list[EndedRun] = []
    for own in by_account.values():
        baseline += _since_going_bad(own)
    return baseline


def jobs_before(run: RoleRun) -> JobsBefore:
    """A history that cannot be read stops a soak, and no rollout that does without one."""
    facts = _with_owners(run)
    now = facts.node.census.now
    if facts.node.config is None:
        return JobsBefore()
    try:
        ended = [one for one in read_ended_runs(run.system, facts.config, _LONG_TAIL) if one.began > now - _PAST]
    except (UnreadableError, OSError):
        return JobsBefore()
    logs = _StarterLogs(run, ended)
    runs = in_order_of_start([logs.with_hold(one) for one in ended], _started_well(facts))
    by_account = _of_busiest_accounts(_baseline_runs(runs), _MOST_ACCOUNTS)
    return JobsBefore(
        good={account: tally.good for account, tally in by_account.items() if tally.good},
        failed={account: tally.failed for account, tally in by_account.items() if tally.failed},
        usual_gap=_usual_gap(runs, now),
    )


def latest_runs(started: Sequence[EndedRun], now: float) -> dict[str, Tally]:
    latest = latest_of_each_account([one for one in started if one.began > now - _LATELY], _RUNS_LATELY)
    return _of_busiest_accounts(latest, _MOST_ACCOUNTS_LATELY)


def jobs_lately(run: RoleRun) -> Lately:
    facts = _with_owners(run)
    now = facts.node.census.now
    try:
        ended = read_ended_runs(run.system, facts.node.config)
    except (UnreadableError, OSError):
        return Lately()
    gap = _usual_gap(in_order_of_start(ended, _started_well(facts)), now)
    started = in_order_of_start(ended, [as_run(facts, job) for job in slot_jobs(facts)])
    return Lately(gap, latest_runs(started, now))


def look_at(
    started: Sequence[EndedRun], proven: Sequence[EndedRun], before: JobsBefore, since: float, now: float
) -> Look:
    counts = tallies(started)
    last_good = max((one.began for one in proven if not failure_of(one)), default=since)
    last_failure = max((one.began for one in started if failure_of(one)), default=since)
    return Look(
        seconds=max(0, now - since),
        started=counts,
        proven=tallies(proven),
        before={account: (before.good.get(account, 0), before.failed.get(account, 0)) for account in counts},
        seconds_since_good=max(0, now - last_good),
        seconds_since_failure=max(0, now - last_failure),
        cause=commonest_failure(started)[0],
    )


def _ended_since(run: RoleRun, since: float) -> list[EndedRun]:
    ended = read_ended_runs(run.system, run.facts.config, TAIL)
    if any(one.history_begins and one.history_begins > since for one in ended):
        ended = read_ended_runs(run.system, run.facts.config, _LONG_TAIL)
    return [one for one in ended if one.began >= int(since)]


def look(run: RoleRun, since: float, before: JobsBefore, needs_cgroups: bool) -> Look:
    """A job that has shown that it got no cgroup has not started well."""
    facts = _with_owners(run)
    census = facts.node.census
    ended = _ended_since(run, since)
    logs = _StarterLogs(run, ended)
    ended = [logs.with_hold(one) for one in ended]
    jobs = [job for job in slot_jobs(facts) if census.start_time(job.starter.process) >= since]
    running = [as_run(facts, job) for job in jobs]
    started = in_order_of_start(ended, running)

    jobs = [job for job in jobs if has_started_well(facts, job)]
    outside = [job for job in jobs if needs_cgroups and _got_no_cgroup(facts, job)]
    if needs_cgroups and _logs_entry_into_cgroup(facts):
        ended = [one for one in ended if failure_of(one) or not logs.had_no_cgroup(one)]
    proven = in_order_of_start(ended, [as_run(facts, job) for job in jobs if job not in outside])
    found = look_at(started, settled(proven, running, census.now), before, since, clock.now())
    return found._replace(jobs_outside=[job.label for job in outside])
