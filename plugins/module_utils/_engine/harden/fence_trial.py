"""Sends one real signal from inside a PID namespace to its process group, among processes made for that."""

from __future__ import annotations

import ctypes
import os
import signal
from typing import NamedTuple

from ..model import Account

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
    return Trial(os.waitpid(inner, 0)[1] == 0, signal.SIGUSR1 in signal.sigpending())
