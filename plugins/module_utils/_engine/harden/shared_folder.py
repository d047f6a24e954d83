"""Whether other nodes may read a folder too. A setting in a shared config.d reaches their next job, unproven."""

from __future__ import annotations

import re
from posixpath import dirname

from ..base import names
from ..base.stored import HOME
from ..model.mounts import ON_THE_NODE, mount_of, parse_mounts
from ..system.files import Files
from .wants import Refusal

_OF_THE_SYSTEM = ("/", "/etc", "/opt", "/usr", "/usr/local")
_EXPORTS = "/var/lib/nfs/etab"
_REMEDY = (
    "Keep config.d on the node's own disk, and list the shared folder before it in LOCAL_CONFIG_DIR. "
    "Or set roost_render_only: true, and install the file for all nodes yourself."
)


def _why_shared(files: Files, folder: str) -> str | None:
    """A folder that is bound here can be bound into other containers too, whatever its kind."""
    mounts = parse_mounts(files.read("/proc/self/mountinfo") or "")
    mount = mount_of(mounts, files.real_path(folder))
    is_part_of_the_system = mount.point in _OF_THE_SYSTEM or mount == mount_of(mounts, files.real_path(dirname(HOME)))
    if mount.kind not in ON_THE_NODE or not (mount.is_whole or is_part_of_the_system):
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
