"""Finds the threads that wait for a FUSE or NFS mount, in any state, and names the mount without touching it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from posixpath import join
from typing import NamedTuple

from ..base.text import listed
from ..model.mounts import Mount, mount_of
from ..model.node import HUNG_SECONDS, HungMount
from ..system import clock
from ..system.clients import System
from ..system.waits import Waits
from .paths import resolve

_PLACES = {
    "fuse": ("request_wait_answer", "fuse_", "__fuse_"),
    "nfs": ("rpc_wait_", "nfs_", "nfs4_", "__nfs_"),
    "autofs": ("autofs_wait", "autofs4_wait"),
}
# A FUSE daemon waits for work there, and a process for a lock that somebody else has.
_NOT_FOR_AN_ANSWER = ("fuse_dev_", "fuse_uring_", "nfs4_retry_setlk")
# To know the commonest places of sleep only saves a second read.
_ASLEEP = ("0", "futex_", "do_wait", "hrtimer_", "do_select", "do_sys_poll", "ep_poll", "pipe_read", "anon_pipe_read")
_WORKING_FOLDER = -100 & 0xFFFFFFFF
"""AT_FDCWD, as an argument."""
_LOWEST_ADDRESS = 1 << 20
_MOST_NAMED = 1000
_MOST_DESCRIPTORS = 200


class Wait(NamedTuple):
    """It stays equal for as long as the thread does not run."""

    pid: int
    thread: int
    switches: int
    family: str | None
    """Of the mount, where the place of the wait tells it."""


def _family_at(place: str) -> str | None:
    for family, beginnings in _PLACES.items():
        if place.startswith(beginnings) and not place.startswith(_NOT_FOR_AN_ANSWER):
            return family
    return None


def _wait_of(waits: Waits, pid: int, thread: int) -> Wait | None:
    place = waits.place(thread)
    if place.startswith(_ASLEEP):
        return None
    seen = waits.state_and_switches(thread)
    family = _family_at(place)
    if seen is None or not (family or seen[0] == "D"):
        return None
    return Wait(pid, thread, seen[1], family)


def waiting_threads(waits: Waits, pids: Sequence[int]) -> list[Wait]:
    """It can block."""
    found = []
    for pid in pids:
        for thread in waits.threads(pid):
            wait = _wait_of(waits, pid, thread)
            if wait:
                found.append(wait)
    return found


def _lasting(waits: Waits, found: Sequence[Wait], seconds: float) -> list[Wait]:
    """Any read waits for a moment, so only a thread that does not run at all counts."""
    until = clock.monotonic() + seconds
    lasting = list(found)
    while lasting and clock.monotonic() < until:
        clock.sleep(0.1)
        lasting = [wait for wait in lasting if _wait_of(waits, wait.pid, wait.thread) == wait]
    return lasting


def _with_id(mounts: Sequence[Mount], number: int | None) -> list[Mount]:
    return [mount for mount in mounts if mount.id == number]


def _in_its_call(waits: Waits, thread: int, mounts: Sequence[Mount]) -> Iterator[Mount]:
    """A call about a file begins with a descriptor, with a path, or with a folder's descriptor and a path."""
    arguments = waits.arguments(thread)
    if not arguments:
        return
    first = arguments[0]
    folder, address = "cwd", first
    if first < _LOWEST_ADDRESS:
        yield from _with_id(mounts, waits.mount_id(thread, first))
        folder, address = f"fd/{first}", arguments[1]
    elif first & 0xFFFFFFFF == _WORKING_FOLDER:
        address = arguments[1]
    path = waits.text_at(thread, address)
    if path:
        whole_path = join(waits.link(thread, folder) or "/", path)
        yield mount_of(mounts, resolve(waits, thread, mounts, whole_path))


def _in_use(waits: Waits, thread: int, mounts: Sequence[Mount]) -> list[Mount]:
    used = [mount_of(mounts, waits.link(thread, name) or "/") for name in ("exe", "cwd")]
    for descriptor in waits.descriptors(thread)[:_MOST_DESCRIPTORS]:
        used += _with_id(mounts, waits.mount_id(thread, descriptor))
    return used


def _has_open_requests(system: System, mount: Mount) -> bool:
    waiting = system.files.read(f"/sys/fs/fuse/connections/{mount.device.partition(':')[2]}/waiting")
    return waiting is None or waiting.strip() != "0"


def _devices_behind(system: System, wait: Wait, mounts: Sequence[Mount], own_mounts: Sequence[Mount]) -> set[str]:
    """Several, if it cannot be told which. None, if nothing ties the wait to such a mount."""
    for mount in _in_its_call(system.waits, wait.thread, mounts):
        if mount.family and wait.family in (None, mount.family):
            return {mount.device}
    if wait.family is None:
        return set()
    possible = set()
    for mount in (*mounts, *own_mounts):  # A container's root can lie on a mount that it does not see.
        if mount.family == wait.family and _has_open_requests(system, mount):
            possible.add(mount.device)
    used = {mount.device for mount in _in_use(system.waits, wait.thread, mounts)}
    return possible & used or possible


def _described(mounts: Sequence[Mount], pids: Sequence[int]) -> HungMount:
    if len(mounts) > 1:
        return HungMount(f"one of {listed(mount.point for mount in mounts)}", mounts[0].family or "", None, pids)
    return HungMount(mounts[0].point, mounts[0].family or "", mounts[0].device, pids)


def name_mounts(system: System, lasting: Sequence[Wait]) -> tuple[HungMount, ...]:
    """By the node's own name for a mount, where it has one. It can block."""
    own_mounts = system.waits.mounts("self")
    by_device: dict[str, Mount] = {}
    pids: dict[tuple[str, ...], set[int]] = {}
    for wait in lasting[:_MOST_NAMED]:
        mounts = system.waits.mounts(wait.thread)
        for mount in (*own_mounts, *mounts):
            by_device.setdefault(mount.device, mount)
        devices = _devices_behind(system, wait, mounts, own_mounts)
        if devices:
            pids.setdefault(tuple(sorted(devices)), set()).add(wait.pid)
    return tuple(_described([by_device[one] for one in devices], sorted(pids[devices])) for devices in sorted(pids))


def read_hung_mounts(system: System, pids: Sequence[int]) -> tuple[HungMount, ...]:
    seconds = min(HUNG_SECONDS, system.deadline.remaining / 4)

    def read() -> tuple[HungMount, ...]:
        return name_mounts(system, _lasting(system.waits, waiting_threads(system.waits, pids), seconds))

    if not pids:
        return ()
    return system.deadline.call("what processes wait for", read, share=0.5)
