"""Reading single processes from /proc."""

from __future__ import annotations

import os
import signal

from ..model import UNIFIED, Process
from ..text import decode
from .files import read_bytes

GONE = (FileNotFoundError, ProcessLookupError)
_FORKED_WITHOUT_EXEC = 0x40
_SIGKILL_BIT = 1 << (signal.SIGKILL - 1)


def list_pids() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def _read_once(path: str) -> bytes:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.read(descriptor, 4096)
    finally:
        os.close(descriptor)


def status_field(status: bytes, label: bytes) -> bytes:
    """The label begins with a newline, which the kernel escapes in a process's name."""
    start = status.find(label)
    if start < 0:
        return b""
    start += len(label)
    return status[start : status.find(b"\n", start)]


def parse_process(pid: int, stat: bytes, status: bytes) -> Process:
    # The name may hold any byte, but the last bracket is always the kernel's.
    head, _, tail = stat.rpartition(b") ")
    fields = tail.split(b" ", 29)
    state = fields[0]
    pending = int(fields[28]) | int(status_field(status, b"\nShdPnd:\t") or b"0", 16)
    return Process(
        pid,
        int(fields[1]),
        int(fields[2]),
        int(status_field(status, b"\nUid:\t").partition(b"\t")[0]),
        int(fields[19]),
        decode(head.partition(b"(")[2]),
        state.decode(),
        int(fields[11]) + int(fields[12]) + int(fields[13]) + int(fields[14]),
        status_field(status, b"\nNSpid:\t").count(b"\t"),
        not int(fields[6]) & _FORKED_WITHOUT_EXEC,
        state in b"ZX" and int(fields[17]) <= 1,
        bool(pending & _SIGKILL_BIT),
    )


def read_status(pid: int) -> bytes:
    status = _read_once(f"/proc/{pid}/status")
    return status if len(status) < 4096 else read_bytes(f"/proc/{pid}/status")  # Long with many groups.


def read_process(pid: int) -> Process | None:
    """None if it is gone."""
    try:
        stat, status = _read_once(f"/proc/{pid}/stat"), read_status(pid)
    except GONE:
        return None
    return parse_process(pid, stat, status) if stat and status else None


def read_start(pid: int) -> int | None:
    """All that it takes to tell one process from the next with its pid. None if it is gone."""
    try:
        stat = _read_once(f"/proc/{pid}/stat")
    except GONE:
        return None
    return int(stat.rpartition(b") ")[2].split(b" ", 20)[19]) if stat else None


def is_same(process: Process) -> bool:
    return read_start(process.pid) == process.started


def is_alive(process: Process) -> bool:
    now = read_process(process.pid)
    return now is not None and now.identity == process.identity and not now.ended


def read_children(pid: int) -> set[int]:
    return set(map(int, read_bytes(f"/proc/{pid}/task/{pid}/children").split()))


def read_exe(pid: int) -> str | None:
    """The path of the running file, also after an upgrade has replaced it. None for the dead and the hidden."""
    try:
        return os.readlink(f"/proc/{pid}/exe").removesuffix(" (deleted)")
    except OSError:
        return None


def read_strings(pid: int, file: str, limit: int = 1 << 20) -> list[str]:
    """cmdline or environ. Either can block for ever."""
    raw = read_bytes(f"/proc/{pid}/{file}", limit)
    return decode(raw).removesuffix("\0").split("\0") if raw else []


def parse_cgroups(text: str) -> dict[str, str]:
    """Paths by controller, and by UNIFIED for cgroup v2."""
    paths = {}
    for line in text.split("\n"):
        number, _, rest = line.partition(":")
        controllers, _, path = rest.partition(":")
        if number.isdigit() and path.startswith("/"):
            for controller in controllers.split(",") if controllers else (UNIFIED,):
                paths[controller.removeprefix("name=")] = path
    return paths


def read_cgroups(pid: int) -> dict[str, str]:
    try:
        return parse_cgroups(decode(read_bytes(f"/proc/{pid}/cgroup")))
    except OSError:  # Gone, or nested deeper than the kernel will print.
        return {}
