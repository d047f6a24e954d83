"""The collection's home on a node, and the two ways in which anything is written there."""

from __future__ import annotations

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator

from .errors import RoostError
from .text import encode

HOME = "/var/lib/roost"


def home_file(name: str) -> str:
    os.makedirs(HOME, mode=0o700, exist_ok=True)
    return f"{HOME}/{name}"


@contextlib.contextmanager
def locked(name: str, wait: float) -> Iterator[None]:
    """The kernel releases the lock of a run that is killed."""
    if os.geteuid() != 0:
        raise RoostError("only root can change a node: run with become")
    path = f"/run/roost-{name}.lock"
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "w") as lock:
        until = time.monotonic() + wait
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > until:
                    raise RoostError(f"another run has held {path} for more than {wait:g} s") from None
                time.sleep(0.05)
        yield


def write_atomically(path: str, text: str, mode: int = 0o644) -> None:
    """Readers see the old file or the new one. A file that exists keeps its owner, mode and SELinux label."""
    path = os.path.realpath(path)
    folder, name = os.path.split(path)
    staged = f"{folder}/.{name}.roost~"  # Neither HTCondor nor systemd loads such a name.
    with contextlib.suppress(FileNotFoundError):
        os.unlink(staged)
    descriptor = os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        with open(descriptor, "wb") as file:
            file.write(encode(text))
            file.flush()
            if os.path.exists(path):
                old = os.stat(path)
                mode = old.st_mode
                os.fchown(descriptor, old.st_uid, old.st_gid)
                with contextlib.suppress(OSError):
                    os.setxattr(descriptor, "security.selinux", os.getxattr(path, "security.selinux"))
            os.fchmod(descriptor, mode & 0o7777)
            os.fsync(descriptor)
        os.replace(staged, path)
    except BaseException:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(staged)
        raise
