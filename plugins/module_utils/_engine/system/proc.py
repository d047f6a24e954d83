"""The client for /proc and for signals."""

from __future__ import annotations

import os
import signal
import time
from posixpath import basename

from ..base.text import decode
from ..model.node import UNIFIED, Process
from .files import read_bytes
from .pin import Pin

_GONE = (FileNotFoundError, ProcessLookupError)
_FORKED_WITHOUT_EXEC = 0x40
_SIGKILL_BIT = 1 << (signal.SIGKILL - 1)


def _field(status: bytes, label: bytes) -> bytes:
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
    pending = int(fields[28]) | int(_field(status, b"\nShdPnd:\t") or b"0", 16)
    return Process(
        pid,
        int(fields[1]),
        int(fields[2]),
        int(_field(status, b"\nUid:\t").partition(b"\t")[0]),
        int(fields[19]),
        decode(head.partition(b"(")[2]),
        state.decode(),
        int(fields[11]) + int(fields[12]) + int(fields[13]) + int(fields[14]),
        _field(status, b"\nNSpid:\t").count(b"\t"),
        not int(fields[6]) & _FORKED_WITHOUT_EXEC,
        state in b"ZX" and int(fields[17]) <= 1,
        bool(pending & _SIGKILL_BIT),
    )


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


def _read(pid: int, file: str) -> bytes:
    """Empty if it is gone."""
    try:
        descriptor = os.open(f"/proc/{pid}/{file}", os.O_RDONLY)
        try:
            data = os.read(descriptor, 4096)
        finally:
            os.close(descriptor)
        return data if len(data) < 4096 else read_bytes(f"/proc/{pid}/{file}")  # A status with many groups.
    except _GONE:
        return b""


class Proc:
    """A method gives None or nothing for a process that is gone."""

    def __init__(self) -> None:
        self.own_pid, self.is_root = os.getpid(), os.geteuid() == 0
        self.cores, self.ticks_per_second = os.cpu_count() or 1, os.sysconf("SC_CLK_TCK")

    def boot_id(self) -> str:
        return decode(read_bytes("/proc/sys/kernel/random/boot_id")).strip()

    def uptime(self) -> float:
        return time.clock_gettime(time.CLOCK_BOOTTIME)

    def last_pid(self) -> int:
        return int(read_bytes("/proc/loadavg").split()[-1])

    def own_pid_namespace(self) -> str:
        return os.readlink("/proc/self/ns/pid")

    def listing(self) -> dict[int, int]:
        """Each pid with the inode of its folder, which a reused pid does not keep."""
        with os.scandir("/proc") as entries:
            return {int(entry.name): entry.inode() for entry in entries if entry.name.isdigit()}

    def process(self, pid: int) -> Process | None:
        stat, status = _read(pid, "stat"), _read(pid, "status")
        return parse_process(pid, stat, status) if stat and status else None

    def living(self) -> list[Process]:
        return [process for process in map(self.process, self.listing()) if process and not process.ended]

    def is_same(self, process: Process) -> bool:
        """The start is all that tells one process from the next with its pid."""
        stat = _read(process.pid, "stat")
        return bool(stat) and int(stat.rpartition(b") ")[2].split(b" ", 20)[19]) == process.started

    def is_alive(self, process: Process) -> bool:
        now = self.process(process.pid)
        return now is not None and now.identity == process.identity and not now.ended

    def parent_if_roots(self, pid: int) -> int | None:
        status = _read(pid, "status")
        return int(_field(status, b"\nPPid:\t")) if _field(status, b"\nUid:\t").startswith(b"0\t") else None

    def owner_of_thread(self, thread: int) -> int | None:
        return int(_field(_read(thread, "status"), b"\nTgid:\t") or 0) or None

    def resident_mb(self, pid: int) -> float:
        status = _read(pid, "status")
        return sum(int(_field(status, name)[:-2] or 0) for name in (b"\nRssAnon:", b"\nRssShmem:")) / 1024

    def wait_mark(self, pid: int) -> bytes | None:
        """For a process in D state, a mark that changes whenever it runs."""
        status = _read(pid, "status")
        waits = _field(status, b"\nState:\t").startswith(b"D")
        return _field(status, b"\nvoluntary_ctxt_switches:\t") if waits else None

    def children(self, pid: int) -> set[int] | None:
        """None also where the kernel does not list them."""
        try:
            return set(map(int, read_bytes(f"/proc/{pid}/task/{pid}/children").split()))
        except _GONE:
            return None

    def exe(self, pid: int) -> str | None:
        """The path of the running file, also after an upgrade has replaced it. None for the dead and the hidden."""
        try:
            return os.readlink(f"/proc/{pid}/exe").removesuffix(" (deleted)")
        except OSError:
            return None

    def exe_name(self, pid: int) -> str | None:
        path = self.exe(pid)
        return path and basename(path)

    def strings(self, pid: int, file: str, limit: int = 1 << 20) -> list[str]:
        """cmdline, environ or wchan. Each can block for ever, and raises if the process is gone."""
        raw = read_bytes(f"/proc/{pid}/{file}", limit)
        return decode(raw).removesuffix("\0").split("\0") if raw else []

    def cgroups(self, pid: int) -> dict[str, str]:
        try:
            return parse_cgroups(decode(read_bytes(f"/proc/{pid}/cgroup")))
        except OSError:  # Gone, or nested deeper than the kernel will print.
            return {}

    def pin(self, process: Process) -> Pin | None:
        return Pin.take(process, self.is_same)

    def signal_once(self, process: Process, number: int) -> None:
        pin = self.pin(process)
        if pin:
            pin.send(number)
            pin.close()
