"""What a process waits for and holds open, from /proc alone. Nothing here asks a file system that may hang.

A read can still wait for one of the process's locks, so callers use a helper. SIGKILL ends that wait.
"""

from __future__ import annotations

import os
import re
import stat
from contextlib import suppress

from ..base.text import decode
from ..model.mounts import Mount, parse_mounts
from .files import read_bytes

_PAGE = os.sysconf("SC_PAGE_SIZE")
_IN_MEMORY = 1 << 63
"""A bit of a page's entry in pagemap."""


def _text(path: str) -> str:
    """Empty if the process is gone."""
    with suppress(OSError):
        return decode(read_bytes(path))
    return ""


def _numbers_in(folder: str) -> list[int]:
    with suppress(OSError):
        return [int(name) for name in os.listdir(folder)]
    return []


def _is_in_memory(pagemap: int, address: int) -> bool:
    entry = os.pread(pagemap, 8, address // _PAGE * 8)
    return bool(int.from_bytes(entry, "little") & _IN_MEMORY)


class Waits:
    def pids_of_users(self) -> list[int]:
        """All but root's."""
        pids = []
        with os.scandir("/proc") as entries:
            for entry in entries:
                with suppress(OSError):
                    if entry.name.isdigit() and entry.stat().st_uid != 0:
                        pids.append(int(entry.name))
        return pids

    def threads(self, pid: int) -> list[int]:
        return _numbers_in(f"/proc/{pid}/task")

    def place(self, thread: int) -> str:
        """The kernel's function in which it sleeps."""
        return _text(f"/proc/{thread}/wchan")

    def state_and_switches(self, thread: int) -> tuple[str, int] | None:
        """The count of switches changes whenever it runs."""
        match = re.search(r"\nState:\t(.).*\nvoluntary_ctxt_switches:\t(\d+)", _text(f"/proc/{thread}/status"), re.S)
        if match is None:
            return None
        return match[1], int(match[2])

    def arguments(self, thread: int) -> list[int]:
        """Of the system call that it is in. There are none in a page fault."""
        return [int(word, 16) for word in _text(f"/proc/{thread}/syscall").split()[1:-2]]

    def text_at(self, thread: int, address: int) -> str | None:
        """Only from pages that are in memory. Any other might have to be read from the mount that hangs."""
        with (
            suppress(OSError, OverflowError, ValueError),
            open(f"/proc/{thread}/pagemap", "rb") as pagemap,
            open(f"/proc/{thread}/mem", "rb") as memory,
        ):
            data = b""
            while b"\0" not in data and len(data) < _PAGE and _is_in_memory(pagemap.fileno(), address):
                length = _PAGE - address % _PAGE
                data += os.pread(memory.fileno(), length, address)
                address += length
            if b"\0" in data:
                return decode(data.partition(b"\0")[0])
        return None

    def mounts(self, pid: int | str) -> list[Mount]:
        return parse_mounts(_text(f"/proc/{pid}/mountinfo"))

    def descriptors(self, pid: int) -> list[int]:
        return _numbers_in(f"/proc/{pid}/fd")

    def mount_id(self, pid: int, descriptor: int) -> int | None:
        match = re.search(r"\nmnt_id:\t(\d+)", _text(f"/proc/{pid}/fdinfo/{descriptor}"))
        return int(match[1]) if match else None

    def link(self, pid: int, name: str) -> str | None:
        """Such as cwd or fd/3. A path below root/ must be on a mount that cannot hang."""
        with suppress(OSError):
            return os.readlink(f"/proc/{pid}/{name}")
        return None

    def device(self, pid: int, descriptor: int) -> tuple[int, int] | None:
        """The numbers of a character device. The file must be on a mount that cannot hang."""
        with suppress(OSError):
            status = os.stat(f"/proc/{pid}/fd/{descriptor}")
            if stat.S_ISCHR(status.st_mode):
                return os.major(status.st_rdev), os.minor(status.st_rdev)
        return None
