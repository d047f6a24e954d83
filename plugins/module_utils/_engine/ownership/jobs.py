"""The live jobs, one for each starter."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..base import names
from ..model.node import Cgroup, Details, LoggedJob, Node, Process, SlotAd
from .accounts import account_of, daemon_uids
from .attribute import Ownership, Strays, Verdict
from .containers import Payload, find_payloads
from .starters import Starter
from .trees import Tree

# The startd's and the log's times are whole seconds, and are taken a moment apart from the kernel's.
_CLOCK_SLACK = 2
_NEAR_PIDS = 5000


class Job(NamedTuple):
    starter: Starter
    id: str | None
    global_id: str | None
    user: str | None
    root: Process | None
    """The process that the starter started for the job. None during transfers and hooks."""
    tree: Tree | None
    processes: tuple[Process, ...]
    in_container: bool
    shut_out_of: Tree | None = None
    """The tree of its slot, if the job has begun outside it and it takes no process."""
    container: Payload | None = None
    """Of a Docker job. Its root is the container's first process, and it has no tree."""

    @property
    def cgroups(self) -> tuple[Cgroup, ...]:
        """The one that carries the limits comes first."""
        if self.container:
            return (self.container.cgroup,)
        return self.tree.cgroups if self.tree else ()

    @property
    def label(self) -> str:
        return f"job {self.id}" if self.id else f"the job of starter {self.starter.pid}"


def _slot_ad(node: Node, starter: Starter, ads: Sequence[SlotAd]) -> SlotAd | None:
    """The slot may have gone to its next job, or belong to another instance, so the start must fit too."""
    started = node.census.start_time(starter.process)
    return next((ad for ad in ads if ad.slot == starter.slot and abs(ad.started - started) <= _CLOCK_SLACK + 1), None)


def _logged(starter: Starter, details: Details) -> LoggedJob | None:
    jobs = details.logged_jobs.get(starter.log_suffix, ())
    return next((job for job in reversed(jobs) if job.starter_pid in (starter.pid, 0) and not job.starter_exited), None)


def _root(children: Sequence[Process], ownership: Ownership, logged: LoggedJob | None, local: bool) -> Process | None:
    """Hooks and transfer plugins are a starter's children too, but are in no job tree and not in its log."""
    named = [child for child in children if logged and child.pid == logged.root_pid]
    contained = [child for child in children if local or child.pid in ownership.tree_of]
    return min(named or contained, key=lambda child: (child.started, child.pid), default=None)


def _trees_of(
    node: Node, ownership: Ownership, starter: Starter, root: Process | None
) -> tuple[Tree | None, Tree | None]:
    """The job's own tree, and the one that it is shut out of."""
    if root and root.pid in ownership.tree_of:
        return ownership.tree_of[root.pid], None
    named = (tree for tree in ownership.trees if starter.is_named_by(tree.key))
    tree = max(named, key=lambda one: one.main.modified, default=None)
    if tree is None or root is None or not tree.takes_no_process:
        return tree, None
    # An older one has the limits and the counters of an earlier job.
    is_leftover = tree.is_older_than(node.census.start_time(starter.process))
    return None if is_leftover else tree, tree


def _in_docker(node: Node, job: Job, payload: Payload) -> Job:
    return job._replace(
        id=job.id or payload.container.job_id,
        user=account_of(node, payload.root.uid).name,
        root=payload.root,
        tree=None,
        processes=(*job.processes, *payload.processes),
        shut_out_of=None,
        container=payload,
    )


def list_jobs(node: Node, ownership: Ownership, details: Details) -> list[Job]:
    processes = node.census.processes
    members: dict[int, list[Process]] = {}
    owners = {tree.id: _owner(tree, ownership) for tree in ownership.trees}
    by_path = {tree.path: owners[tree.id] for tree in ownership.trees}
    for pid, verdict in ownership.verdicts.items():
        if verdict is Verdict.JOB and not processes[pid].ended:
            owner = ownership.ancestor_of.get(pid) or by_path[ownership.tree_of[pid].path]
            members.setdefault(owner, []).append(processes[pid])

    not_users = daemon_uids(node)
    payloads = {payload.starter_in(node.census): payload for payload in find_payloads(node.census, details.containers)}
    by_starter = {starter.pid: payload for starter, payload in payloads.items() if starter}
    jobs = []
    for starter in ownership.live_starters:
        if starter.program.exe != names.STARTER:
            continue
        own = members.get(starter.pid, [])
        children = [p for p in own if p.ppid == starter.pid and p.has_execed and p.uid not in not_users]
        ad, logged = _slot_ad(node, starter, node.busy_slots), _logged(starter, details)
        root = _root(children, ownership, logged, local=starter.slot is None)
        local_id = ".".join(filter(None, map(starter.options.get, ("-job-cluster", "-job-proc"))))
        job_id = (ad and ad.job_id) or (logged and logged.job_id) or local_id or None
        user = account_of(node, root.uid).name if root else (logged and logged.user) or (ad and ad.user) or None
        tree, shut_out_of = _trees_of(node, ownership, starter, root)
        in_container = logged is not None and logged.in_container
        global_id = ad.global_id if ad else None
        job = Job(starter, job_id, global_id, user, root, tree, tuple(own), in_container, shut_out_of)
        jobs.append(_in_docker(node, job, by_starter[starter.pid]) if starter.pid in by_starter else job)
    return sorted(jobs, key=lambda job: (job.starter.process.started, job.starter.pid))


def _owner(tree: Tree, ownership: Ownership) -> int:
    """The starter under which a tree's daemons are listed."""
    claimants = sorted(ownership.claims[tree.id], key=lambda starter: not starter.is_named_by(tree.key))
    return claimants[0].pid if claimants else 0


def origin_of(strays: Strays, node: Node, details: Details) -> str | None:
    """The id of the job that had the slot when the oldest stray started, if the log leaves no doubt."""
    jobs = details.logged_jobs.get(strays.tree.slot or "", ()) if strays.tree else ()
    born = node.census.start_time(strays.processes[0])
    ends = [job.started or 0 for job in jobs[1:]] + [float("inf")]
    fitting = [job for job, end in zip(jobs, ends) if (job.started or 0) - _CLOCK_SLACK <= born <= end + _CLOCK_SLACK]
    live = {program.process.pid for program in node.census.programs}
    fitting = [job for job in fitting if job.starter_pid not in live]
    fitting = [job for job in fitting if not job.starter_exited] or fitting
    # Within a second or two, the order of the pids tells which job came before it.
    before = [job for job in fitting if job.root_pid and 0 <= strays.processes[0].pid - job.root_pid < _NEAR_PIDS]
    ids = {job.job_id for job in before[-1:] or fitting}
    return ids.pop() if len(ids) == 1 else None
