"""Rules about processes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import cast

from ..base.text import counted, listed
from ..model.node import Process
from ..model.remedies import Remedy, by_hand, by_owner, by_playbook
from ..model.results import CRITICAL, INFO, WARNING, Evidence
from ..ownership.attribute import Verdict
from ..ownership.describe import describe_leftover, describe_strays, leftover_in_words, strays_in_words
from ..ownership.facts import Facts
from ..ownership.jobs import Job
from .base import REPAIR, SHUT_OUT, Hit, rule

NEED_JOB_ACCOUNTS = ("suspect-process", "cron-open", "at-open", "linger-open")
"""The rules that cannot look while job-accounts-unknown stands."""
_STOP_BY_HAND = "The repair leaves it alone, since {}. Ask whose it is, and then run docker stop {}."
_NO_WAY_BACK = by_playbook("harden", "It has no cgroup to go back to. Run {playbook} for the next jobs.")
_ROOTS = by_owner("No repair ends it. Ask who put it there, then move it out of the job's cgroup or end it by hand.")


def _strays(facts: Facts, verdict: Verdict) -> Iterator[Hit]:
    for strays in sorted(facts.ownership.having(verdict), key=lambda one: -sum(p.cpu_ticks for p in one.processes)):
        evidence = describe_strays(facts.node, facts.details, strays)
        exemption = strays.exemption(facts.node, facts.policy)
        remedy = None
        if verdict is Verdict.SUSPECT and strays.tree:
            remedy = _ROOTS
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
            remedy = by_owner(_STOP_BY_HAND.format(reason, payload.container.name))
        yield Hit(
            f"{leftover_in_words(payload)}, is running, and its starter {payload.container.starter_pid} is not",
            key,
            [process.pid for process in payload.processes],
            payload.cgroup.path,
            remedy=remedy,
            evidence=cast(Evidence, describe_leftover(facts.node, facts.details, payload)),
        )


def _strayed_to(facts: Facts, job: Job, processes: Sequence[Process]) -> dict[int, tuple[str, str]]:
    """By pid, a hierarchy in which it is in no job cgroup, and where it is there. systemd moves in each by itself."""
    census, places = facts.node.census, {}
    inside = {cgroup.path for tree in facts.ownership.trees for cgroup in tree.cgroups}
    own = {cgroup.hierarchy for cgroup in job.tree.cgroups} if job.tree else set()
    for number, hierarchy in reversed([*enumerate(census.layout.job_hierarchies if census.layout else ())]):
        # A job is in the last one only if it has devices hidden from it.
        for process in processes if number == 0 or (hierarchy in own and hierarchy != "devices") else ():
            path = census.job_cgroup(process.pid, hierarchy)
            if path and path not in inside:
                places[process.pid] = (hierarchy, path)
    return places


def escaped_processes(facts: Facts, job: Job) -> list[Process]:
    """Those of the payload that are outside the job cgroups."""
    if job.root is None or job.starter.slot is None or job.container:
        return []
    outside, payload = _strayed_to(facts, job, job.processes), {job.root.pid}
    for process in sorted(job.processes, key=lambda process: (process.started, process.pid)) if outside else ():
        # On cgroup v1 a process that was moved is still in the job's cgroups of the other hierarchies.
        if process.ppid in payload or process.pid not in facts.ownership.ancestor_of:
            payload.add(process.pid)
    return [process for process in job.processes if process.pid in outside and process.pid in payload]


def _way_back(job: Job) -> Remedy | None:
    if job.shut_out_of:
        return SHUT_OUT
    return None if job.tree else _NO_WAY_BACK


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
        if escaped:
            hierarchy, where = _strayed_to(facts, job, escaped)[escaped[0].pid]
            yield Hit(
                f"{job.label} has {counted(len(escaped), 'process')} in {where}" + (hierarchy and f" of {hierarchy}"),
                identity(facts, job.starter.process),
                [process.pid for process in escaped],
                where,
                remedy=_way_back(job),
                evidence={"job": job.id, "job_cgroup": job.tree.path if job.tree else None},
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
    if stuck:
        processes = [facts.node.census.processes[pid] for pid in sorted(stuck)]
        places = sorted(set(stuck.values()) - {"", "0"})
        yield Hit(
            f"{counted(len(stuck), 'process')} in D state: {listed(process.label for process in processes)}"
            + (f", waiting in {listed(places)}" if places else ""),
            identity(facts, min(processes, key=lambda process: process.started)),
            sorted(stuck),
            evidence={"waiting_in": places},
        )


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
    fence = facts.node.optional_roles and facts.node.optional_roles.fence
    fenced = bool(fence and fence.attached and fence.enforcing)
    for job in facts.jobs:
        # Outside a container that HTCondor has started there is only its runtime, and no pilot to protect.
        runtime = job.root.namespace_depth if job.root and job.in_container else -1
        own = [process for process in job.processes if process.namespace_depth > runtime]
        deepest_first = sorted(own, key=lambda process: -process.namespace_depth)
        outermost = {process.group: process.namespace_depth for process in deepest_first}
        inner = [process for process in own if process.namespace_depth > outermost[process.group]]
        if inner:
            yield Hit(
                f"{job.label} has {counted(len(inner), 'process')} in a PID namespace that can signal "
                f"process group {inner[0].group} outside it",
                identity(facts, job.starter.process),
                [process.pid for process in inner],
                job.tree.path if job.tree else None,
                severity=INFO if fenced else None,
                remedy=by_owner("The signal fence protects the pilot. Ask the job's owner to use setsid.")
                if fenced
                else None,
                evidence={"job": job.id},
            )
