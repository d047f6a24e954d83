"""Whether other nodes may read a folder too. A setting in a shared config.d reaches their next job, unproven."""

from __future__ import annotations

import re
from posixpath import dirname
from typing import NamedTuple

from ..base import names
from ..base.stored import HOME
from ..system.files import Files
from .wants import Refusal

_ON_THE_NODE = ("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "overlay", "tmpfs", "rootfs")
_OF_THE_SYSTEM = ("/", "/etc", "/opt", "/usr", "/usr/local")
_EXPORTS = "/var/lib/nfs/etab"
_REMEDY = (
    "Keep config.d on the node's own disk, and list the shared folder before it in LOCAL_CONFIG_DIR. "
    "Or set roost_render_only: true, and install the file for all nodes yourself."
)


class _Mount(NamedTuple):
    point: str
    kind: str
    is_whole: bool = False
    """A whole file system, and not a folder that is bound here from elsewhere."""


def _mount_of(files: Files, path: str) -> _Mount:
    real = files.real_path(path)
    found = _Mount("", "unknown")
    for line in (files.read("/proc/self/mountinfo") or "").splitlines():
        fields, _, described = line.partition(" - ")
        root, escaped_point = fields.split(" ")[3:5]
        point = escaped_point.replace("\\040", " ")
        if names.is_within(real, point) and len(point) >= len(found.point):
            found = _Mount(point, described.partition(" ")[0], is_whole=root == "/")
    return found


def _why_shared(files: Files, folder: str) -> str | None:
    """A folder that is bound here can be bound into other containers too, whatever its kind."""
    mount = _mount_of(files, folder)
    is_part_of_the_system = mount.point in _OF_THE_SYSTEM or mount == _mount_of(files, dirname(HOME))
    if mount.kind not in _ON_THE_NODE or not (mount.is_whole or is_part_of_the_system):
        return f"is on the {mount.kind} mount {mount.point}"
    for export in re.findall(r"^/\S*", files.read(_EXPORTS) or "", re.MULTILINE):
        if names.is_within(files.real_path(folder), export):
            return f"is in the NFS export {export}"
    return None


def is_own_folder(files: Files, folder: str) -> bool:
    return _why_shared(files, folder) is None


def refusal_if_shared(files: Files, folder: str, file_name: str) -> Refusal | None:
    why = _why_shared(files, folder)
    if why is None:
        return None
    return Refusal(f"{file_name} was not written: {folder} {why}, so it could reach other nodes too", _REMEDY)
