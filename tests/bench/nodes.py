"""Benchmarks on one node."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from lab import condor, engine, lifecycle, playbooks
from lab.condor import Job
from lab.host import LabError
from lab.lifecycle import Spec
from lab.machine import CALM
from lab.node import Node

from .figures import Figure, Figures

_LOAD = (Path(__file__).parent / "on_node/load.py").read_text().replace("from __future__ import annotations", "")
_SIGNALS = """
import os, signal, statistics, time
signal.signal(signal.SIGUSR1, signal.SIG_IGN)
def batch(kill=os.kill, pid=os.getpid(), number=int(signal.SIGUSR1)):
    started = time.perf_counter()
    for _ in range(5000):
        kill(pid, number)
    return (time.perf_counter() - started) / 5000 * 1e6
print(statistics.median(batch() for _ in range(15)))
"""


def _eight_jobs(node: Node) -> list[Job]:
    return [condor.await_start(node, *job) for job in [condor.submit(node, "sleep 9000 &") for _ in range(8)]]


def _stale(base: str, count: int) -> list[str]:
    return [f"{base}/condor_var_lib_condor_execute_slot2_{number + 1}@bench" for number in range(count)]


def _expect(what: str, seen: object, wanted: object) -> None:
    if seen != wanted:
        raise LabError(f"the benchmark is void: {what} is {seen}, not {wanted}")


def audit() -> Figures:
    results: dict[int, Any] = {}
    with lifecycle.temporary("bench", Spec(files=CALM)) as node:
        live = _eight_jobs(node)
        for total, cgroups in ((5000, 64), (20000, 256)):
            half = (total - max(results, default=0)) // 2
            for paths in ([job.cgroup for job in live], _stale(live[0].base, cgroups - 8)):
                engine.call(node, f"{_LOAD}\nresult = populate({paths}, {half})")
            source = (
                f"{_LOAD}\nfrom _engine.audit.run import audit\nresult = measure(lambda: audit(system(), policy()))"
            )
            results[total] = seen = engine.call(node, source)
            orphans = sum(one["pid_count"] for one in engine.findings(seen["part"], "orphan-process"))
            _expect("the number of orphans and jobs", (orphans, len(seen["part"]["jobs"])), (total // 2, 8))
            size, is_large = f"{total:,} processes, {cgroups} job cgroups", total == 20000
            for name in ("audit", "floor", "ps"):
                yield Figure(f"{size}: {name}", seen[name], "s")
            yield Figure(f"{size}: audit / floor", seen["audit"] / seen["floor"], "x", 1.5 if is_large else None)
            yield Figure(f"{size}: the same in CPU time", seen["audit_cpu"] / seen["floor_cpu"], "x")
            yield Figure(f"{size}: peak memory, with a helper", seen["peak_mb"], "MB", 100)
            yield Figure(f"{size}: result", seen["result_kb"], "kB", 200)
    yield Figure("growth for 4 times the processes", results[20000]["audit"] / results[5000]["audit"], "x", 4.4)


def repair() -> Figures:
    source = """
started = time.perf_counter()
repairs = repair("orphans", {"grace": 1, "max_jobs": 500})["repairs"] + repair("cgroups")["repairs"]
result = [time.perf_counter() - started - 1, sum(one["outcome"] == "done" for one in repairs)]
"""
    with lifecycle.temporary("bench", Spec(files=CALM)) as node:
        live = condor.start_job(node)
        took, done = engine.call(node, f"{_LOAD}\npopulate({_stale(live.base, 500)}, 5000)\n{source}")
        _expect("the number of repairs", done, 1000)
        _expect("what is left", engine.findings(engine.audit(node), "orphan-process", "stale-cgroup"), [])
        _expect("the live job's exit code", live.finish(), 0)
    yield Figure("5,000 orphans and 500 stale cgroups, beyond the grace period", took, "s", 5)


def removal() -> Figures:
    seconds = {}
    for count in (300, 3000):
        with lifecycle.temporary("bench", Spec(files=CALM)) as node:
            live = condor.start_job(node)
            (stale,) = _stale(live.base, 1)
            node.run(f"mkdir /sys/fs/cgroup{stale}; cd /sys/fs/cgroup{stale}; mkdir $(seq {count})")
            source = f"{_LOAD}\npopulate([{live.cgroup!r}], {count})\nresult = time_removal(repair)"
            seconds[count], outcomes = engine.call(node, source)
            _expect("the outcomes", outcomes, ["done"])
        yield Figure(f"{count:,} sub-cgroups beside as many processes, CPU time", seconds[count], "s")
    yield Figure("growth for 10 times as many", seconds[3000] / seconds[300], "x", 10)


def jobs() -> Figures:
    with lifecycle.temporary("bench", Spec(files=CALM)) as node:
        playbooks.module(node, "watch")
        _eight_jobs(node)
        _expect("the number of jobs", node.run("roost jobs").count("root pid"), 8)
        plain, as_json = engine.call(node, f"{_LOAD}\nresult = time_commands('roost jobs', 'roost jobs --json')")
    yield Figure("roost jobs with 8 jobs", plain, "s", 0.5)
    yield Figure("roost jobs --json, which asks the startd too", as_json, "s", 0.5)


def command() -> Figures:
    with lifecycle.temporary("bench", Spec(files=CALM)) as node:
        playbooks.module(node, "watch", {"interval": 3600})
        cgroups = [job.cgroup for job in _eight_jobs(node)]
        for total in (200, 5000):
            source = f"{_LOAD}\npopulate({cgroups}, {total} - len(pids()))\nresult = time_audit_command()"
            took, floor = engine.call(node, source)
            _expect("the number of jobs", "jobs=8" in node.run("roost audit || true"), True)
            yield Figure(f"roost audit, {total:,} processes", took, "s", 0.2 if total == 200 else None)
            if total == 5000:
                yield Figure(f"the same / floor ({floor:.2f} s)", took / floor, "x", 2)


def signals() -> Figures:
    with lifecycle.temporary("bench", Spec(vm=True)) as node:
        for state in ("without", "with"):
            if state == "with":
                _expect("the fence's installation", playbooks.module(node, "signal_fence")["changed"], True)
            for place, prefix in (("the node's", ""), ("its own", "unshare -Urpf")):
                cost = float(node.run(f"cd /; {condor.as_user('alice')} {prefix} python3 -", _SIGNALS))
                yield Figure(f"one kill call in {place} PID namespace, {state} the fence", cost, "us")

        playbooks.module(node, "signal_audit")
        before = int(node.run("stat -c %s /var/log/audit/audit.log"))
        for job in _eight_jobs(node):
            job.finish()
        grown = int(node.run("stat -c %s /var/log/audit/audit.log")) - before
        yield Figure("audit log per job that leaves one process", grown / 8 / 1000, "kB")
