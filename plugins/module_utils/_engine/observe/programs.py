"""Finding HTCondor's own processes by what a job cannot forge: real uid 0, the node's PID namespace, the exe."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Mapping

from ..base.names import MASTER, STARTD, STARTER
from ..model.node import Process, Program
from ..system.proc import Proc

_KTHREADD = 2
_CONFIGURES = re.compile(r"CONDOR_CONFIG|(?!.*_ANCESTOR_)(?i:_CONDOR_).*")


def is_candidate(process: Process) -> bool:
    return process.uid == 0 and process.namespace_depth == 0 and not process.ended


def condor_variables(environ: Iterable[str]) -> dict[str, str]:
    """Of NAME=value entries, those that configure HTCondor."""
    variables = {}
    for entry in environ:
        name, _, value = entry.partition("=")
        if _CONFIGURES.fullmatch(name):
            variables[name] = value
    return variables


def _is_condors(exe: str | None) -> bool:
    return exe is not None and exe.startswith("condor_")


def read_program(proc: Proc, process: Process) -> Program | None:
    """The program, if this candidate is HTCondor's or a startd's child. It can block."""
    path = proc.exe(process.pid)
    folder = ""
    exe = None
    if path:
        folder, exe = posixpath.split(path)
    is_startds_child = proc.exe_name(process.ppid) == STARTD
    if not _is_condors(exe) and not is_startds_child:
        return None
    arguments: tuple[str, ...] | None = None
    environment: Mapping[str, str] = {}
    if exe in (STARTER, STARTD, MASTER) or is_startds_child:
        try:
            arguments = tuple(proc.strings(process.pid, "cmdline")) or None
            environment = condor_variables(proc.strings(process.pid, "environ"))
        except OSError:
            arguments = None
    cgroups = proc.cgroups(process.pid)
    # Its uid and its parent must be those of the moment when the exe was read.
    now = proc.process(process.pid)
    if now is None or now.identity != process.identity or not is_candidate(now):
        return None
    return Program(now, exe, cgroups, arguments, environment, folder)


class StarterScan:
    """Tells quickly, and without a read that could block, which root processes might be starters now."""

    def __init__(self, proc: Proc, seen: Mapping[int, int], root_pids: Iterable[int]) -> None:
        self._proc = proc
        self._seen = seen
        self._root_pids = set(root_pids)
        self._is_candidate: dict[tuple[int, int, str | None], bool] = {}
        """By pid, inode and exe. A process cannot become a starter without an exec."""

    def candidates(self) -> dict[tuple[int, int], str | None]:
        """The exe of each candidate, by pid and inode."""
        seen = self._proc.listing()
        self._root_pids.intersection_update(seen)
        self._root_pids.update(pid for pid, _ in seen.items() - self._seen.items())
        self._seen = seen
        judged_before = self._is_candidate
        self._is_candidate = {}
        candidates = {}
        for pid in list(self._root_pids):
            exe = self._proc.exe_name(pid)
            key = (pid, seen[pid], exe)
            if key in judged_before:
                self._is_candidate[key] = judged_before[key]
            else:
                self._is_candidate[key] = self._judge(pid, exe)
            if self._is_candidate[key]:
                candidates[pid, seen[pid]] = exe
        return candidates

    def _judge(self, pid: int, exe: str | None) -> bool:
        parent = self._proc.parent_if_roots(pid)
        is_kernel_thread = exe is None and parent == _KTHREADD and self._proc.exe_name(parent) is None
        if parent is None or is_kernel_thread:
            self._root_pids.discard(pid)
            return False
        return _is_condors(exe) or self._proc.exe_name(parent) == STARTD
