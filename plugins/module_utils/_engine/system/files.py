"""The client for files. Any call can block on a sick file system, so readers go through Deadline.call."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import glob
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import IO

from ..base.errors import RoostError
from ..base.text import encode
from . import clock
from .deadline import SYSTEM_PATH

_LARGEST = 1 << 26
_ACL = "system.posix_acl_access"
_ABOUT_THE_OLD_CONTENT = ("security.ima", "security.evm")


def read_bytes(path: str, limit: int = _LARGEST, folder: int | None = None) -> bytes:
    # O_NONBLOCK, so that a FIFO in a file's place reads as empty.
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK, dir_fd=folder)
    try:
        data = bytearray()
        while len(data) < limit and (chunk := os.read(descriptor, min(1 << 16, limit - len(data)))):
            data += chunk
        return bytes(data)
    finally:
        os.close(descriptor)


def _copy_attributes(path: str, descriptor: int) -> None:
    """The ACL and the SELinux label are extended attributes. The folder may have handed down others."""
    old = os.stat(path)
    os.fchown(descriptor, old.st_uid, old.st_gid)
    try:
        wanted = set(os.listxattr(path))
        inherited = set(os.listxattr(descriptor))
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        wanted = set()
        inherited = set()
    if _ACL in inherited and _ACL not in wanted:
        os.removexattr(descriptor, _ACL)
    for name in wanted.difference(_ABOUT_THE_OLD_CONTENT):
        value = os.getxattr(path, name)
        if name not in inherited or os.getxattr(descriptor, name) != value:
            os.setxattr(descriptor, name, value)
    os.fchmod(descriptor, old.st_mode & 0o7777)


def _append(path: str, text: str) -> None:
    with open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600), "ab") as file:
        size = os.fstat(file.fileno()).st_size
        if size and os.pread(file.fileno(), 1, size - 1) != b"\n":  # A run was killed in mid-line.
            text = "\n" + text
        file.write(text.encode())
        file.flush()
        os.fsync(file.fileno())


class Files:
    status = staticmethod(os.stat)
    link_status = staticmethod(os.lstat)
    exists = staticmethod(os.path.exists)
    is_file = staticmethod(os.path.isfile)
    is_folder = staticmethod(os.path.isdir)
    is_link = staticmethod(os.path.islink)

    def real_path(self, path: str) -> str:
        return os.path.realpath(path)

    def first_existing(self, folders: Iterable[str], name: str) -> str | None:
        """The path of this name in the first of the folders that has it."""
        for folder in folders:
            if self.exists(f"{folder}/{name}"):
                return f"{folder}/{name}"
        return None

    def read(self, path: str, limit: int = _LARGEST, encoding: str = "utf-8") -> str | None:
        """None if there is no such file. Any other failure is raised."""
        try:
            return read_bytes(path, limit).decode(encoding, "surrogateescape")
        except (FileNotFoundError, NotADirectoryError):
            return None

    def open(self, path: str) -> IO[bytes]:
        return open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb")

    def names_in(self, folder: str) -> list[str]:
        try:
            return sorted(os.listdir(folder))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def matching(self, pattern: str) -> list[str]:
        return sorted(glob.glob(pattern))

    def program(self, name: str, search_path: str = SYSTEM_PATH) -> str | None:
        for folder in search_path.split(":"):
            if os.access(f"{folder}/{name}", os.X_OK):
                return f"{folder}/{name}"
        return None

    def make_folder(self, path: str, mode: int = 0o755, owner: int = -1) -> list[str]:
        """Whatever the umask is. Returns the folders that were missing."""
        if os.path.isdir(path):
            return []
        above = self.make_folder(os.path.dirname(path))
        os.mkdir(path, mode)
        os.chmod(path, mode)
        os.chown(path, owner, -1)
        return [*above, path]

    def remove(self, path: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)

    def remove_if_empty(self, folder: str) -> None:
        with contextlib.suppress(OSError):
            os.rmdir(folder)

    def remove_folder(self, folder: str) -> None:
        import shutil  # It is slow to load, and the audit has no use for it.

        if os.path.isdir(folder):
            shutil.rmtree(folder)

    def write(self, path: str, text: str, mode: int = 0o644, follows_links: bool = True) -> None:
        """In a folder that is not root's, a link must not be followed."""
        with self.staged(path, text, mode, follows_links=follows_links) as put_in_place:
            put_in_place()

    def append(self, path: str, lines: Sequence[str], largest: int) -> None:
        """A file that would grow beyond the largest size becomes PATH.1 first."""
        batch = ""
        size = 0
        if os.path.exists(path):
            size = os.path.getsize(path)
        for line in lines:
            if size and size + len(line) > largest:
                _append(path, batch)
                os.replace(path, f"{path}.1")
                batch = ""
                size = 0
            batch += line
            size += len(line)
        _append(path, batch)

    @contextlib.contextmanager
    def staged(
        self, path: str, text: str, mode: int = 0o644, turn: str = "", follows_links: bool = True
    ) -> Iterator[Callable[[], None]]:
        """Write a file beside its place, and yield what puts it there, which needs no more space on the disk.

        Readers see the old file or the new one. A file that exists keeps its owner, mode and extended attributes.
        """
        if follows_links:
            path = os.path.realpath(path)
        folder, name = os.path.split(path)
        beside = f"{folder}/.{name}.roost{turn}~"  # Neither HTCondor nor systemd loads such a name.
        try:
            self.remove(beside)
            try:
                with open(os.open(beside, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                    file.write(encode(text))
                    file.flush()
                    if follows_links and os.path.exists(path):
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

    @contextlib.contextmanager
    def locked(self, name: str, wait: float) -> Iterator[None]:
        """The kernel releases the lock of a run that is killed."""
        if os.geteuid() != 0:
            raise RoostError("only root can change a node: run with become")
        path = f"/run/roost-{name}.lock"
        with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "w") as lock:
            until = clock.monotonic() + wait
            while True:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if clock.monotonic() > until:
                        raise RoostError(f"another run has held {path} for more than {wait:g} s") from None
                    clock.sleep(0.05)
            yield
