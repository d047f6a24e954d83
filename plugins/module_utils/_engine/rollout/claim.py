"""Which run of the playbook has a node. A run claims all its nodes first, so two cannot both count on the bound."""

from __future__ import annotations

import json
from typing import NamedTuple

from ..system import clock
from ..system.clients import System

CLAIM = "/run/roost-rollout.json"


class Claimant(NamedTuple):
    """One run of the playbook."""

    run: str
    user: str = ""
    machine: str = ""
    namespace: int = 0
    """Of its pids. Containers can share a machine's name."""
    pid: int = 0


class Claim(NamedTuple):
    claimant: Claimant
    age: float
    """Seconds since that run last asked the node."""
    is_released: bool


def read_claim(system: System) -> Claim | None:
    text = system.files.read(CLAIM)
    if text is None:
        return None
    data = json.loads(text)
    return Claim(Claimant(**data["claimant"]), max(0, clock.now() - data["renewed_at"]), data["is_released"])


def claim(system: System, claimant: Claimant, replaces: str | None, releases: bool) -> Claim | None:
    """Returns the claim of another run that stands in the way. Only the controller can tell that such a run has ended.

    A released claim stays on the node, so that the steps of a run that had the node before it are still refused.
    """
    with system.files.locked("rollout", system.deadline.seconds):
        earlier = read_claim(system)
        if earlier and not earlier.is_released and earlier.claimant.run not in (claimant.run, replaces):
            return earlier
        data = {"claimant": claimant._asdict(), "renewed_at": clock.now(), "is_released": releases}
        system.files.write(CLAIM, json.dumps(data) + "\n", 0o600)
    return None


def is_claimed_by(system: System, run: str) -> bool:
    found = read_claim(system)
    return found is not None and found.claimant.run == run and not found.is_released
