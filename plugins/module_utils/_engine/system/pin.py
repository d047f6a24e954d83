"""A hold on one process, so that a signal cannot reach another that has been given its pid."""

from __future__ import annotations

import contextlib
import errno
import os
import resource
import signal
from collections.abc import Callable, Sequence

from ..model.node import Process

_MOST_FILES = 1 << 16
_SPARE_FILES = 100


def most_pins() -> int:
    """How many can be held at once. It raises our limit on open files for that."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MOST_FILES
    if hard != resource.RLIM_INFINITY:
        wanted = min(hard, _MOST_FILES)
    resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return max(1, wanted - _SPARE_FILES)


def open_pidfd(pid: int) -> int | None:
    """None where the kernel, a seccomp filter or this Python has no pidfd."""
    try:
        return os.pidfd_open(pid)
    except AttributeError:
        return None
    except OSError as error:
        if error.errno in (errno.ENOSYS, errno.EPERM):
            return None
        raise


class Pin:
    def __init__(self, process: Process, pidfd: int | None, is_same: Callable[[Process], bool]) -> None:
        self.process = process
        self._pidfd = pidfd
        self._is_same = is_same

    @classmethod
    def take(cls, process: Process, is_same: Callable[[Process], bool]) -> Pin | None:
        """None if the process is gone, or its pid is another's now."""
        try:
            pin = cls(process, open_pidfd(process.pid), is_same)
        except OSError as error:
            if error.errno in (errno.ESRCH, errno.EINVAL, errno.ENOENT):
                return None
            raise
        if is_same(process):
            return pin
        pin.close()
        return None

    def send(self, number: int) -> bool:
        with contextlib.suppress(ProcessLookupError):
            if self._pidfd is not None:
                signal.pidfd_send_signal(self._pidfd, number)
                return True
            if self._is_same(self.process):
                os.kill(self.process.pid, number)
                return True
        return False

    def close(self) -> None:
        if self._pidfd is not None:
            os.close(self._pidfd)
            self._pidfd = None


class Pins:
    """The pins on a changing set of processes. One that stays in the set is pinned only once."""

    def __init__(self, take: Callable[[Process], Pin | None]) -> None:
        self._take = take
        self._held: dict[tuple[int, int], Pin] = {}

    def hold(self, processes: Sequence[Process]) -> None:
        """Pin these, and let go of all others."""
        wanted = {process.identity: process for process in processes}
        for identity in self._held.keys() - wanted.keys():
            self._held.pop(identity).close()
        for identity, process in wanted.items():
            if identity not in self._held and (pin := self._take(process)):
                self._held[identity] = pin

    def send(self, process: Process, number: int) -> bool:
        pin = self._held.get(process.identity)
        return pin is not None and pin.send(number)

    def close(self) -> None:
        self.hold(())
