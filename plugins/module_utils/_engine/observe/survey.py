"""Observes a node and attributes its processes: the first step of the audit and of every repair."""

from __future__ import annotations

from collections.abc import Collection

from ..model.node import Node
from ..ownership.attribute import Ownership, attribute
from ..ownership.facts import Facts
from ..system import clock
from .details import add_symptoms, read_evidence
from .observer import Observer

_SETTLE_ATTEMPTS = 8


def settle(observer: Observer, node: Node, proven: Collection[tuple[int, int]] = ()) -> tuple[Node, Ownership]:
    """Attribute. A starter cannot be recognised while it is being born or is exiting, so give a doubt a moment."""
    ownership = attribute(node, observer.policy, proven)
    for attempt in range(_SETTLE_ATTEMPTS):
        if not ownership.doubts or observer.system.deadline.remaining < 1:
            break
        clock.sleep(0.005 * 2**attempt)
        node = observer.with_busy_slots(node)
        if all(observer.system.proc.is_alive(process) for doubt in ownership.doubts for process in doubt.processes):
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
