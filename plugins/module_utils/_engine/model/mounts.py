"""A table of mounts, as /proc/PID/mountinfo has it. To read that touches none of them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..base import names

ON_THE_NODE = ("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "overlay", "tmpfs", "devtmpfs", "rootfs")
_SERVED = ("fuse", "nfs", "autofs", "cifs", "smb", "ceph", "lustre", "gpfs", "beegfs", "afs")


class Mount(NamedTuple):
    id: int
    device: str
    """As MAJOR:MINOR. It is the same in every mount namespace."""
    point: str
    kind: str
    is_whole: bool = False
    """A whole file system, and not a folder that is bound here from elsewhere."""

    @property
    def family(self) -> str | None:
        """Of a file system that a server or a daemon has to answer for."""
        for family in _SERVED:
            if self.kind.startswith(family) and self.kind not in ("fusectl", "nfsd"):
                return family
        return None


def _unescaped(path: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), path)


def parse_mounts(text: str) -> list[Mount]:
    mounts = []
    for line in text.split("\n"):
        fields, separator, described = line.partition(" - ")
        if separator:
            number, _, device, root, point = fields.split(" ")[:5]
            mounts.append(Mount(int(number), device, _unescaped(point), described.partition(" ")[0], root == "/"))
    return mounts


def mount_of(mounts: Sequence[Mount], path: str) -> Mount:
    """The path has no links. Of two mounts on one point, the later hides the earlier."""
    found = Mount(0, "", "", "unknown")
    for mount in mounts:
        if names.is_within(path, mount.point) and len(mount.point) >= len(found.point):
            found = mount
    return found


def cannot_hang(mount: Mount, own_mounts: Sequence[Mount]) -> bool:
    """An overlay can lie on FUSE or NFS, as a job's container does. Only the node's own root is trusted."""
    if mount.kind == "overlay":
        return mount.device == mount_of(own_mounts, "/").device
    return mount.kind in ON_THE_NODE
