"""Whether the optional roles that are installed are also at work."""

from __future__ import annotations

import os
from collections.abc import Collection

from .. import names
from ..deadline import Deadline, is_installed
from ..errors import UnreadableError
from ..model import Fence, Guards, SignalAudit
from . import systemd
from .auditd import read_signal_audit
from .fence import pinned_folders, read_fence


def _fence(deadline: Deadline) -> Fence:
    folders = pinned_folders()
    if folders and not is_installed("bpftool"):
        raise UnreadableError("the signal fence cannot be read, since bpftool has been removed")
    fences = [read_fence(deadline, folder) for folder in folders]
    return max(fences, key=lambda fence: fence.attached, default=Fence(attached=False))


def _timer_state(deadline: Deadline) -> str | None:
    if not os.path.exists(f"/etc/systemd/system/{names.WATCH_TIMER}"):
        return None
    timer, service = systemd.show(deadline, ("ActiveState", "Result"), names.WATCH_TIMER, names.WATCH_SERVICE)
    return service["Result"] if timer["ActiveState"] == "active" else "stopped"


def read_guards(deadline: Deadline, roles: Collection[str]) -> Guards:
    audit = None
    if "signal_audit" in roles:
        audit = read_signal_audit(deadline) if is_installed("auditctl") else SignalAudit()
    return Guards(
        _fence(deadline) if "signal_fence" in roles else None,
        audit,
        _timer_state(deadline) if "watch" in roles else None,
    )
