"""What watching costs an idle node, and how many jobs a black hole swallows."""

from __future__ import annotations

import time

from lab import black_hole, condor, lifecycle, playbooks, pool
from lab.host import LabError
from lab.lifecycle import Spec
from lab.machine import CALM
from lab.node import Node

from .figures import Figure, Figures

_IDLE_SECONDS = 330
"""One run of the timer falls into it."""
_JOBS = 400
_CPU_TIME = "sed -n 's/^usage_usec //p' /sys/fs/cgroup/system.slice/cpu.stat"


def _percent_of_a_core(*nodes: Node) -> list[float]:
    """Of all services together, so that the startd's work for its cron jobs counts too."""
    before = [int(node.run(_CPU_TIME)) for node in nodes]
    time.sleep(_IDLE_SECONDS)
    return [(int(node.run(_CPU_TIME)) - used) / 1e4 / _IDLE_SECONDS for node, used in zip(nodes, before, strict=True)]


def idle() -> Figures:
    with (
        lifecycle.temporary("plain", Spec(files=CALM)) as plain,
        lifecycle.temporary("bench", Spec(files=CALM)) as node,
    ):
        playbooks.module(node, "watch", {"quarantine": True})
        node.wait_until("test -e /run/condor/roost.classad -a -e /run/condor/roost-quarantine.classad")
        without, watched = _percent_of_a_core(plain, node)
        resident = node.run("ps -o rss= -p $(systemctl show --value -p MainPID roost-guard)")
    yield Figure("the services of an idle node, of a core", without, "%")
    yield Figure("the watch with its quarantine adds", watched - without, "%", 0.5)
    yield Figure("the guard's memory", int(resident) / 1000, "MB")


def _swallow(manager: Node, sick: Node, fault: str, is_watched: bool) -> Figures:
    black_hole.mend(sick, seconds=0)
    condor.await_queue(manager, black_hole.queue_jobs(manager, 20, more=f'requirements = Machine == "{sick.name}"'))
    if is_watched:
        black_hole.watch(sick)
    before = black_hole.ended_runs(sick)
    black_hole.plant(sick, fault)
    began = time.monotonic()
    cluster = black_hole.queue_jobs(manager, _JOBS)
    if is_watched:
        black_hole.await_refusing(sick, "alice")
        yield Figure("  it stops after", time.monotonic() - began, "s", 30)
    manager.wait_until(f"! condor_q -allusers {cluster} -af JobStatus | grep -vx 5", timeout=900)
    swallowed = black_hole.ended_runs(sick) - before
    if not swallowed:
        raise LabError("the benchmark is void: no job has failed")
    yield Figure(f"{fault}, {'with' if is_watched else 'without'} quarantine: swallowed of {_JOBS}", swallowed, "")


def quarantine() -> Figures:
    for fault in black_hole.FAULTS:
        for is_watched in (False, True):
            try:
                sick_spec = Spec(files={"/etc/condor/config.d/50-site": "NUM_CPUS = 4\n"})
                healthy_spec = Spec(files={"/etc/condor/config.d/50-site": "NUM_CPUS = 32\n"})
                manager, (sick, healthy) = pool.start_pool("manager", {"wn1": sick_spec, "wn2": healthy_spec})
                black_hole.mend(healthy, seconds=10)
                yield from _swallow(manager, sick, fault, is_watched)
            finally:
                lifecycle.stop_all()
