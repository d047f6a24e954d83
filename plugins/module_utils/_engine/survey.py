"""Observes a node and attributes its processes: the first step of the audit and of every repair."""

from __future__ import annotations

import time
from collections.abc import Collection
from dataclasses import replace

from . import names
from .attribute import Ownership, attribute
from .jobs import list_jobs
from .model import Details, Node
from .observe import procfs
from .observe.details import add_symptoms, read_evidence
from .observe.node import Observer
from .policy import Policy
from .rules.base import Scene

_SETTLE_ATTEMPTS = 8


def settle(observer: Observer, node: Node, proven: Collection[tuple[int, int]] = ()) -> tuple[Node, Ownership]:
    """Attribute. A starter cannot be recognised while it is being born or is exiting, so give a doubt a moment."""
    node = observer.with_busy_slots(node)
    ownership = attribute(node, observer.policy, proven)
    for attempt in range(_SETTLE_ATTEMPTS):
        if not ownership.doubts or observer.deadline.remaining < 1:
            break
        time.sleep(0.005 * 2**attempt)
        node = observer.with_busy_slots(node)
        if all(procfs.is_alive(process) for doubt in ownership.doubts for process in doubt.processes):
            node = replace(node, census=observer.taker.relist(node.census))
        else:
            node = observer.with_new_census(node)
        ownership = attribute(node, observer.policy, proven)
    return node, ownership


def survey(observer: Observer, node: Node, for_audit: bool = True) -> Scene:
    node, ownership = settle(observer, node)
    details = read_evidence(observer.deadline, node, ownership)
    if for_audit:
        details = add_symptoms(details, observer.deadline, node, ownership)
    return look_at(node, observer.policy, ownership, details)


def look_at(node: Node, policy: Policy, ownership: Ownership, details: Details) -> Scene:
    return Scene(node, policy, ownership, details, list_jobs(node, ownership, details))


def reason_to_skip(scene: Scene) -> str | None:
    node, ownership = scene.node, scene.ownership
    if not node.has_condor:
        return "HTCondor is not installed"
    if (
        node.config is None
        or ownership.starters
        or ownership.trees
        or node.busy_slots
        or ownership.running(names.STARTD)
    ):
        return None
    return None if node.config.get("DAEMON_LIST").lists("STARTD") else "HTCondor is not configured to run a startd"
