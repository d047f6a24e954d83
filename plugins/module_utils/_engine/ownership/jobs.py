"""The live jobs, one for each starter."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ..base import names
from ..model.node import Cgroup, Details, LoggedJob, Node, Process, SlotAd
from .accounts import account_of, daemon_uids
from .attribute import Ownership, Strays, Verdict
from .containers import Payload, find_payloads
from .family import oldest_first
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
    gpus: tuple[str, ...] = ()
    """Those that it has been given, by HTCondor's ids."""

    @property
    def cgroups(self) -> tuple[Cgroup, ...]:
        """The one that carries the limits comes first."""
        if self.container:
            return (self.container.cgroup,)
        if self.tree:
            return self.tree.cgroups
        return ()

    @property
    def label(self) -> str:
        if self.id:
            return f"job {self.id}"
        return f"the job of starter {self.starter.pid}"


def _slot_ad(node: Node, starter: Starter) -> SlotAd | None:
    """The slot may have gone to its next job, or belong to another instance, so the start must fit too."""
    started = node.census.start_time(starter.process)
    for ad in node.busy_slots:
        if ad.slot == starter.slot and abs(ad.started - started) <= _CLOCK_SLACK + 1:
            return ad
    return None


def _logged(starter: Starter, details: Details) -> LoggedJob | None:
    """The latest open job in the starter's log. Its pid is 0 where the log does not give one."""
    for job in reversed(details.logged_jobs.get(starter.log_suffix, ())):
        if job.starter_pid in (starter.pid, 0) and not job.starter_exited:
            return job
    return None


def _root(
    starter: Starter, children: Sequence[Process], ownership: Ownership, logged: LoggedJob | None
) -> Process | None:
    """Hooks and transfer plugins are a starter's children too, but are in no job tree and not in its log."""
    for child in children:
        if logged and child.pid == logged.root_pid:
            return child
    is_local_universe = starter.slot is None
    for child in oldest_first(children):
        if is_local_universe or child.pid in ownership.tree_of:
            return child
    return None


def _job_id(starter: Starter, ad: SlotAd | None, logged: LoggedJob | None) -> str | None:
    if ad and ad.job_id:
        return ad.job_id
    if logged and logged.job_id:
        return logged.job_id
    # A job of the local universe has its id in its starter's arguments.
    parts = [starter.options[option] for option in ("-job-cluster", "-job-proc") if starter.options.get(option)]
    return ".".join(parts) or None


def _user(node: Node, root: Process | None, ad: SlotAd | None, logged: LoggedJob | None) -> str | None:
    if root:
        return account_of(node, root.uid).name
    if logged and logged.user:
        return logged.user
    if ad and ad.user:
        return ad.user
    return None


def _trees_of(
    node: Node, ownership: Ownership, starter: Starter, root: Process | None
) -> tuple[Tree | None, Tree | None]:
    """The job's own tree, and the one that it is shut out of."""
    if root and root.pid in ownership.tree_of:
        return ownership.tree_of[root.pid], None
    named = [tree for tree in ownership.trees if starter.is_named_by(tree.key)]
    tree = max(named, key=lambda one: one.main.modified, default=None)
    if tree is None or root is None or not tree.takes_no_process:
        return tree, None
    if tree.is_older_than(node.census.start_time(starter.process)):
        # It has the limits and the counters of an earlier job, so it is not this job's own.
        return None, tree
    return tree, tree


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


def _processes_by_starter(node: Node, ownership: Ownership) -> dict[int, list[Process]]:
    claimant_by_path = {tree.path: _main_claimant(tree, ownership) for tree in ownership.trees}
    processes = node.census.processes
    members: dict[int, list[Process]] = {}
    for pid, verdict in ownership.verdicts.items():
        if verdict is not Verdict.JOB or processes[pid].ended:
            continue
        starter_pid = ownership.ancestor_of.get(pid)
        if not starter_pid:
            starter_pid = claimant_by_path[ownership.tree_of[pid].path]
        members.setdefault(starter_pid, []).append(processes[pid])
    return members


def _payloads_by_starter(node: Node, details: Details) -> Mapping[int, Payload]:
    payloads = {}
    for payload in find_payloads(node.census, details.containers):
        starter = payload.starter_in(node.census)
        if starter:
            payloads[starter.pid] = payload
    return payloads


def _users_children(starter: Starter, processes: Sequence[Process], root_and_condor: set[int]) -> list[Process]:
    children = []
    for process in processes:
        if process.ppid == starter.pid and process.has_execed and process.uid not in root_and_condor:
            children.append(process)
    return children


def list_jobs(node: Node, ownership: Ownership, details: Details) -> list[Job]:
    members = _processes_by_starter(node, ownership)
    payloads = _payloads_by_starter(node, details)
    root_and_condor = daemon_uids(node)
    jobs = []
    for starter in ownership.live_starters:
        if starter.program.exe != names.STARTER:
            continue
        processes = members.get(starter.pid, [])
        ad = _slot_ad(node, starter)
        logged = _logged(starter, details)
        root = _root(starter, _users_children(starter, processes, root_and_condor), ownership, logged)
        tree, shut_out_of = _trees_of(node, ownership, starter, root)
        job = Job(
            starter=starter,
            id=_job_id(starter, ad, logged),
            global_id=ad.global_id if ad else None,
            user=_user(node, root, ad, logged),
            root=root,
            tree=tree,
            processes=tuple(processes),
            in_container=logged is not None and logged.in_container,
            shut_out_of=shut_out_of,
            gpus=ad.gpus if ad else (),
        )
        if starter.pid in payloads:
            job = _in_docker(node, job, payloads[starter.pid])
        jobs.append(job)
    return sorted(jobs, key=lambda job: (job.starter.process.started, job.starter.pid))


def jobs_with(jobs: Sequence[Job], pids: Iterable[int]) -> list[Job]:
    """Those that have one of these processes, or whose starter is one."""
    wanted = set(pids)
    return [job for job in jobs if job.starter.pid in wanted or any(one.pid in wanted for one in job.processes)]


def _main_claimant(tree: Tree, ownership: Ownership) -> int:
    """The pid of the starter under which a tree's daemons are listed, or 0."""
    claimants = ownership.claims[tree.id]
    for starter in claimants:
        if starter.is_named_by(tree.key):
            return starter.pid
    if claimants:
        return claimants[0].pid
    return 0


def _in_the_slot_at(moment: float, jobs: Sequence[LoggedJob]) -> list[LoggedJob]:
    """A job has its slot until the next one starts."""
    found = []
    for index, job in enumerate(jobs):
        start = job.started or 0
        end = float("inf")
        if index + 1 < len(jobs):
            end = jobs[index + 1].started or 0
        if start - _CLOCK_SLACK <= moment <= end + _CLOCK_SLACK:
            found.append(job)
    return found


def origin_of(strays: Strays, node: Node, details: Details) -> str | None:
    """The id of the job that had the slot when the oldest stray started, if the log leaves no doubt."""
    if strays.tree is None:
        return None
    oldest = strays.processes[0]
    jobs = _in_the_slot_at(node.census.start_time(oldest), details.logged_jobs.get(strays.tree.slot or "", ()))
    live_pids = {program.process.pid for program in node.census.programs}
    candidates = [job for job in jobs if job.starter_pid not in live_pids]
    # A starter that has died is likelier to leave processes than one that has logged its exit.
    crashed = [job for job in candidates if not job.starter_exited]
    if crashed:
        candidates = crashed
    # Within a second or two, the order of the pids tells which job came before it.
    for job in reversed(candidates):
        if job.root_pid and 0 <= oldest.pid - job.root_pid < _NEAR_PIDS:
            return job.job_id
    ids = {job.job_id for job in candidates}
    if len(ids) == 1:
        return ids.pop()
    return None
