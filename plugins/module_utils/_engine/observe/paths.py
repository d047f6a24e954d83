"""Finds the mount of a path as a process sees it, and stops before any mount that may hang."""

from __future__ import annotations

from collections.abc import Sequence
from posixpath import dirname, join

from ..model.mounts import Mount, cannot_hang, mount_of
from ..system.waits import Waits

_MOST_LINKS = 40


def resolve(waits: Waits, pid: int, mounts: Sequence[Mount], path: str) -> str:
    """Links are followed only while the path is on mounts that cannot hang. The rest stays as it is written."""
    own_mounts = waits.mounts("self")
    resolved = "/"
    names = path.split("/")
    links = 0
    is_safe = cannot_hang(mount_of(mounts, resolved), own_mounts)
    while names:
        name = names.pop(0)
        if name == "..":
            resolved = dirname(resolved)
        elif name not in ("", "."):
            resolved = join(resolved, name)
            is_safe = is_safe and cannot_hang(mount_of(mounts, resolved), own_mounts)
            target = waits.link(pid, f"root{resolved}") if is_safe and links < _MOST_LINKS else None
            if target:
                links += 1
                names = target.split("/") + names
                resolved = "/" if target.startswith("/") else dirname(resolved)
    return resolved
