"""The collection's home on a node, and the two ways in which anything is written there."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import os
import time
from collections.abc import Callable, Iterator
from functools import partial

from .errors import RoostError
from .text import encode

HOME = "/var/lib/roost"
_ABOUT_THE_OLD_CONTENT = ("security.ima", "security.evm")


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


def _copy_attributes(path: str, descriptor: int) -> None:
    """The ACL and the SELinux label are extended attributes. The folder may have handed down others."""
    old = os.stat(path)
    os.fchown(descriptor, old.st_uid, old.st_gid)
    try:
        wanted, given = set(os.listxattr(path)), set(os.listxattr(descriptor))
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        wanted = given = set()
    for name in given.intersection(["system.posix_acl_access"]) - wanted:
        os.removexattr(descriptor, name)
    for name in wanted.difference(_ABOUT_THE_OLD_CONTENT):
        value = os.getxattr(path, name)
        if name not in given or os.getxattr(descriptor, name) != value:
            os.setxattr(descriptor, name, value)
    os.fchmod(descriptor, old.st_mode & 0o7777)


@contextlib.contextmanager
def staged(path: str, text: str, mode: int = 0o644, turn: str = "") -> Iterator[Callable[[], None]]:
    """Write a file beside its place, and yield what puts it there, which needs no more space on the disk.

    Readers see the old file or the new one. A file that exists keeps its owner, mode and extended attributes.
    """
    path = os.path.realpath(path)
    folder, name = os.path.split(path)
    beside = f"{folder}/.{name}.roost{turn}~"  # Neither HTCondor nor systemd loads such a name.
    try:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(beside)
        try:
            with open(os.open(beside, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                file.write(encode(text))
                file.flush()
                if os.path.exists(path):
                    _copy_attributes(path, file.fileno())
                else:
                    os.fchmod(file.fileno(), mode)
                os.fsync(file.fileno())
        except OSError as error:
            raise OSError(error.errno, error.strerror, path) from error
        yield partial(os.replace, beside, path)
    finally:
        with contextlib.suppress(OSError):
            os.unlink(beside)


def write_atomically(path: str, text: str, mode: int = 0o644) -> None:
    with staged(path, text, mode) as put_in_place:
        put_in_place()
