"""Who runs a rollout, and whether a run that still has a node has ended."""

from __future__ import annotations

import getpass
import os
import socket
from datetime import datetime, timezone
from pathlib import Path

from ...module_utils._engine.base.text import duration
from ...module_utils._engine.rollout.claim import Claim, Claimant

_LAPSES_AFTER = 1800
"""Seconds. A run asks the nodes that it waits for at least every 10 minutes."""
_LAPSES_BESIDE_US = 86400
"""The site's tasks can take long, but a pid can also have been reused."""


def _pid_namespace() -> int:
    try:
        return Path("/proc/self/ns/pid").stat().st_ino
    except OSError:  # It is not Linux.
        return 0


def user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's account need not have a name.
        return str(os.getuid())


def new_claimant(pid: int) -> Claimant:
    began = f"{datetime.now(timezone.utc):%Y%m%dT%H%M%S.%fZ}"
    return Claimant(f"{began}-{pid}", user(), socket.gethostname(), _pid_namespace(), pid)


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)  # No signal is sent.
    except ProcessLookupError:
        return False
    except PermissionError:  # It is another user's.
        return True
    return True


def _is_beside(other: Claimant, ours: Claimant) -> bool:
    return other.machine == ours.machine and other.namespace == ours.namespace and other.pid > 0


def has_ended(claim: Claim, ours: Claimant) -> bool:
    """If this is wrong, the node refuses the other run's further steps, and that run stops."""
    other = claim.claimant
    if not _is_beside(other, ours):
        return claim.age > _LAPSES_AFTER
    if other.pid == ours.pid:  # An earlier play of this playbook.
        return True
    return not _is_running(other.pid) or claim.age > _LAPSES_BESIDE_US


def who(claimant: Claimant) -> str:
    return f"{claimant.user} on {claimant.machine} (process {claimant.pid})"


def when_it_lapses(claim: Claim, ours: Claimant) -> str:
    if _is_beside(claim.claimant, ours):
        return "Wait for it, or stop it"
    return f"Wait for it. If it was killed, its claim lapses in {duration(_LAPSES_AFTER - claim.age)}"
