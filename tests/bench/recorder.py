"""What the recorder of signals costs."""

from __future__ import annotations

import statistics

from lab import condor, killings, lifecycle, playbooks
from lab.host import LabError
from lab.lifecycle import Spec
from lab.node import Node

from .figures import Figure, Figures

_SERVICE = "roost-signal-recorder.service"
_TURNS = 15
_KILLS = 3000
_IDLE_SECONDS = 120
_SERVE = f"mkfifo ask answer; (while read -r kills < ask; do {killings.KILL_CHILDREN} $kills > answer; done) &"


def _cpu_seconds(node: Node) -> float:
    """Of the service, and of its programs in the kernel."""
    of_service = node.run(f"systemctl show --value -p CPUUsageNSec {_SERVICE}")
    in_kernel = node.run(r"bpftool prog show | sed -n 's/.*name roost_.*run_time_ns \([0-9]*\).*/\1/p'").split()
    return sum(int(nanoseconds) for nanoseconds in (of_service, *in_kernel)) / 1e9


def measure(node: Node) -> Figures:
    killings.install_kill_children(node)
    job = condor.start_job(node, _SERVE)

    def turn(verb: str) -> float:
        return float(
            node.run(f"systemctl {verb} {_SERVICE}; cd {job.folder}; sleep 2; echo {_KILLS} > ask; cat answer")
        )

    turns = [(turn("stop"), turn("start")) for _ in range(_TURNS)]
    if not node.succeeds(f"grep kill_children {killings.RECORD}"):
        raise LabError("the benchmark is void: nothing was recorded")
    without = statistics.median(first for first, _ in turns)
    yield Figure("fork, kill and wait without the recorder", without / _KILLS * 1e6, "us")
    slower = statistics.median(second / first for first, second in turns) - 1
    yield Figure("slower with it, by", 100 * slower, "%", 5)

    # An emulated machine's speed varies by far more than the target. The kernel's own count does not.
    node.run("sysctl -q kernel.bpf_stats_enabled=1")
    before = _cpu_seconds(node)
    took = turn("start")
    yield Figure("the recorder's CPU time in such a loop", 100 * (_cpu_seconds(node) - before) / took, "%", 5)

    job.finish()
    node.run(f"systemctl restart {_SERVICE}")
    before = _cpu_seconds(node)
    node.run(f"sleep {_IDLE_SECONDS}")
    yield Figure("of a core, on an idle node", 100 * (_cpu_seconds(node) - before) / _IDLE_SECONDS, "%", 0.1)
    yield Figure("memory", int(node.run(f"systemctl show --value -p MemoryCurrent {_SERVICE}")) / 1e6, "MB")


def recorder() -> Figures:
    with lifecycle.temporary("bench", Spec(vm=True)) as node:
        playbooks.module(node, "signal_recorder")
        yield from measure(node)
