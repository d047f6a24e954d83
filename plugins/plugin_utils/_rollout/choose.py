"""Chooses which nodes take their next step. Pure: it runs on the controller."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from ...module_utils._engine.base.text import counted
from ...module_utils._engine.rollout.state import CLOSED, DONE, ENLISTED, HARDENED, HARDENING, RESTARTED, NodeState

_GROWTH = 2


@dataclass(frozen=True)
class Limits:
    max_closed: int
    canary: int = 1
    restart: bool = False
    reboot: bool = False
    drain_timeout: float = 172800
    reopen_on_timeout: bool = False

    def disruption_for(self, state: NodeState) -> str | None:
        if self.reboot and "reboot" in state.pending:
            return "reboot"
        return "restart" if self.restart and not {"restart", "reload"}.isdisjoint(state.pending) else None


@dataclass
class Choice:
    campaign: str
    steps: dict[str, str] = field(default_factory=dict)
    waiting: dict[str, str] = field(default_factory=dict)
    """Why a node that is not done takes no step."""
    draining: list[float] = field(default_factory=list)
    """For how long each node that is worth waiting for has been closed."""
    halted_by: str | None = None

    @property
    def finished(self) -> bool:
        return not self.steps and not self.draining


class _Pass:
    def __init__(self, states: Mapping[str, NodeState], unseen: int, stalled: Collection[str], limits: Limits) -> None:
        self.all = states
        self.limits = limits
        self.closed = unseen + sum(
            state.closed_for is not None or bool(state.closed_by_another) for state in states.values()
        )
        # Emptiest first, and last of all those that have already failed to empty.
        order = sorted(
            states,
            key=lambda host: (states[host].jobs > 0, states[host].gave_up_since is not None, states[host].jobs, host),
        )
        self.states = {host: states[host] for host in order if host not in stalled}
        self.choice = Choice("")

    def wind_down(self, culprit: str) -> None:
        """The stop is written to the others too, so that it holds while the culprit is unreachable."""
        self.choice.halted_by = culprit
        for host, state in self.states.items():
            if state.halted or state.phase in (None, DONE):
                continue
            if state.phase == RESTARTED:
                self.choice.steps[host] = "verify"
            elif state.closed_for is not None or not state.stopped_by:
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

    def admit(self, enlisted: Collection[str]) -> None:
        """The window is the canary at first, and then grows with the number of verified nodes."""
        ours = [state for state in self.all.values() if state.campaign == self.choice.campaign]
        verified = sum(
            state.phase == DONE for host, state in self.all.items() if state in ours and host not in enlisted
        )
        window = self.limits.canary if verified < self.limits.canary else _GROWTH * verified
        under_way = [
            s
            for s in self.all.values()
            if s.phase in (HARDENING, HARDENED, CLOSED, RESTARTED) and not self.has_given_up(s)
        ]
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
            elif state.closed_for is not None:  # It counts against the bound already.
                self.choice.steps[host] = "close"
            elif self.closed >= self.limits.max_closed:
                self.choice.waiting[host] = (
                    f"the bound is {self.limits.max_closed}, with {counted(self.closed, 'node')} closed or unreachable"
                )
            elif state.jobs and empty_nodes_follow:
                self.choice.waiting[host] = "empty nodes go first"
            else:
                self.choice.steps[host] = "close"
                self.closed += 1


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
    unseen: int = 0,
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
        elif state.phase == HARDENING or (state.phase in (HARDENED, CLOSED) and host in (changing or ())):
            choice.steps[host] = "harden"
        elif state.phase == CLOSED:
            this.advance_closed(host, state)
        elif state.phase == RESTARTED:
            choice.steps[host] = "verify"
    this.admit(enlisted)
    this.close_some(
        any(
            not states[host].jobs and (host in enlisted or step == "harden")
            for host, step in {**dict.fromkeys(enlisted, ""), **choice.steps}.items()
        )
    )
    return choice
