"""Kills processes that fork and exit faster than a census can follow."""

from __future__ import annotations

import os
import signal
import time

from .. import names
from ..attribute import Ownership
from ..observe import cgroupfs, procfs
from ..observe.files import read_bytes
from ..trees import Tree
from .pin import Pin

_BURST_SECONDS = 0.25


def _children(pid: int) -> set[int]:
    return set(map(int, read_bytes(f"/proc/{pid}/task/{pid}/children").split()))


def chase(tree: Tree, ownership: Ownership, known_pids: set[int]) -> None:
    """Kill whatever turns up in a tree that no starter claims, for as long as no starter can have been born.

    Only a daemon starts a starter or a startd, and reading the daemons' children takes microseconds.
    """
    daemons = [
        daemon.process.pid for exe in (names.MASTER, names.STARTD, names.SCHEDD) for daemon in ownership.running(exe)
    ]
    cgroup = next((cgroup for cgroup in tree.cgroups if cgroup.pids), tree.main)
    top = cgroupfs.open_folder(cgroupfs.folder_of(cgroup.hierarchy, cgroup.path))
    if top is None:
        return
    until = time.monotonic() + _BURST_SECONDS
    try:
        while time.monotonic() < until:
            pids = cgroupfs.read_subtree(top)[0]
            if not pids:
                return
            for process in filter(None, map(procfs.read_process, reversed(pids[-8:]))):
                pin = None if process.kill_pending else Pin.take(process)
                if pin is None:
                    continue
                try:
                    inside = names.is_within(procfs.read_cgroups(process.pid).get(cgroup.hierarchy, ""), cgroup.path)
                    if time.monotonic() > until or any(_children(daemon) - known_pids for daemon in daemons):
                        return
                    if inside:
                        pin.send(signal.SIGKILL)
                finally:
                    pin.close()
    except procfs.GONE:  # A daemon has ended, or this kernel does not list children.
        return
    finally:
        os.close(top)
