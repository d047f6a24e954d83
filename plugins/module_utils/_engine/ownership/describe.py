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
from .facts import Facts
from .family import oldest_first
from .gpus import describe_gpus, gpus_in_words, gpus_of
from .jobs import Job, origin_of

MOST_ROWS = 20


def _in_tree_order(processes: Sequence[Process]) -> Iterator[tuple[int, Process]]:
    """Each with its depth, as ps --forest lists them."""
    pids = {process.pid for process in processes}
    children: dict[int, list[Process]] = {}
    waiting = []
    for process in reversed(oldest_first(processes)):
        if process.ppid in pids:
            children.setdefault(process.ppid, []).append(process)
        else:
            waiting.append((0, process))
    while waiting:
        depth, process = waiting.pop()
        yield depth, process
        for child in children.get(process.pid, ()):
            waiting.append((depth + 1, child))


def cpu_seconds(node: Node, processes: Sequence[Process]) -> float:
    return round(sum(process.cpu_ticks for process in processes) / node.census.ticks_per_second, 1)


def process_tree(node: Node, details: Details, processes: Sequence[Process], most: int = MOST_ROWS) -> list[ProcessRow]:
    rows: list[ProcessRow] = []
    for depth, process in islice(_in_tree_order(processes), most):
        command = details.commands.get(process.pid) or process.name
        rows.append(
            {"pid": process.pid, "ppid": process.ppid, "depth": depth, "state": process.state, "command": command}
        )
    return rows


def describe_job(node: Node, details: Details, job: Job) -> JobEntry:
    entry: JobEntry = {
        "id": job.id,
        "global_id": job.global_id,
        "slot": job.starter.slot,
        "user": job.user,
        "starter_pid": job.starter.pid,
        "root_pid": job.root.pid if job.root else None,
        "cgroup": None,
        "suspended": any(cgroup.is_frozen for cgroup in job.cgroups),
        "memory_bytes": None,
        "memory_limit_bytes": None,
        "pid_count": len(job.processes),
        "processes": process_tree(node, details, job.processes),
    }
    if job.cgroups:
        main = job.cgroups[0]
        entry["cgroup"] = main.path
        entry["memory_bytes"] = main.memory_used
        entry["memory_limit_bytes"] = main.memory_limit
    return entry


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


def describe_strays(facts: Facts, strays: Strays) -> AboutProcesses:
    node, details = facts.node, facts.details
    described: AboutProcesses = {
        **_describe_group(node, details, strays.processes),
        "job": origin_of(strays, node, details),
        "slot": strays.tree.slot if strays.tree else None,
        "proof": strays.proof,
    }
    gpus = gpus_of(details.gpus, strays.processes)
    if gpus:
        described["gpus"] = describe_gpus(gpus, facts.jobs)
    return described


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
    who = f"{counted(len(strays.processes), f'{strays.verdict.value} process')} of {described['user']}"
    if described["job"]:
        who += f" from job {described['job']}"
    who += gpus_in_words(described.get("gpus", ()))
    age = duration(described["age_seconds"])
    cpu = duration(described["cpu_seconds"])
    command = quoted_command(described["command"])
    return f"{who} (pid {strays.processes[0].pid}, {age} old, {cpu} of CPU): {command}"
