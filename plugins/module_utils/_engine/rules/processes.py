"""Rules about processes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import cast

from ..base.text import counted, listed
from ..model.node import Layout, Process
from ..model.remedies import Remedy, by_hand, by_owner, by_playbook
from ..model.results import CRITICAL, INFO, WARNING, Evidence
from ..ownership.attribute import Strays, Verdict
from ..ownership.describe import describe_leftover, describe_strays, leftover_in_words, strays_in_words
from ..ownership.facts import Facts
from ..ownership.jobs import Job
from .base import REPAIR, SHUT_OUT, Hit, rule

NEED_JOB_ACCOUNTS = ("suspect-process", "cron-open", "at-open", "linger-open")
"""The rules that cannot look while job-accounts-unknown stands."""
_NO_WAY_BACK = by_playbook("harden", "It has no cgroup to go back to. Run {playbook} for the next jobs.")
_NO_REPAIR_ENDS_IT = by_owner(
    "No repair ends it. Ask who put it there, then move it out of the job's cgroup or end it by hand."
)


def _cpu_ticks(strays: Strays) -> int:
    return sum(process.cpu_ticks for process in strays.processes)


def _strays(facts: Facts, verdict: Verdict) -> Iterator[Hit]:
    for strays in sorted(facts.ownership.having(verdict), key=_cpu_ticks, reverse=True):
        evidence = describe_strays(facts, strays)
        exemption = strays.exemption(facts.node, facts.policy)
        remedy = None
        if verdict is Verdict.SUSPECT and strays.tree:
            remedy = _NO_REPAIR_ENDS_IT
        elif exemption:
            remedy = by_owner(f"The repair leaves it alone, since {exemption}. Ask its owner to end it.")
        yield Hit(
            strays_in_words(strays, evidence),
            strays.key,
            [process.pid for process in strays.processes],
            strays.cgroup,
            remedy=remedy,
            evidence=cast(Evidence, {**evidence, "exempt": exemption}),
        )


def identity(facts: Facts, process: Process) -> str:
    return f"{facts.node.census.boot_id}:{process.pid}:{process.started}"


@rule(
    "orphan-process",
    CRITICAL,
    cause="A job has ended and left processes behind, usually because its starter was killed or it had no cgroup.",
    remedy=REPAIR,
)
def orphan_process(facts: Facts) -> Iterator[Hit]:
    return _strays(facts, Verdict.ORPHAN)


@rule(
    "suspect-process",
    WARNING,
    cause="A job account has processes under cron, at, a login or HTCondor's service, or root has some in an ended "
    "job's cgroup. A job or a person started them.",
    remedy=by_playbook(
        "repair",
        "Ask the owner. If the account only runs jobs, list it in roost_job_only_accounts and run {playbook} with "
        "{argument}.",
        roost_repair_suspects=True,
    ),
)
def suspect_process(facts: Facts) -> Iterator[Hit]:
    return _strays(facts, Verdict.SUSPECT)


@rule(
    "job-accounts-unknown",
    INFO,
    cause="No account is declared, runs a job, owns a job's cgroup or is in the startd's history. So what jobs have "
    "left under cron, at or a login cannot be seen, and nothing in HTCondor's service can be proven an orphan.",
    remedy=by_playbook(
        "audit",
        "List the accounts in roost_job_accounts and run {playbook}. With STARTD_HISTORY set, it also ends when a job "
        "has run under its owner's account.",
    ),
)
def job_accounts_unknown(facts: Facts) -> Iterator[Hit]:
    if not facts.ownership.job_uids and not facts.policy.job_accounts and not facts.policy.job_only_accounts:
        yield Hit("no job account is known, so what jobs leave outside their cgroups may not be seen")


@rule(
    "leftover-container",
    WARNING,
    cause="A docker-universe job's container is Docker's child, so it runs on when its starter is killed.",
    remedy=REPAIR,
)
def leftover_container(facts: Facts) -> Iterator[Hit]:
    for payload, key, reason in facts.leftover_containers:
        remedy = None
        if reason:
            remedy = by_owner(
                f"The repair leaves it alone, since {reason}. "
                f"Ask whose it is, and then run docker stop {payload.container.name}."
            )
        yield Hit(
            f"{leftover_in_words(payload)}, is running, and its starter {payload.container.starter_pid} is not",
            key,
            [process.pid for process in payload.processes],
            payload.cgroup.path,
            remedy=remedy,
            evidence=cast(Evidence, describe_leftover(facts.node, facts.details, payload)),
        )


def _hierarchies_of(job: Job, layout: Layout | None) -> list[str]:
    """Those in which the job should be in a job cgroup. The first hierarchy always counts."""
    if layout is None:
        return []
    hierarchies = list(layout.job_hierarchies[:1])
    if job.tree:
        has_cgroup_in = {cgroup.hierarchy for cgroup in job.tree.cgroups}
        for hierarchy in layout.job_hierarchies[1:]:
            # A job is put in the devices hierarchy only if devices are hidden from it.
            if hierarchy in has_cgroup_in and hierarchy != "devices":
                hierarchies.append(hierarchy)
    return hierarchies


def _strayed_to(facts: Facts, job: Job, processes: Sequence[Process]) -> dict[int, tuple[str, str]]:
    """By pid, the first hierarchy in which it is in no job cgroup, and where it is. systemd moves in each by itself."""
    census = facts.node.census
    job_cgroups = set()
    for tree in facts.ownership.trees:
        for cgroup in tree.cgroups:
            job_cgroups.add(cgroup.path)
    places: dict[int, tuple[str, str]] = {}
    for hierarchy in _hierarchies_of(job, census.layout):
        for process in processes:
            path = census.job_cgroup(process.pid, hierarchy)
            if path and path not in job_cgroups:
                places.setdefault(process.pid, (hierarchy, path))
    return places


def escaped_processes(facts: Facts, job: Job) -> list[Process]:
    """Those of the payload that are outside the job cgroups."""
    if job.root is None or job.starter.slot is None or job.container:
        return []
    outside = _strayed_to(facts, job, job.processes)
    if not outside:
        return []
    payload = {job.root.pid}
    for process in sorted(job.processes, key=lambda process: (process.started, process.pid)):
        # On cgroup v1 a process that was moved is still in the job's cgroups of the other hierarchies.
        if process.ppid in payload or process.pid not in facts.ownership.ancestor_of:
            payload.add(process.pid)
    return [process for process in job.processes if process.pid in outside and process.pid in payload]


def _remedy_for_escaped(job: Job) -> Remedy | None:
    if job.shut_out_of:
        return SHUT_OUT
    if job.tree is None:
        return _NO_WAY_BACK
    return None


def _cgroup_of(job: Job) -> str | None:
    return job.tree.path if job.tree else None


@rule(
    "job-outside-cgroup",
    CRITICAL,
    cause="A live job runs outside a job cgroup, so nothing limits it or cleans up after it. systemd moved it, "
    "or HTCondor made no cgroup for it.",
    remedy=by_playbook("harden", "Run {playbook} for the next jobs.").then(
        by_playbook("repair", "To put this one back, run {playbook} with {argument}.", roost_repair_return_jobs=True)
    ),
)
def job_outside_cgroup(facts: Facts) -> Iterator[Hit]:
    for job in facts.jobs:
        escaped = escaped_processes(facts, job)
        if not escaped:
            continue
        hierarchy, where = _strayed_to(facts, job, escaped)[escaped[0].pid]
        summary = f"{job.label} has {counted(len(escaped), 'process')} in {where}"
        if hierarchy:
            summary += f" of {hierarchy}"
        yield Hit(
            summary,
            identity(facts, job.starter.process),
            [process.pid for process in escaped],
            where,
            remedy=_remedy_for_escaped(job),
            evidence={"job": job.id, "job_cgroup": _cgroup_of(job)},
        )


@rule(
    "process-stuck",
    WARNING,
    cause="A process of a job or of HTCondor has sat in uninterruptible sleep (D state) for seconds without running, "
    "usually on a file system that does not answer. No signal ends it, and it keeps its cgroup.",
    remedy=by_hand(
        "Restore or force-unmount the file system (for FUSE, write 1 to /sys/fs/fuse/connections/*/abort of that "
        "mount). Failing that, drain and reboot."
    ),
)
def process_stuck(facts: Facts) -> Iterator[Hit]:
    stuck = facts.details.stuck
    if not stuck:
        return
    processes = [facts.node.census.processes[pid] for pid in sorted(stuck)]
    oldest = min(processes, key=lambda process: process.started)
    summary = f"{counted(len(stuck), 'process')} in D state: {listed(process.label for process in processes)}"
    places = sorted(set(stuck.values()) - {"", "0"})
    if places:
        summary += f", waiting in {listed(places)}"
    yield Hit(summary, identity(facts, oldest), sorted(stuck), evidence={"waiting_in": places})


def able_to_signal_outside(job: Job) -> list[Process]:
    """Those whose process group has a member outside their PID namespace."""
    processes = list(job.processes)
    if job.root and job.in_container:
        # Outside a container that HTCondor has started there is only its runtime, and no pilot to protect.
        processes = [process for process in processes if process.namespace_depth > job.root.namespace_depth]
    outermost: dict[int, int] = {}
    for process in processes:
        outermost[process.group] = min(process.namespace_depth, outermost.get(process.group, process.namespace_depth))
    return [process for process in processes if process.namespace_depth > outermost[process.group]]


def _fence_enforces(facts: Facts) -> bool:
    roles = facts.node.optional_roles
    if roles is None or roles.fence is None:
        return False
    return roles.fence.attached and roles.fence.enforcing


@rule(
    "process-group-spans-namespaces",
    WARNING,
    cause="A job runs a payload in a PID namespace but in its own process group. If the payload calls kill(0, ...), "
    "the signal reaches the pilot outside.",
    remedy=by_playbook(
        "harden",
        "Ask the job's owner to start each payload with setsid, or set {setting} and run {playbook}.",
        roost_signal_fence_enabled=True,
    ),
)
def process_group_spans_namespaces(facts: Facts) -> Iterator[Hit]:
    for job in facts.jobs:
        inner = able_to_signal_outside(job)
        if not inner:
            continue
        hit = Hit(
            f"{job.label} has {counted(len(inner), 'process')} in a PID namespace that can signal "
            f"process group {inner[0].group} outside it",
            identity(facts, job.starter.process),
            [process.pid for process in inner],
            _cgroup_of(job),
            evidence={"job": job.id},
        )
        if _fence_enforces(facts):
            remedy = by_owner("The signal fence protects the pilot. Ask the job's owner to use setsid.")
            hit = hit._replace(severity=INFO, remedy=remedy)
        yield hit
