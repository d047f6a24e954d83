"""Observes a node and attributes its processes: the first step of the audit and of every repair."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ..model.node import Node
from ..ownership.attribute import Ownership, attribute
from ..ownership.doubts import Doubt
from ..ownership.facts import Facts
from ..ownership.family import Identity
from ..system import clock
from ..system.proc import Proc
from .details import add_symptoms, read_evidence
from .observer import Observer

_SETTLE_ATTEMPTS = 8


def _are_about_living_processes(doubts: Sequence[Doubt], proc: Proc) -> bool:
    """A doubt about a process that has ended since needs a new census, and not just a new list of programs."""
    for doubt in doubts:
        for process in doubt.processes:
            if not proc.is_alive(process):
                return False
    return True


def settle(observer: Observer, node: Node, proven: Collection[Identity] = ()) -> tuple[Node, Ownership]:
    """Attribute. A starter cannot be recognised while it is being born or is exiting, so give a doubt a moment."""
    ownership = attribute(node, observer.policy, proven)
    for attempt in range(_SETTLE_ATTEMPTS):
        if not ownership.doubts or observer.system.deadline.remaining < 1:
            break
        clock.sleep(0.005 * 2**attempt)
        node = observer.with_busy_slots(node)
        if _are_about_living_processes(ownership.doubts, observer.system.proc):
            node = node._replace(census=observer.taker.relist(node.census))
        else:
            node = observer.with_new_census(node)
        ownership = attribute(node, observer.policy, proven)
    return node, ownership


def survey(observer: Observer, node: Node, for_audit: bool = True) -> Facts:
    node, ownership = settle(observer, node)
    details = read_evidence(observer.system, node, ownership)
    if for_audit:
        details = add_symptoms(details, observer.system, node, ownership)
    return Facts.of(node, observer.policy, ownership, details)
