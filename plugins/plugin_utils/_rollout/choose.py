"""Chooses which nodes take their next step. Pure: it runs on the controller."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from ...module_utils._engine.base.text import counted
from ...module_utils._engine.rollout.state import (
    CLOSED,
    DONE,
    ENLISTED,
    HARDENED,
    HARDENING,
    MAINTAINING,
    RESTARTED,
    SOAKING,
    NodeState,
)
from .limits import Limits

_GROWTH = 2
_BACK_IN_SERVICE = 300
"""Seconds. A site's health check can keep a node closed until it has run."""
_UNDER_WAY = (HARDENING, HARDENED, CLOSED, MAINTAINING, RESTARTED, SOAKING)


@dataclass
class Choice:
    campaign: str
    steps: dict[str, str] = field(default_factory=dict)
    waiting: dict[str, str] = field(default_factory=dict)
    """Why a node that is not done takes no step."""
    draining: list[float] = field(default_factory=list)
    """For how long each node that is worth waiting for has been closed."""
    soaking: list[float] = field(default_factory=list)
    """And for how long each has been waiting for real jobs."""
    overdue: list[str] = field(default_factory=list)
    """Those that have not had the real jobs that the site demands."""
    soaks: bool = False
    """Nodes that pass the probe go on to wait for real jobs."""
    halted_by: str | None = None

    @property
    def finished(self) -> bool:
        return not self.steps and not self.draining and not self.soaking


def _turn(state: NodeState) -> tuple[int, ...]:
    """Emptiest first, but for those that have failed to empty. A node that takes no jobs is a poor canary."""
    return bool(state.takes_no_jobs), state.jobs > 0, state.gave_up_since is not None, state.jobs


def _was_out_of_service(state: NodeState) -> bool:
    """It holds up no other node. One that has stopped taking jobs since the change does, as the change may be why."""
    return state.phase == SOAKING and bool(state.takes_no_jobs) and state.took_no_jobs


class _Pass:
    def __init__(
        self, states: Mapping[str, NodeState], unseen: Collection[str], stalled: Collection[str], limits: Limits
    ) -> None:
        self.all = states
        self.limits = limits
        self.closed = {*unseen, *(h for h, s in states.items() if s.closed_for is not None or s.closed_by_another)}
        self.closed_in = {group.name: len(group.hosts & self.closed) for group in limits.groups}
        self.patience = limits.soak_patience(states.values()) if limits.soak_jobs else 0
        order = sorted(states, key=lambda host: (*_turn(states[host]), host))
        self.states = {host: states[host] for host in order if host not in stalled}
        self.choice = Choice("", soaks=self.patience > 0 or limits.soak_required)

    def wind_down(self, culprit: str) -> None:
        """The stop is written to the others too, so that it holds while the culprit is unreachable."""
        self.choice.halted_by = culprit
        for host, state in self.states.items():
            if state.halted or state.phase in (None, DONE):
                continue
            if state.phase == RESTARTED:
                self.choice.steps[host] = "verify"
            elif state.phase == MAINTAINING or (state.harm and self.limits.soak_jobs):
                self.choice.steps[host] = "reject" if state.harm else "fail"
            elif (state.closed_for is not None and not state.asked) or not state.stopped_by:
                self.choice.steps[host] = "stop"
            self.choice.waiting[host] = f"the rollout has stopped at {culprit}"

    def needs_closing(self, state: NodeState) -> bool:
        return bool(self.limits.disruption_for(state)) and not state.closed_by_another and not state.blocked

    def has_given_up(self, state: NodeState) -> bool:
        return state.jobs > 0 and state.gave_up_since is not None and state.gave_up_since < self.limits.drain_timeout

    def advance_closed(self, host: str, state: NodeState) -> None:
        disruption, steps = self.limits.disruption_for(state), self.choice.steps
        if disruption is None or (state.closed_by_another and not state.jobs):
            steps[host] = "verify"
        elif state.reopened_behind_us:
            steps[host] = "close"
        elif not state.jobs and not state.blocked:
            steps[host] = disruption
        elif (state.closed_for or 0) < self.limits.drain_timeout:
            self.choice.draining.append(state.closed_for or 0)
            self.choice.waiting[host] = f"closed, and waiting: {state.blocked or 'it has running jobs'}"
        elif self.limits.reopen_on_timeout:
            steps[host] = "give_up"
        else:
            self.choice.waiting[host] = (
                f"it did not empty in time, and stays closed: {state.blocked or 'it has running jobs'}"
            )

    def advance_soaking(self, host: str, state: NodeState) -> None:
        limits, choice = self.limits, self.choice
        is_late = state.soaking_for >= self.patience
        if state.takes_no_jobs:
            choice.waiting[host] = f"not verified, since it takes no jobs: {state.takes_no_jobs}"
            patience = _BACK_IN_SERVICE if limits.soak_timeout is None else limits.soak_timeout
            if not state.took_no_jobs and state.soaking_for < patience:
                choice.soaking.append(state.soaking_for)
        elif state.good_starts >= limits.soak_jobs or (is_late and not limits.soak_required):
            choice.steps[host] = "accept"
        else:
            choice.waiting[host] = (
                f"soaking: {state.good_starts} of {counted(limits.soak_jobs, 'real job')} started well"
            )
            choice.overdue += [host] if is_late else []
            choice.soaking += [] if is_late else [state.soaking_for]

    def full_bound(self, host: str) -> str | None:
        """A node that counts as closed already can be closed."""
        counts = [("", len(self.closed), self.limits.max_closed)]
        counts += [
            (f" of {g.name}", self.closed_in[g.name], g.max_closed) for g in self.limits.groups if host in g.hosts
        ]
        full = (
            f"the bound{name} is {most}, with {counted(closed, 'node')} closed or unreachable"
            for name, closed, most in counts
            if closed >= most
        )
        return None if host in self.closed else next(full, None)

    def close(self, host: str) -> None:
        self.choice.steps[host] = "close"
        for group in self.limits.groups if host not in self.closed else ():
            self.closed_in[group.name] += host in group.hosts
        self.closed.add(host)

    def admit(self, enlisted: Collection[str]) -> None:
        """The window is the canary at first, and then grows with the number of verified nodes."""
        ours = (state for host, state in self.all.items() if host not in enlisted)
        verified = sum((state.phase, state.campaign) == (DONE, self.choice.campaign) for state in ours)
        window = self.limits.canary if verified < self.limits.canary else _GROWTH * verified
        under_way = [s for s in self.all.values() if s.phase in _UNDER_WAY and not self.has_given_up(s)]
        under_way = [state for state in under_way if not _was_out_of_service(state)]
        taken = len(under_way)
        held_by_busy = sum(state.jobs > 0 and bool(self.limits.disruption_for(state)) for state in under_way)
        for host, state in self.states.items():
            if host not in enlisted:
                continue
            if taken - (0 if state.jobs else held_by_busy) < window:
                self.choice.steps[host] = "harden"
                taken += 1
            else:
                self.choice.waiting[host] = "its wave has not come yet"
                if (state.phase, state.campaign) != (ENLISTED, self.choice.campaign):
                    self.choice.steps[host] = "enlist"

    def close_some(self, empty_nodes_follow: bool) -> None:
        for host, state in self.states.items():
            if state.phase != HARDENED or host in self.choice.steps:
                continue
            if not self.needs_closing(state):
                self.choice.steps[host] = "verify"
            elif self.has_given_up(state):
                self.choice.waiting[host] = "it did not empty in time, and was reopened"
            elif full := self.full_bound(host):
                self.choice.waiting[host] = full
            elif state.jobs and empty_nodes_follow and state.closed_for is None:
                self.choice.waiting[host] = "empty nodes go first"
            else:
                self.close(host)


def _campaign(states: Mapping[str, NodeState], changing: Collection[str], fresh: str) -> str:
    """Go on with the unfinished one, unless a node that it verified now has to change again."""
    unfinished = sorted(state.campaign for state in states.values() if state.campaign and state.phase != DONE)
    if not unfinished:
        return fresh
    current = unfinished[-1]
    return (
        fresh if any(states[host].phase == DONE and states[host].campaign == current for host in changing) else current
    )


def choose(
    states: Mapping[str, NodeState],
    limits: Limits,
    fresh_campaign: str,
    *,
    unseen: Collection[str] = (),
    changing: Collection[str] | None = None,
    stalled: Collection[str] = (),
) -> Choice:
    """'changing' holds the nodes that hardening would change. It is given in a run's first pass, which enlists."""
    this = _Pass(states, unseen, stalled, limits)
    choice = this.choice
    culprits = [host for host, state in states.items() if state.halted] or [
        s.stopped_by for s in states.values() if s.stopped_by
    ]
    if culprits:
        this.wind_down(min(culprits))
        return choice
    choice.campaign = _campaign(states, changing or (), fresh_campaign)
    enlisted = set()
    for host, state in this.states.items():
        needs_work = changing is not None and (
            host in changing or this.needs_closing(state) or "reconfig" in state.pending
        )
        if state.phase == ENLISTED or (state.phase in (None, DONE) and needs_work):
            enlisted.add(host)
        elif state.phase == MAINTAINING:  # The tasks end within their pass, so this was another run's.
            choice.steps[host] = "fail"
        elif state.harm and limits.soak_jobs:
            choice.steps[host] = "reject"
        elif state.phase == SOAKING and not needs_work:
            this.advance_soaking(host, state)
        elif state.phase in (HARDENING, SOAKING) or (state.phase in (HARDENED, CLOSED) and host in (changing or ())):
            choice.steps[host] = "harden"
        elif state.phase == CLOSED:
            this.advance_closed(host, state)
        elif state.phase == RESTARTED:
            choice.steps[host] = "verify"
    if {"reject", "fail"}.intersection(choice.steps.values()):  # A halt is coming, so nothing else begins.
        choice.steps = {host: step for host, step in choice.steps.items() if step in ("reject", "fail")}
        return choice
    this.admit(enlisted)
    this.close_some(
        any(
            not states[host].jobs and (host in enlisted or step == "harden")
            for host, step in {**dict.fromkeys(enlisted, ""), **choice.steps}.items()
        )
    )
    return choice
