"""The client for the cgroup hierarchies."""

from __future__ import annotations

import contextlib
import errno
import os
from collections.abc import Callable, Iterator
from typing import Literal, TypeVar

from ..base import names
from ..base.errors import UnreadableError
from ..base.text import decode
from ..model.node import UNIFIED, Cgroup, Layout
from .files import read_bytes

Result = TypeVar("Result")

MOUNT = "/sys/fs/cgroup"
V1_JOB_HIERARCHIES = ("memory", "cpu", "freezer", "devices")
_FILES = {
    UNIFIED: (
        *("cgroup.controllers", "cgroup.subtree_control", "cgroup.type", "cgroup.freeze", "cgroup.stat"),
        *("memory.max", "memory.current", "memory.events", "pids.max", "pids.events"),
    ),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "memory.oom_control"),
    "freezer": ("freezer.state",),
    "pids": ("pids.max", "pids.events"),
}
_DEEPEST_LISTED = 32
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
# A cgroup can vanish at any moment, and a threaded one leaves the listing of processes to its parent.
# Where a controller is off, a job can give a sub-cgroup the name of one of its files.
_NOTHING_THERE = (errno.ENOENT, errno.ENODEV, errno.EOPNOTSUPP, errno.EISDIR)


def _folder_of(hierarchy: str, path: str) -> str:
    return os.path.join(MOUNT, hierarchy, path.lstrip("/"))


def _parse_mounts(mountinfo: str) -> dict[str, tuple[str, set[str]]]:
    """For each mount at or below /sys/fs/cgroup, its kind of file system and its options."""
    mounts = {}
    for line in mountinfo.split("\n"):
        before, _, after = line.partition(" - ")
        of_mount = before.split(" ")
        of_file_system = after.split(" ")
        if len(of_mount) > 5 and len(of_file_system) > 2 and names.is_within(of_mount[4], MOUNT):
            options = of_mount[5].split(",") + of_file_system[2].split(",")
            mounts[of_mount[4]] = (of_file_system[0], set(options))
    return mounts


def parse_layout(mountinfo: str) -> Layout:
    mounts = _parse_mounts(mountinfo)
    kind, options = mounts.get(MOUNT, ("", set()))
    if kind == "cgroup2":
        return Layout("v2", (UNIFIED,), UNIFIED, read_only="ro" in options)
    if not any(kind == "cgroup" for kind, _ in mounts.values()):
        raise UnreadableError(f"no cgroup file system is mounted at {MOUNT}")
    mode: Literal["v1", "hybrid"] = "v1"
    mounted: set[str] = set()
    read_only = False
    for kind, options in mounts.values():
        if kind == "cgroup2":
            mode = "hybrid"
        elif kind == "cgroup" and not options.isdisjoint(V1_JOB_HIERARCHIES):
            mounted |= options
            if "ro" in options:
                read_only = True
    return Layout(mode, tuple(name for name in V1_JOB_HIERARCHIES if name in mounted), "systemd", read_only)


def _unless_gone(act: Callable[..., Result], *arguments: object, **options: object) -> Result | None:
    try:
        return act(*arguments, **options)
    except OSError as error:
        if error.errno in _NOTHING_THERE:
            return None
        raise


def _read_pids(folder: int) -> list[int]:
    content = _unless_gone(read_bytes, "cgroup.procs", folder=folder) or b""
    return [int(pid) for pid in content.split()]


def _children(folder: int) -> list[str]:
    if os.fstat(folder).st_nlink <= 2:  # Each folder in it would add a link.
        return []
    with os.scandir(folder) as entries:
        return [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]


def _open_folder(name: str, parent: int | None = None) -> int | None:
    return _unless_gone(os.open, name, _FOLDER, dir_fd=parent)


def _descend(top: int) -> Iterator[tuple[int, str | None]]:
    """Walk a subtree of any depth with one open folder, since a job can nest beyond any limit on paths or files.

    Yields (folder, None) on entering a cgroup, and (its parent, its name) on leaving one below the top.
    """
    current = os.dup(top)
    try:
        yield current, None
        trail = [("", _children(current))]
        while trail:
            name, waiting = trail[-1]
            if waiting:
                child_name = waiting.pop()
                child = _open_folder(child_name, current)
                if child is not None:
                    os.close(current)
                    current = child
                    yield current, None
                    trail.append((child_name, _children(current)))
                continue
            trail.pop()
            if trail:
                parent = os.open("..", _FOLDER, dir_fd=current)
                os.close(current)
                current = parent
                yield current, name
    finally:
        os.close(current)


def _read_subtree(top: int) -> tuple[list[int], int]:
    """The pids in and below a cgroup, and the number of cgroups below it."""
    pids: list[int] = []
    descendants = 0
    for folder, name_of_left in _descend(top):
        if name_of_left is None:
            pids += _read_pids(folder)
        else:
            descendants += 1
    return pids, descendants


def _is_marked_by_systemd(folder: int) -> bool:
    try:
        # Not the user.* twin, which the owner of a cgroup can set.
        return bool(os.getxattr(folder, "trusted.invocation_id"))
    except OSError:
        return False


def _read_files(hierarchy: str, name: str, folder: int) -> dict[str, str]:
    files = _FILES.get(hierarchy, ())
    key = names.job_key(name)
    if key and name.endswith(".slice"):
        files += (f"{key}.scope/cgroup.subtree_control", f"{key}.scope/cgroup.type")
    contents = {}
    for file in files:
        content = _unless_gone(read_bytes, file, folder=folder)
        if content is not None:
            contents[file] = decode(content).strip()
    return contents


def _stands_for_subtree(path: str, owner: int) -> bool:
    """The walk lists nothing below a cgroup that a job or a user controls, or that is very deep."""
    if path == "/":
        return False
    return owner != 0 or names.job_key(os.path.basename(path)) is not None or path.count("/") > _DEEPEST_LISTED


def _walk(hierarchy: str, path: str, folder: int) -> Iterator[Cgroup]:
    name = path.rpartition("/")[2]
    info = os.fstat(folder)
    stands_for_subtree = _stands_for_subtree(path, info.st_uid)
    if stands_for_subtree:
        pids, descendants = _read_subtree(folder)
    else:
        pids = _read_pids(folder)
        descendants = 0
    yield Cgroup(
        hierarchy,
        path,
        owner=info.st_uid,
        inode=info.st_ino,
        modified=info.st_ctime,
        by_systemd=_is_marked_by_systemd(folder),
        pids=tuple(pids),
        descendants=descendants,
        files=_read_files(hierarchy, name, folder),
    )
    if stands_for_subtree:
        return
    for child_name in sorted(_children(folder)):
        child = _open_folder(child_name, folder)
        if child is not None:
            try:
                yield from _walk(hierarchy, f"{path.rstrip('/')}/{child_name}", child)
            finally:
                os.close(child)


@contextlib.contextmanager
def _opened(cgroup: Cgroup) -> Iterator[int | None]:
    """None if it is gone, or has been made anew."""
    top = _open_folder(_folder_of(cgroup.hierarchy, cgroup.path))
    try:
        if top is not None and os.fstat(top).st_ino == cgroup.inode:
            yield top
        else:
            yield None
    finally:
        if top is not None:
            os.close(top)


class Cgroups:
    def layout(self) -> Layout:
        return parse_layout(decode(read_bytes("/proc/self/mountinfo")))

    def walk(self, layout: Layout) -> list[Cgroup]:
        cgroups: list[Cgroup] = []
        hierarchies = layout.job_hierarchies
        if not layout.unified:
            hierarchies += (layout.unit_hierarchy, "pids")
        for hierarchy in hierarchies:
            root = _open_folder(os.path.realpath(_folder_of(hierarchy, "/")))
            if root is None:
                if hierarchy in layout.job_hierarchies:
                    raise UnreadableError(f"the {hierarchy} hierarchy is mounted, but not at {MOUNT}/{hierarchy}")
                continue
            try:
                cgroups += _walk(hierarchy, "/", root)
            finally:
                os.close(root)
        return cgroups

    def exists(self, cgroup: Cgroup) -> bool:
        return os.path.isdir(_folder_of(cgroup.hierarchy, cgroup.path))

    def pids_within(self, cgroup: Cgroup) -> list[int]:
        with _opened(cgroup) as top:
            if top is None:
                return []
            pids, _ = _read_subtree(top)
            return pids

    def write(self, hierarchy: str, path: str, file: str, text: str) -> None:
        with open(os.open(os.path.join(_folder_of(hierarchy, path), file), os.O_WRONLY), "wb", buffering=0) as opened:
            opened.write(text.encode())

    def remove(self, cgroup: Cgroup, may_remove: Callable[[str], bool]) -> bool:
        """With all that is below it. Says whether it is gone by our doing."""
        with contextlib.suppress(FileNotFoundError):
            if self.remove_below(cgroup, may_remove) and may_remove(cgroup.name):
                os.rmdir(_folder_of(cgroup.hierarchy, cgroup.path))
                return True
        return False

    def remove_below(self, cgroup: Cgroup, may_remove: Callable[[str], bool]) -> bool:
        """Deepest first, asking with the name before each rmdir. Says whether it got through."""
        with _opened(cgroup) as top, contextlib.suppress(FileNotFoundError):
            if top is None:
                return False
            for parent, name in _descend(top):
                if name is not None:
                    if not may_remove(name):
                        return False
                    os.rmdir(name, dir_fd=parent)
            return True
        return False
