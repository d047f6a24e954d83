"""Processes and jobs as plain data, for results and records."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

from ..base.secrets import quoted_command
from ..base.text import counted, duration, listed
from ..model.node import Details, Node, Process
from ..model.results import AboutProcesses, JobEntry, ProcessRow
from .accounts import account_of
from .attribute import Strays
from .containers import Payload
from .jobs import Job, origin_of

MOST_ROWS = 20


def _in_tree_order(processes: Sequence[Process]) -> Iterator[tuple[int, Process]]:
    pids = {process.pid for process in processes}
    children: dict[int, list[Process]] = {}
    for process in sorted(processes, key=lambda process: (process.started, process.pid), reverse=True):
        children.setdefault(process.ppid if process.ppid in pids else -1, []).append(process)
    waiting = [(0, process) for process in children.get(-1, ())]
    while waiting:
        depth, process = waiting.pop()
        yield depth, process
        waiting += [(depth + 1, child) for child in children.get(process.pid, ())]


def cpu_seconds(node: Node, processes: Sequence[Process]) -> float:
    return round(sum(process.cpu_ticks for process in processes) / node.census.ticks_per_second, 1)


def process_tree(node: Node, details: Details, processes: Sequence[Process], most: int = MOST_ROWS) -> list[ProcessRow]:
    return [
        {
            "pid": process.pid,
            "ppid": process.ppid,
            "depth": depth,
            "state": process.state,
            "command": details.commands.get(process.pid) or process.name,
        }
        for depth, process in islice(_in_tree_order(processes), most)
    ]


def describe_job(node: Node, details: Details, job: Job) -> JobEntry:
    main = job.cgroups[0] if job.cgroups else None
    return {
        "id": job.id,
        "global_id": job.global_id,
        "slot": job.starter.slot,
        "user": job.user,
        "starter_pid": job.starter.pid,
        "root_pid": job.root.pid if job.root else None,
        "cgroup": main.path if main else None,
        "suspended": any(cgroup.is_frozen for cgroup in job.cgroups),
        "memory_bytes": main.memory_used if main else None,
        "memory_limit_bytes": main.memory_limit if main else None,
        "pid_count": len(job.processes),
        "processes": process_tree(node, details, job.processes),
    }


def _describe_group(node: Node, details: Details, processes: Sequence[Process]) -> AboutProcesses:
    """Of processes that are given oldest first."""
    busiest = max(processes, key=lambda process: process.cpu_ticks)
    uids = dict.fromkeys(process.uid for process in processes)
    return {
        "user": listed(account_of(node, uid).name for uid in uids),
        "command": details.commands.get(busiest.pid) or busiest.name,
        "age_seconds": round(node.census.age(processes[0])),
        "cpu_seconds": cpu_seconds(node, processes),
        "processes": process_tree(node, details, processes),
    }


def describe_strays(node: Node, details: Details, strays: Strays) -> AboutProcesses:
    return {
        **_describe_group(node, details, strays.processes),
        "job": origin_of(strays, node, details),
        "slot": strays.tree.slot if strays.tree else None,
        "proof": strays.proof,
    }


def describe_leftover(node: Node, details: Details, payload: Payload) -> AboutProcesses:
    return {
        **_describe_group(node, details, payload.processes),
        "container": payload.container.name,
        "job": payload.container.job_id,
        "proof": f"its container's starter {payload.container.starter_pid} is gone",
    }


def leftover_in_words(payload: Payload) -> str:
    container = payload.container
    return f"the container of job {container.job_id}, with {counted(len(payload.processes), 'process')}"


def strays_in_words(strays: Strays, described: AboutProcesses) -> str:
    origin = f" from job {described['job']}" if described["job"] else ""
    return (
        f"{counted(len(strays.processes), f'{strays.verdict.value} process')} of {described['user']}{origin}"
        f" (pid {strays.processes[0].pid}, {duration(described['age_seconds'])} old,"
        f" {duration(described['cpu_seconds'])} of CPU): {quoted_command(described['command'])}"
    )
