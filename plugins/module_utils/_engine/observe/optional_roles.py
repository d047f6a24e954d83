"""Whether the optional roles that are installed are also at work."""

from __future__ import annotations

from collections.abc import Collection

from ..base import names
from ..base.errors import UnreadableError
from ..model.node import Fence, OptionalRoles
from ..model.unit_settings import UNIT_FOLDER
from ..system.bpftool import Bpftool
from ..system.clients import System
from ..system.files import Files
from ..system.systemd import Systemd


def _fence(bpftool: Bpftool, files: Files) -> Fence:
    folders = bpftool.folders()
    if folders and not files.program("bpftool"):
        raise UnreadableError("the signal fence cannot be read, since bpftool has been removed")
    fences = [bpftool.fence(folder) for folder in folders]
    for fence in fences:
        if fence.attached:
            return fence
    if fences:
        return fences[0]
    return Fence(attached=False)


def _with_watch(found: OptionalRoles, systemd: Systemd, files: Files) -> OptionalRoles:
    if not files.exists(f"{UNIT_FOLDER}/{names.WATCH_TIMER}"):
        return found
    units = (names.WATCH_TIMER, names.WATCH_SERVICE, names.GUARD_SERVICE)
    timer, service, guard = systemd.show(("ActiveState", "Result"), *units)
    if files.exists(f"{UNIT_FOLDER}/{names.GUARD_SERVICE}"):
        found = found._replace(guard_runs=guard["ActiveState"] == "active")
    if timer["ActiveState"] != "active":
        return found._replace(watch="stopped")
    return found._replace(watch=service["Result"])


def read_optional_roles(system: System, roles: Collection[str]) -> OptionalRoles:
    found = OptionalRoles()
    if "signal_fence" in roles:
        found = found._replace(fence=_fence(system.bpftool, system.files))
    if "signal_audit" in roles:
        found = found._replace(signal_audit=system.auditd.state())
    if "signal_recorder" in roles:
        (service,) = system.systemd.show(("ActiveState",), names.RECORDER_SERVICE)
        found = found._replace(recorder_runs=service["ActiveState"] == "active")
    if "watch" in roles:
        found = _with_watch(found, system.systemd, system.files)
    return found
