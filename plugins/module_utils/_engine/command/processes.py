"""The questions about processes: which jobs run, and whose is this one."""

from __future__ import annotations

from collections.abc import Sequence

from ..base import names
from ..base.errors import RoostError
from ..model.node import Process
from ..model.policy import Policy
from ..model.results import JobEntry, unknown_parts
from ..observe.details import read_commands
from ..observe.observer import Observer
from ..observe.survey import survey
from ..ownership.accounts import account_of
from ..ownership.attribute import Verdict
from ..ownership.describe import describe_job, describe_strays, process_tree, strays_in_words
from ..ownership.facts import Facts
from ..ownership.jobs import Job
from ..system.clients import System
from .answers import JobList, Owner, OwnerVerdict


def _look(system: System, policy: Policy, asks_startd: bool) -> Facts:
    observer = Observer(system, policy, asks_startd)
    facts = survey(observer, observer.essentials(), for_audit=False)
    # A busy startd is slow to answer, and the logs usually give the ids.
    if asks_startd or all(job.id for job in facts.jobs):
        return facts
    observer.asks_startd = True
    return Facts.of(observer.with_busy_slots(facts.node), policy, facts.ownership, facts.details)


def _with_commands(system: System, facts: Facts, processes: Sequence[Process]) -> Facts:
    read = read_commands(system.deadline, system.proc, processes)
    commands = {**facts.details.commands, **read}
    return facts._replace(details=facts.details._replace(commands=commands))


def _with_all_processes(facts: Facts, job: Job) -> JobEntry:
    rows = process_tree(facts.node, facts.details, job.processes, most=len(job.processes))
    return {**describe_job(facts.node, facts.details, job), "processes": rows}


def jobs(system: System, policy: Policy, with_global_ids: bool) -> JobList:
    facts = _look(system, policy, with_global_ids)
    processes: list[Process] = []
    for job in facts.jobs:
        processes += job.processes
    facts = _with_commands(system, facts, processes)
    return {"jobs": [_with_all_processes(facts, job) for job in facts.jobs], "unknowns": unknown_parts(facts.unknowns)}


def _how_it_belongs(facts: Facts, process: Process, job: Job) -> str:
    if process.pid in facts.ownership.ancestor_of:
        return f"it descends from starter {job.starter.pid}"
    if job.container:
        return f"it is in the container {job.container.container.name}"
    return "it is in that job's cgroup"


def _stray_verdict(facts: Facts, process: Process) -> tuple[OwnerVerdict, str] | None:
    for strays in facts.ownership.strays:
        if process in strays.processes:
            group = strays_in_words(strays, describe_strays(facts, strays))
            return strays.verdict.value, f"{strays.proof}. Its group: {group}"
    for payload, _, reason_to_spare in facts.leftover_containers:
        if process in payload.processes:
            reason = f"it is in the container of job {payload.container.job_id}, whose starter is gone"
            if reason_to_spare:
                return "suspect", f"{reason}, but {reason_to_spare}"
            return "orphan", reason
    return None


def _job_of(facts: Facts, process: Process) -> Job | None:
    """Also for a job's starter."""
    for job in facts.jobs:
        if process.pid == job.starter.pid or process in job.processes:
            return job
    return None


def _verdict_and_reason(facts: Facts, process: Process, job: Job | None) -> tuple[OwnerVerdict, str]:
    ownership = facts.ownership
    pid = process.pid
    if job and pid == job.starter.pid:
        return "other", f"it is the starter of {job.label}"
    if job:
        return "job", f"it belongs to {job.label}: {_how_it_belongs(facts, process, job)}"
    if ownership.unknowns:
        return "unknown", "this node's starters cannot be established"
    if as_stray := _stray_verdict(facts, process):
        return as_stray
    if ownership.verdicts.get(pid) is Verdict.JOB:
        return "job", "it descends from this node's schedd, or from a starter"
    if facts.details.unknowns and names.container_id(facts.node.census.job_cgroup(pid) or ""):
        return "unknown", "it is in a container, and Docker could not be asked whose that is"
    if process.ended:
        return "other", "it has ended"
    return "other", "nothing ties it to a job, live or ended"


def who(system: System, policy: Policy, thread: int) -> Owner:
    """It takes a thread's id too, since top -H and the kernel's messages give those."""
    pid = system.proc.owner_of_thread(thread) or thread
    facts = _look(system, policy, asks_startd=True)
    process = facts.node.census.processes.get(pid)
    if process is None:
        raise RoostError(f"there is no process {pid}")
    job = _job_of(facts, process)
    shown = [process]
    if job:
        shown += job.processes
    facts = _with_commands(system, facts, shown)
    verdict, reason = _verdict_and_reason(facts, process, job)
    return {
        "pid": pid,
        "user": account_of(facts.node, process.uid).name,
        "command": facts.details.commands.get(pid) or process.name,
        "cgroup": facts.node.census.job_cgroup(pid),
        "verdict": verdict,
        "reason": reason,
        "job": _with_all_processes(facts, job) if job else None,
        "unknowns": unknown_parts(facts.unknowns),
    }
