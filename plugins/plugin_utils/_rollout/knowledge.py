"""What one run has learnt about its nodes."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...module_utils._engine.model.changes import ChangeKind
from ...module_utils._engine.model.purpose import Purpose
from ...module_utils._engine.rollout.claim import Claim
from ...module_utils._engine.rollout.machine import AT_REST, Phase, Step
from ...module_utils._engine.rollout.state import NodeState
from .bounds import THE_POOL, Bound, bounds_of, set_bounds
from .choose import View, campaign_of, needs_closing
from .errands import FirstLook, Reply
from .options import Request
from .progress import stage_of
from .purposes import agree
from .record import LastSeen, nodes_under_way, write_record

_LOST_IN_TASKS = "it became unreachable during the site's tasks. What they have done is not undone"
_MOST_MISSES = 5
_NOT_LOOKED_AT = "the first look did not see it: run again"


class Inventory(NamedTuple):
    hosts: Sequence[str]
    """Those of the play."""
    groups: Mapping[str, Collection[str]]
    """With the group all, which also has the hosts that the play leaves out."""
    retired: Collection[str] = ()
    """Those that a waiver says are gone for good."""


@dataclass
class Node:
    state: NodeState | None = None
    """The latest that it has told, with the purpose that it has in this run."""
    unreadable: str | None = None
    """Why it has told none when it was last asked."""
    misses: int = 0
    """How often in a row."""
    holder: Claim | None = None
    first_look: FirstLook = field(default_factory=FirstLook)
    purpose: Purpose | None = None
    remembered: Purpose | None = None
    has_work: bool = False
    was_reopened: bool = False
    stalled: str | None = None
    refusal: str | None = None
    failure: str | None = None
    changes: list[tuple[ChangeKind, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def take_in(self, reply: Reply, step: Step | None) -> None:
        self.changes += reply.changes
        self.failure = reply.failure or self.failure
        self.stalled = self.stalled or reply.stalled
        if not reply.was_put_off:
            if step in (Step.ENLIST, Step.HARDEN):
                self.has_work = False
            if step == Step.GIVE_UP:
                self.was_reopened = True
            if reply.reason:
                self.notes.append(reply.reason)
        if reply.followup:
            return
        self.holder = reply.holder
        self.unreadable = None
        if reply.state is None:
            self.unreadable = reply.unreadable or "it gave no answer"
            self.misses += 1
            return
        self.misses = 0
        self.remembered = reply.state.purpose
        self.state = reply.state._replace(purpose=self.purpose or reply.state.purpose)


class Knowledge:
    def __init__(self, request: Request, inventory: Inventory, fresh_campaign: str) -> None:
        self.request = request
        self.campaign = fresh_campaign
        self.nodes = {host: Node() for host in inventory.hosts}
        """It loses the hosts that turn out to be no execute nodes."""
        self.dropped: set[str] = set()
        """Those that Ansible has taken out of the play."""
        self.fresh: set[str] = set()
        self._retired = set(inventory.retired)
        self.recorded = nodes_under_way(request.report_folder)
        self.lost = self.recorded.keys() - inventory.groups["all"] - self._retired
        self._groups = {name: set(hosts) for name, hosts in inventory.groups.items()}
        for host in self.lost:
            for group in self.recorded[host].groups:
                self._groups.setdefault(group, set()).add(host)
        self.bounds = self._bounds(set_bounds(request, (), self._groups))

    def _bounds(self, patterns: Mapping[str, str]) -> list[Bound]:
        by_default = {THE_POOL: str(self.request.options.max_closed)}
        return bounds_of({**by_default, **patterns}, self._groups, self.nodes.keys() | self.lost)

    @property
    def states(self) -> dict[str, NodeState]:
        return {host: node.state for host, node in self.nodes.items() if node.state and not node.unreadable}

    @property
    def unseen(self) -> list[str]:
        return [host for host, node in self.nodes.items() if node.unreadable]

    def last_phase(self, host: str) -> Phase:
        """Of a node that cannot be read. The record is written before each step, and so is never behind."""
        if host in self.recorded and host not in self._retired:
            return self.recorded[host].phase
        return Phase.NEW

    def take_in(self, replies: Mapping[str, Reply], steps: Mapping[str, Step]) -> None:
        for host, reply in replies.items():
            if reply.is_skipped and self.last_phase(host) in AT_REST:
                del self.nodes[host]
                continue
            if reply.is_skipped:
                reply.unreadable = "it is no longer an execute node"
            self.nodes[host].take_in(reply, steps.get(host))
        self.fresh = set(replies)

    def drop(self, host: str) -> None:
        """Only the site's tasks do not ignore that a host is unreachable."""
        node = self.nodes[host]
        node.state = NodeState(Phase.HALTED, closed_for=0, halted=_LOST_IN_TASKS)
        node.failure = node.stalled = _LOST_IN_TASKS
        self.dropped.add(host)

    def _remembered_bounds(self) -> Sequence[Sequence[str]]:
        unfinished = [state for state in self.states.values() if state.purpose and state.phase not in AT_REST]
        latest = max(unfinished, key=lambda state: state.campaign or "", default=None)
        if latest is None or latest.purpose is None:
            return ()
        return latest.purpose.bounds

    def _settle_node(self, node: Node, state: NodeState, wish: Purpose) -> None:
        look = node.first_look
        agreement = agree(state, wish._replace(variables=list(look.variables)), self.request)
        node.purpose = agreement.purpose
        node.state = state = state._replace(purpose=agreement.purpose)
        node.refusal = agreement.refusal
        if agreement.warning:
            node.notes.append(agreement.warning)
        node.has_work = look.would_change
        if state.phase in (*AT_REST, Phase.SOAKING) and "reconfig" in state.pending:
            node.has_work = True
        if state.phase in AT_REST and needs_closing(state):
            node.has_work = True
        if not look.has_seen_it:
            node.stalled = _NOT_LOOKED_AT
        elif look.has_failed:
            node.stalled = "its roles failed in check mode"

    def settle(self, first_looks: Mapping[str, FirstLook]) -> None:
        """After the first pass: what this run is for on each node, and within which bounds."""
        options = self.request.options
        patterns = set_bounds(self.request, self._remembered_bounds(), self._groups)
        self.bounds = self._bounds(patterns)
        # In lists, so that it equals the same purpose when a node tells it in JSON.
        bounds = [list(pair) for pair in patterns.items()]
        wish = Purpose(options.restart, options.reboot, options.name or None, list(self.request.roles), [], bounds)
        for host, node in self.nodes.items():
            node.first_look = first_looks[host]
            if node.state is None:
                node.stalled = _NOT_LOOKED_AT
            else:
                self._settle_node(node, node.state, wish)
        with_work = [host for host, node in self.nodes.items() if node.has_work]
        self.campaign = campaign_of(self.states, with_work, self.campaign)

    def view(self) -> View:
        nodes = self.nodes.items()
        return View(
            states=self.states,
            bounds=self.bounds,
            campaign=self.campaign,
            fresh=self.fresh | self.lost | self.dropped,
            absent={host: self.last_phase(host) for host in (*self.unseen, *self.lost)},
            awaited={host for host, node in nodes if 0 < node.misses < _MOST_MISSES and not node.stalled},
            with_work={host for host, node in nodes if node.has_work},
            stalled={host for host, node in nodes if node.stalled},
            refused={host for host, node in nodes if node.refusal},
            reopened={host for host, node in nodes if node.was_reopened},
            outdated={host for host, node in nodes if node.purpose != node.remembered},
        )

    def _entry(self, host: str, state: NodeState, step: Step | None) -> LastSeen:
        """As the node may be once the step has begun."""
        if step in (Step.CLOSE, Step.REJECT):
            state = state._replace(closed_for=0)
        if step == Step.ENLIST:
            state = state._replace(phase=Phase.ENLISTED)
        elif step == Step.HARDEN:
            state = state._replace(phase=Phase.HARDENING)
        groups = [bound.group for bound in self.bounds if bound.group != THE_POOL and host in bound.hosts]
        return LastSeen(stage_of(state), state.is_held_closed, state.phase, tuple(groups))

    def _updated(self, earlier: Mapping[str, LastSeen], steps: Mapping[str, Step]) -> dict[str, LastSeen]:
        nodes = dict(earlier)
        for host in self._retired:
            nodes.pop(host, None)
        for host in (self.fresh | steps.keys()) & self.nodes.keys():
            node = self.nodes[host]
            if node.state is None or node.unreadable:
                continue
            entry = self._entry(host, node.state, steps.get(host))
            if entry.phase == Phase.NEW:
                nodes.pop(host, None)
            elif entry.phase != Phase.DONE or host in nodes:
                nodes[host] = entry
        if all(entry.phase == Phase.DONE for entry in nodes.values()) and not self.lost:
            return {}
        return nodes

    def record(self, steps: Mapping[str, Step]) -> None:
        """Before the steps are taken. It is read anew, since a rollout over other nodes may share the folder."""
        if self._updated(self.recorded, steps) != self.recorded:
            folder = self.request.report_folder
            self.recorded = self._updated(nodes_under_way(folder), steps)
            write_record(folder, self.recorded)
