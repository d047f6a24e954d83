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
from .answers import JobList, Owner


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


def _whole(facts: Facts, job: Job) -> JobEntry:
    rows = process_tree(facts.node, facts.details, job.processes, most=len(job.processes))
    return {**describe_job(facts.node, facts.details, job), "processes": rows}


def jobs(system: System, policy: Policy, with_global_ids: bool) -> JobList:
    facts = _look(system, policy, with_global_ids)
    facts = _with_commands(system, facts, [process for job in facts.jobs for process in job.processes])
    return {"jobs": [_whole(facts, job) for job in facts.jobs], "unknowns": unknown_parts(facts.unknowns)}


def _tie(facts: Facts, process: Process, job: Job) -> str:
    if process.pid in facts.ownership.ancestor_of:
        return f"it descends from starter {job.starter.pid}"
    if job.container:
        return f"it is in the container {job.container.container.name}"
    return "it is in that job's cgroup"


def _stray_verdict(facts: Facts, process: Process) -> tuple[str, str] | None:
    for strays in facts.ownership.strays:
        if process in strays.processes:
            group = strays_in_words(strays, describe_strays(facts.node, facts.details, strays))
            return strays.verdict.value, f"{strays.proof}. Its group: {group}"
    for payload, _, reason in facts.leftover_containers:
        if process in payload.processes:
            said = f"it is in the container of job {payload.container.job_id}, whose starter is gone"
            return (Verdict.SUSPECT.value, f"{said}, but {reason}") if reason else (Verdict.ORPHAN.value, said)
    return None


def _why(facts: Facts, process: Process, job: Job | None) -> tuple[str, str]:
    ownership, pid = facts.ownership, process.pid
    if job and pid == job.starter.pid:
        return "other", f"it is the starter of {job.label}"
    if job:
        return "job", f"it belongs to {job.label}: {_tie(facts, process, job)}"
    if ownership.unknowns:
        return "unknown", "this node's starters cannot be established"
    if as_stray := _stray_verdict(facts, process):
        return as_stray
    if ownership.verdicts.get(pid) is Verdict.JOB:
        return "job", "it descends from this node's schedd, or from a starter"
    if facts.details.unknowns and names.container_id(facts.node.census.job_cgroup(pid) or ""):
        return "unknown", "it is in a container, and Docker could not be asked whose that is"
    return "other", "it has ended" if process.ended else "nothing ties it to a job, live or ended"


def who(system: System, policy: Policy, thread: int) -> Owner:
    """top -H and the kernel's messages name threads."""
    pid = system.proc.owner_of_thread(thread) or thread
    facts = _look(system, policy, True)
    process = facts.node.census.processes.get(pid)
    if process is None:
        raise RoostError(f"there is no process {pid}")
    job = next((job for job in facts.jobs if pid == job.starter.pid or process in job.processes), None)
    facts = _with_commands(system, facts, [process, *(job.processes if job else ())])
    verdict, reason = _why(facts, process, job)
    return {
        "pid": pid,
        "user": account_of(facts.node, process.uid).name,
        "command": facts.details.commands.get(pid) or process.name,
        "cgroup": facts.node.census.job_cgroup(pid),
        "verdict": verdict,
        "reason": reason,
        "job": _whole(facts, job) if job else None,
        "unknowns": unknown_parts(facts.unknowns),
    }
