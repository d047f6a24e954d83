"""Runs on a lab node: fills it with processes, and times the audit beside its yardsticks."""

from __future__ import annotations

import contextlib
import json
import os
import resource
import signal
import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial

ALICE = 1000


def populate(cgroups: list[str], count: int) -> None:
    """Each process has PPID 1 and ignores SIGTERM."""
    for number, path in enumerate(cgroups):
        folder = f"/sys/fs/cgroup{path}"
        os.makedirs(folder, exist_ok=True)
        os.chown(folder, ALICE, ALICE)
        parent = os.fork()
        if parent == 0:
            with open(f"{folder}/cgroup.procs", "w") as procs:
                procs.write("0")
            os.setsid()
            os.setuid(ALICE)
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            os.closerange(0, 3)
            for _ in range(number, count, len(cgroups)):
                os.posix_spawn("/bin/sleep", ["sleep", "9000"], {})
            os._exit(0)
        os.waitpid(parent, 0)


def pids() -> list[str]:
    return list(filter(str.isdigit, os.listdir("/proc")))


def floor() -> None:
    for pid in pids():
        for name in ("stat", "status", "cgroup"):
            with contextlib.suppress(OSError):
                descriptor = os.open(f"/proc/{pid}/{name}", os.O_RDONLY)
                os.read(descriptor, 4096)
                os.close(descriptor)


def ps() -> None:
    subprocess.run(["ps", "-eo", "pid,ppid,ruid,stat,lstart,time,cgroup,comm"], stdout=subprocess.DEVNULL, check=True)


def _in_turns(*works: Callable[[], object]) -> list[float]:
    def seconds(work: Callable[[], object]) -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    rounds = [list(map(seconds, works)) for _ in range(9)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def time_commands(*commands: str) -> list[float]:
    return _in_turns(*(partial(subprocess.check_call, one.split(), stdout=subprocess.DEVNULL) for one in commands))


def time_audit_command() -> list[float]:
    return _in_turns(partial(subprocess.call, ["roost", "audit"], stdout=subprocess.DEVNULL), floor)


def measure(audit: Callable[[], object]) -> dict[str, object]:
    part = audit()
    peak = sum(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    times: dict[str, list[float]] = {}
    for _ in range(7):
        for name, work in (("audit", audit), ("floor", floor), ("ps", ps)):
            started, used = time.perf_counter(), sum(os.times()[:4])
            work()
            times.setdefault(f"{name}_cpu", []).append(sum(os.times()[:4]) - used)
            times.setdefault(name, []).append(time.perf_counter() - started)
    medians = {name: statistics.median(values) for name, values in times.items()}
    return {**medians, "peak_mb": peak / 1024, "result_kb": len(json.dumps(part)) / 1000, "part": part}


def time_removal(repair: Callable[[str], dict[str, list[dict[str, str]]]]) -> tuple[float, list[str]]:
    before = sum(os.times()[:4])
    outcomes = [one["outcome"] for one in repair("cgroups")["repairs"]]
    return sum(os.times()[:4]) - before, outcomes
