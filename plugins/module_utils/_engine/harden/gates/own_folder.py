"""Whether a folder is this node's alone. A setting in a shared config.d reaches the next job of every node."""

from __future__ import annotations

from posixpath import dirname
from typing import NamedTuple

from ...base import names
from ...base.errors import RefusedError
from ...base.stored import HOME
from ...system.clients import System
from ..run import RoleRun

_ON_THE_NODE = ("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "overlay", "tmpfs", "rootfs")
_OF_THE_SYSTEM = ("/", "/etc", "/opt", "/usr", "/usr/local")
_REMEDY = (
    "Keep config.d on the node's own disk, and list the shared folder before it in LOCAL_CONFIG_DIR. "
    "Or set roost_render_only: true and install the file for all nodes yourself."
)


class _Mount(NamedTuple):
    point: str
    kind: str


def _mount_of(system: System, path: str) -> _Mount:
    real = system.deadline.call(path, lambda: system.files.real_path(path))
    found = _Mount("", "unknown")
    for line in (system.read_file("/proc/self/mountinfo") or "").splitlines():
        fields, _, described = line.partition(" - ")
        point = fields.split(" ")[4].replace("\\040", " ")
        if names.is_within(real, point) and len(point) >= len(found.point):
            found = _Mount(point, described.partition(" ")[0])
    return found


def is_own_folder(system: System, folder: str) -> bool:
    """A mount of its own can be bound into several containers, whatever its kind."""
    mount = _mount_of(system, folder)
    is_part_of_the_system = mount.point in _OF_THE_SYSTEM or mount == _mount_of(system, dirname(HOME))
    return mount.kind in _ON_THE_NODE and is_part_of_the_system


def check_own_folder(run: RoleRun, folder: str) -> None:
    if not is_own_folder(run.system, folder):
        mount = _mount_of(run.system, folder)
        cause = f"{folder} is on the {mount.kind} mount {mount.point}, so a file there may reach other nodes too"
        raise RefusedError(cause, _REMEDY)
