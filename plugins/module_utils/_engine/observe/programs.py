"""Finding HTCondor's own processes by what a job cannot forge: real uid 0, the node's PID namespace, the exe."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from ..model import Process, Program
from ..names import MASTER, STARTD, STARTER
from . import procfs

_KTHREADD = 2


def is_candidate(process: Process) -> bool:
    return process.uid == 0 and process.namespace_depth == 0 and not process.ended


def exe_name(pid: int) -> str | None:
    path = procfs.read_exe(pid)
    return path and os.path.basename(path)


def configuring(environ: Iterable[str]) -> dict[str, str]:
    pairs = (entry.partition("=") for entry in environ)
    return {
        name: value
        for name, _, value in pairs
        if name == "CONDOR_CONFIG" or (name.upper().startswith("_CONDOR_") and "_ANCESTOR_" not in name)
    }


def read_program(process: Process) -> Program | None:
    """The program, if this candidate is HTCondor's or a startd's child. It can block."""
    path = procfs.read_exe(process.pid)
    folder, exe = os.path.split(path) if path else ("", None)
    if not (exe or "").startswith("condor_") and exe_name(process.ppid) != STARTD:
        return None
    arguments: tuple[str, ...] | None = None
    environment: Mapping[str, str] = {}
    if exe in (STARTER, STARTD, MASTER):
        try:
            arguments = tuple(procfs.read_strings(process.pid, "cmdline")) or None
            environment = configuring(procfs.read_strings(process.pid, "environ"))
        except OSError:
            arguments = None
    cgroups = procfs.read_cgroups(process.pid)
    # Its uid and its parent must be those of the moment when the exe was read.
    now = procfs.read_process(process.pid)
    if now is None or now.identity != process.identity or not is_candidate(now):
        return None
    return Program(now, exe, cgroups, arguments, environment, folder)


def listing() -> dict[int, int]:
    """Each pid with the inode of its folder, which a reused pid does not keep."""
    with os.scandir("/proc") as entries:
        return {int(entry.name): entry.inode() for entry in entries if entry.name.isdigit()}


class Lookout:
    """Tells quickly, and without a read that could block, which root processes might be starters now."""

    def __init__(self, seen: Mapping[int, int], root_pids: Iterable[int]) -> None:
        self._seen = seen
        self._root_pids = set(root_pids)
        self._is_candidate: dict[tuple[int, int, str | None], bool] = {}
        """By pid, inode and exe. A process cannot become a starter without an exec."""

    def candidates(self) -> dict[tuple[int, int], str | None]:
        """The exe of each candidate, by pid and inode."""
        seen = listing()
        self._root_pids.intersection_update(seen)
        self._root_pids.update(pid for pid, _ in seen.items() - self._seen.items())
        self._seen = seen
        known = self._is_candidate
        present = [(pid, seen[pid], exe_name(pid)) for pid in self._root_pids]
        self._is_candidate = {key: known[key] if key in known else self._judge(key[0], key[2]) for key in present}
        return {(pid, inode): exe for (pid, inode, exe), is_one in self._is_candidate.items() if is_one}

    def _judge(self, pid: int, exe: str | None) -> bool:
        try:
            status = procfs.read_status(pid)
        except procfs.GONE:
            return False
        parent = int(procfs.status_field(status, b"\nPPid:\t") or 0)
        is_root = procfs.status_field(status, b"\nUid:\t").startswith(b"0\t")
        if not is_root or (exe is None and parent == _KTHREADD and exe_name(parent) is None):
            self._root_pids.discard(pid)
            return False
        return (exe or "").startswith("condor_") or exe_name(parent) == STARTD
