"""Real signals among processes that are made for the purpose, to prove the fence, the recorder and the audit rules."""

from __future__ import annotations

import ctypes
import os
import signal
import time
from typing import NamedTuple

from ..model.node import Account

_PROOF_SECONDS = 15
_CLONE_NEWPID = 0x20000000


class Trial(NamedTuple):
    arrived_inside: bool
    arrived_outside: bool


def try_signal(account: Account) -> Trial:
    """Call it in a helper that leads a session of its own, and that can give up root."""
    if os.getpgrp() != os.getpid():
        raise OSError("the trial has no process group of its own")
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWPID) != 0:
        raise OSError(f"no PID namespace can be made: {os.strerror(ctypes.get_errno())}")
    os.setresuid(account.uid, account.uid, account.uid)
    inner = os.fork()
    if inner == 0:
        try:
            os.kill(0, signal.SIGUSR1)
        finally:
            os._exit(0 if signal.SIGUSR1 in signal.sigpending() else 1)
    _, status = os.waitpid(inner, 0)
    return Trial(arrived_inside=status == 0, arrived_outside=signal.SIGUSR1 in signal.sigpending())


def kill_a_child() -> tuple[int, int]:
    """Returns the pids of the sender and of the victim, which has ended."""
    child = os.fork()
    if child == 0:
        time.sleep(_PROOF_SECONDS)
        os._exit(0)
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    return os.getpid(), child


def kill_is_recorded(path: str) -> bool:
    """Kill a child, and wait for its record. The log may be rotated meanwhile."""
    before = os.stat(path)
    _, child = kill_a_child()
    until = time.monotonic() + _PROOF_SECONDS
    while time.monotonic() < until:
        with open(path, "rb") as log:
            if os.fstat(log.fileno()).st_ino == before.st_ino:
                log.seek(before.st_size)
            if any(b"type=OBJ_PID" in line and f" opid={child} ".encode() in line for line in log):
                return True
        time.sleep(0.1)
    return False
