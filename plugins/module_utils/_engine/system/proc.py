"""The client for /proc and for signals."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Iterable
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
    fields = tail.split(b" ", 29)  # proc_pid_stat(5) counts these from 3.
    state = fields[0]
    pending_signals = int(fields[28]) | int(_field(status, b"\nShdPnd:\t") or b"0", 16)
    # This runs for every process, and keywords would slow it down.
    return Process(
        pid,
        int(fields[1]),  # ppid
        int(fields[2]),  # group
        int(_field(status, b"\nUid:\t").partition(b"\t")[0]),  # uid: the real one comes first
        int(fields[19]),  # started
        decode(head.partition(b"(")[2]),  # name
        state.decode(),
        int(fields[11]) + int(fields[12]) + int(fields[13]) + int(fields[14]),  # cpu_ticks, with reaped children's
        _field(status, b"\nNSpid:\t").count(b"\t"),  # namespace_depth
        not int(fields[6]) & _FORKED_WITHOUT_EXEC,  # has_execed
        state in b"ZX" and int(fields[17]) <= 1,  # ended: dead, with no other thread
        bool(pending_signals & _SIGKILL_BIT),  # kill_pending
    )


def parse_cgroups(text: str) -> dict[str, str]:
    """Paths by controller, and by UNIFIED for cgroup v2."""
    paths = {}
    for line in text.split("\n"):
        number, _, rest = line.partition(":")
        controllers, _, path = rest.partition(":")
        if not number.isdigit() or not path.startswith("/"):
            continue
        if not controllers:
            paths[UNIFIED] = path
            continue
        for controller in controllers.split(","):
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
        if len(data) < 4096:
            return data
        return read_bytes(f"/proc/{pid}/{file}")  # A status with many groups.
    except _GONE:
        return b""


class Proc:
    """A method gives None or nothing for a process that is gone."""

    def __init__(self) -> None:
        self.own_pid = os.getpid()
        self.is_root = os.geteuid() == 0
        self.cores = os.cpu_count() or 1
        self.ticks_per_second = os.sysconf("SC_CLK_TCK")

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
        stat = _read(pid, "stat")
        status = _read(pid, "status")
        if not stat or not status:
            return None
        return parse_process(pid, stat, status)

    def processes(self, pids: Iterable[int]) -> list[Process]:
        """Those that are still there."""
        found = []
        for pid in pids:
            process = self.process(pid)
            if process:
                found.append(process)
        return found

    def living(self) -> list[Process]:
        return [process for process in self.processes(self.listing()) if not process.ended]

    def is_same(self, process: Process) -> bool:
        """The start is all that tells one process from the next with its pid."""
        stat = _read(process.pid, "stat")
        if not stat:
            return False
        fields = stat.rpartition(b") ")[2].split(b" ", 20)
        return int(fields[19]) == process.started

    def is_alive(self, process: Process) -> bool:
        now = self.process(process.pid)
        return now is not None and now.identity == process.identity and not now.ended

    def parent_if_roots(self, pid: int) -> int | None:
        """The pid of its parent, if this process has real uid 0."""
        status = _read(pid, "status")
        if not _field(status, b"\nUid:\t").startswith(b"0\t"):
            return None
        return int(_field(status, b"\nPPid:\t"))

    def owner_of_thread(self, thread: int) -> int | None:
        pid = _field(_read(thread, "status"), b"\nTgid:\t")
        if pid in (b"", b"0"):
            return None
        return int(pid)

    def resident_mb(self, pid: int) -> float:
        status = _read(pid, "status")
        kilobytes = 0
        for label in (b"\nRssAnon:", b"\nRssShmem:"):
            kilobytes += int(_field(status, label).removesuffix(b"kB") or 0)
        return kilobytes / 1024

    def wait_mark(self, pid: int) -> bytes | None:
        """For a process in D state, a mark that changes whenever it runs."""
        status = _read(pid, "status")
        if not _field(status, b"\nState:\t").startswith(b"D"):
            return None
        return _field(status, b"\nvoluntary_ctxt_switches:\t")

    def children(self, pid: int) -> set[int] | None:
        """None also where the kernel does not list them."""
        try:
            return {int(child) for child in read_bytes(f"/proc/{pid}/task/{pid}/children").split()}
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
        if path is None:
            return None
        return basename(path)

    def strings(self, pid: int, file: str, limit: int = 1 << 20) -> list[str]:
        """cmdline, environ or wchan. Each can block for ever, and raises if the process is gone."""
        raw = read_bytes(f"/proc/{pid}/{file}", limit)
        if not raw:
            return []
        return decode(raw).removesuffix("\0").split("\0")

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
