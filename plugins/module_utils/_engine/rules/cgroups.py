"""Rules about the cgroup tree."""

from __future__ import annotations

from collections.abc import Iterator
from posixpath import basename

from ..base import names, versions
from ..base.errors import NotSeenError
from ..base.kernel_arguments import CONTROLLERS
from ..base.text import counted, listed
from ..model.node import UNIFIED, Cgroup, Setting, StarterView
from ..model.remedies import Remedy, by_hand, by_owner, by_playbook
from ..model.results import CRITICAL, INFO, WARNING, source_evidence
from ..model.unit_settings import NEEDED
from ..ownership.blocked import blocked_trees, clears_sub_cgroups, reason_to_leave_blocked
from ..ownership.facts import Facts
from ..ownership.jobs import Job
from ..ownership.trees import Tree
from .base import REPAIR, SHUT_OUT, Hit, rule

MANY_DYING = 1000
JOBS_WITHOUT_LIMIT = "memory-unenforced:jobs"
"""The key of that finding."""
_LOOK_ABOVE = "Look for cgroup v1 mounts and for cgroup_disable; in a container, look on its host."
_THROUGH_SYSTEMD = by_playbook(
    "rollout",
    "Run {playbook} with {argument}: systemd hands all controllers down once HTCondor has been restarted with "
    "delegation.",
    roost_rollout_restart=True,
)
_AFTER_THE_JOB = by_playbook("repair", "Run {playbook} when that job has ended.")
_WITH_MEMORY = by_playbook(
    "repair",
    "Run {playbook} with {argument}. Jobs that use more memory than they asked for can then be held.",
    roost_accept_limits=True,
)
_HARD_POLICY = by_playbook("harden", "Set {setting} and run {playbook}.", roost_condor_settings_memory_policy="hard")
_POLICY = "CGROUP_MEMORY_LIMIT_POLICY"
_V1_NEEDED = ("memory", "cpu", "freezer")


def stale_subject(facts: Facts, tree: Tree) -> str:
    # HTCondor 25 reuses the folder, and gives it to each job's account. Until it has, the folder's time means nothing.
    handed_over = 0.0
    if tree.main.owner:
        handed_over = tree.main.modified
    return f"{facts.node.census.boot_id}:{tree.id}:{tree.main.inode}:{handed_over:.0f}"


def _unified(facts: Facts) -> dict[str, Cgroup]:
    return {cgroup.path: cgroup for cgroup in facts.node.census.cgroups if cgroup.hierarchy == UNIFIED}


def _live_trees(facts: Facts) -> list[Tree]:
    """Those whose job has started. Before that, the starter is still setting them up."""
    trees = []
    for job in facts.jobs:
        if job.tree and job.root and job.root.pid in facts.ownership.tree_of:
            trees.append(job.tree)
    return trees


def _around_jobs(facts: Facts) -> list[Cgroup]:
    """The job trees and the service, with all that is above them."""
    service = facts.node.unit.loaded.get("ControlGroup", "") if facts.node.unit else ""
    levels = set(names.lineage(service))
    for tree in facts.ownership.trees:
        for cgroup in tree.cgroups:
            levels.update(names.lineage(cgroup.path))
    return [cgroup for cgroup in facts.node.census.cgroups if cgroup.path in levels]


@rule(
    "stale-cgroup",
    WARNING,
    cause="A job's cgroup has outlived its starter. The slot's next job may inherit its processes and counters.",
    remedy=REPAIR,
)
def stale_cgroup(facts: Facts) -> Iterator[Hit]:
    for tree in facts.ownership.stale_trees:
        contents = "still holds processes" if tree.is_populated else "is empty"
        summary = f"{tree.path} has no starter and {contents}"
        below = sum(cgroup.descendants for cgroup in tree.cgroups)
        if below:
            summary += f", with {counted(below, 'sub-cgroup')}"
        yield Hit(
            summary,
            stale_subject(facts, tree),
            cgroup=tree.path,
            evidence={"slot": tree.slot, "populated": tree.is_populated, "sub_cgroups": below},
        )


@rule(
    "cgroup-blocked",
    CRITICAL,
    cause="A leftover job cgroup hands controllers to its children or is an invalid domain, so the kernel lets no "
    "process in, and HTCondor cannot remove it. The slot's jobs fail or run untracked.",
    remedy=REPAIR,
)
def cgroup_blocked(facts: Facts) -> Iterator[Hit]:
    config = facts.node.config
    for tree, shut_out in blocked_trees(facts):
        why = f"its cgroup.subtree_control has {listed(tree.handed_down)}"
        if tree.is_invalid:
            why = "its type is domain invalid"
        summary = f"{tree.path} can take no process: {why}"
        remedy = REPAIR
        job_id = None
        if shut_out:
            summary += f", and {shut_out.label} runs outside it"
            job_id = shut_out.id
            if reason_to_leave_blocked(facts, tree):
                remedy = _AFTER_THE_JOB
        if config and not clears_sub_cgroups(facts):
            remedy = remedy.then(by_hand(f"{versions.upgrade(config.version, versions.SUB_CGROUP_BLOCKS_SLOT)}."))
        yield Hit(
            summary,
            stale_subject(facts, tree),
            cgroup=tree.path,
            remedy=remedy,
            evidence={"slot": tree.slot, "job": job_id},
        )


def controller_gaps(facts: Facts) -> Iterator[tuple[Cgroup, list[str]]]:
    """Each level above a job that does not hand down a controller, from the root downwards."""
    by_path = _unified(facts)
    levels = {"/"}  # HTCondor enables controllers on its way to a job, but never in the root.
    for tree in _live_trees(facts):
        levels.update(names.lineage(tree.base))
    for path in sorted(levels & by_path.keys()):
        handed_down = by_path[path].words("cgroup.subtree_control")
        missing = [name for name in CONTROLLERS if name not in handed_down]
        if missing:
            yield by_path[path], missing


def would_start_memory_limits(facts: Facts) -> bool:
    """A starter enables all four controllers or none, so handing down any one can do it."""
    return any("memory" in missing for _, missing in controller_gaps(facts))


def _remedy_for_gap(facts: Facts, cgroup: Cgroup, missing: list[str]) -> Remedy:
    not_offered = [name for name in missing if name not in cgroup.words("cgroup.controllers")]
    if not_offered:
        return by_hand(f"The kernel offers no {listed(not_offered)} on cgroup v2. {_LOOK_ABOVE}")
    if cgroup.path == "/" or names.is_unit(cgroup.name):
        return _THROUGH_SYSTEMD
    if would_start_memory_limits(facts):
        return _WITH_MEMORY
    return by_playbook("repair", "Run {playbook}.")


@rule(
    "controller-missing",
    CRITICAL,
    cause="A controller does not reach the jobs' cgroups, so its limit cannot be set. Jobs run normally, and "
    "nobody notices.",
    remedy=by_playbook(
        "repair",
        "Run {playbook}. Where memory limits would begin, or systemd withholds the controller, the finding says what "
        "to do instead.",
    ),
)
def controller_missing(facts: Facts) -> Iterator[Hit]:
    unmounted = [name for name in _V1_NEEDED if name not in facts.layout.job_hierarchies]
    if unmounted and not facts.layout.unified:
        remedy = by_hand("Mount them, or move to cgroup v2.")
        yield Hit(f"no cgroup v1 hierarchy has {listed(unmounted)}", "v1", remedy=remedy)
    # A controller is reported only at the highest level that loses it.
    lost_at: dict[str, list[str]] = {}
    for cgroup, missing in controller_gaps(facts):
        lost_above: list[str] = []
        for level in names.lineage(cgroup.path):
            lost_above += lost_at.get(level, [])
        lost_here = [name for name in missing if name not in lost_above]
        if not lost_here:
            continue
        lost_at[cgroup.path] = lost_here
        yield Hit(
            f"the cgroup {cgroup.path} does not hand down {listed(lost_here)}",
            cgroup.path,
            cgroup=cgroup.path,
            severity=CRITICAL if "memory" in lost_here else WARNING,
            remedy=_remedy_for_gap(facts, cgroup, lost_here),
            evidence={"missing": lost_here, "available": cgroup.words("cgroup.controllers")},
        )


def _sets_a_limit(policy: Setting, view: StarterView, version: versions.Version) -> bool:
    if not policy.value:  # The starter falls back on its default.
        return version in versions.HARD_MEMORY_BY_DEFAULT
    if policy.value == "custom":
        return version in versions.CUSTOM_MEMORY_POLICY and bool(view.get("CGROUP_HARD_MEMORY_LIMIT_EXPR").value)
    if policy.value == "soft":
        return version in versions.SOFT_MEMORY_POLICY
    return policy.value == "hard"


def unenforcing_policies(facts: Facts) -> Iterator[Hit]:
    """One for each slot type whose policy sets no memory limit."""
    config = facts.node.config
    if config is None:
        return
    default = "hard" if config.version in versions.HARD_MEMORY_BY_DEFAULT else "none"
    for view in config.views:
        policy = view.get(_POLICY, default)
        if _sets_a_limit(policy, view, config.version):
            continue
        if policy.value == "custom" and config.version in versions.CUSTOM_MEMORY_POLICY:
            summary = f"{policy} sets no memory limit without CGROUP_HARD_MEMORY_LIMIT_EXPR"
        else:
            summary = f"{policy} sets no memory limit in HTCondor {versions.show(config.version)}"
        yield Hit(summary, policy.name.upper(), remedy=_HARD_POLICY, evidence=source_evidence(policy))


def _has_soft_policy(facts: Facts) -> bool:
    """Its jobs have no hard limit, and that is what the site has asked for."""
    config = facts.node.config
    if config is None:
        return False
    return config.version in versions.SOFT_MEMORY_POLICY and config.get(_POLICY).value == "soft"


def _jobs_without_limit(facts: Facts) -> Iterator[tuple[int, Job]]:
    """Each with the pid of its first process."""
    for job in facts.jobs:
        if job.root is None or not job.starter.slot or job.container:
            continue
        has_limit = job.tree and job.tree.memory_limit and job.root.pid in facts.ownership.tree_of
        if not has_limit:
            yield job.root.pid, job


def _about_jobs_without_limit(jobs: dict[int, Job], subject: str, remedy: Remedy | None = None) -> Hit:
    ids = listed(job.id or job.starter.slot for job in jobs.values())
    return Hit(f"no memory limit on {counted(len(jobs), 'running job')}: {ids}", subject, list(jobs), remedy=remedy)


@rule(
    "memory-unenforced",
    CRITICAL,
    cause="Nothing stops a job from taking the whole node's memory: the policy sets no limit (since 10.5 that is so "
    "for soft, and for any misspelling), or a running job did not get one.",
    remedy=by_playbook(
        "harden",
        "Set {setting} and run {playbook}. Jobs get their limit when they start, so the finding ends with the last "
        "job that has none.",
        roost_accept_limits=True,
    ),
)
def memory_unenforced(facts: Facts) -> Iterator[Hit]:
    if facts.node.census.layout is None:  # Without the cgroups, every job would seem to have no limit.
        raise NotSeenError
    by_setting = {hit.subject: hit for hit in unenforcing_policies(facts)}
    yield from by_setting.values()
    if _has_soft_policy(facts):
        return
    shut_out = {}
    others = {}
    for pid, job in _jobs_without_limit(facts):
        if job.shut_out_of:
            shut_out[pid] = job
        else:
            others[pid] = job
    if others:
        yield _about_jobs_without_limit(others, "jobs")
    if shut_out:
        yield _about_jobs_without_limit(shut_out, "shut-out", SHUT_OUT)


def _oom_kills_in(cgroup: Cgroup) -> int:
    return cgroup.counter("memory.events", "oom_kill") + cgroup.counter("memory.oom_control", "oom_kill")


@rule(
    "oom-kills",
    INFO,
    cause="The kernel has killed processes of jobs for lack of memory, at a job's own limit or at the node's.",
    remedy=by_owner(
        "Ask the jobs' owners to compare their requests with their use. The kernel's log says whose limit was "
        "reached. The count starts anew with a reboot."
    ),
)
def oom_kills(facts: Facts) -> Iterator[Hit]:
    configured = {basename(setting.value.strip("/")) for setting in facts.config.each("BASE_CGROUP")}
    in_use = {tree.base for tree in facts.ownership.trees}
    for base in facts.node.census.cgroups:
        if base.path == "/" or base.hierarchy not in (UNIFIED, "memory"):
            continue
        if base.path not in in_use and base.name not in configured:
            continue
        # cgroup v2 counts a child's kills in its parent too, and v1 does not.
        in_jobs = sum(_oom_kills_in(tree.main) for tree in facts.ownership.trees if tree.base == base.path)
        count = max(_oom_kills_in(base), in_jobs)
        if count:
            summary = f"{counted(count, 'OOM kill')} under {base.path} since it was made"
            yield Hit(summary, base.path, cgroup=base.path, evidence={"count": count})


@rule(
    "pids-limit-hit",
    WARNING,
    cause="A fork failed because a cgroup at or above the jobs had reached its pids.max.",
    remedy=by_playbook(
        "harden",
        "Run {playbook}, which lifts a low TasksMax. If the limit is high or another cgroup's, the node's "
        "administrator has to lift it or to find the fork bomb. The count goes with its cgroup.",
    ),
)
def pids_limit_hit(facts: Facts) -> Iterator[Hit]:
    for cgroup in _around_jobs(facts):
        limit = cgroup.files.get("pids.max", "max")
        if cgroup.path == "/" or limit in ("max", NEEDED["TasksMax"]):
            continue
        # Older kernels count a failure where the fork was tried, not where the limit is.
        count = 0
        for below in facts.node.census.cgroups:
            if names.is_within(below.path, cgroup.path):
                count = max(count, below.counter("pids.events", "max"))
        if count:
            summary = f"{counted(count, 'fork')} failed under {cgroup.path}, whose pids.max is {limit}"
            yield Hit(summary, cgroup.path, cgroup=cgroup.path, evidence={"count": count, "limit": limit})


@rule(
    "dying-cgroups",
    WARNING,
    cause=f"At least {MANY_DYING:,} removed cgroups are still pinned by cached pages. They cost kernel memory and slow "
    "down reclaim and statistics.",
    remedy=by_hand(
        "Write 3 to /proc/sys/vm/drop_caches at a quiet time. Those that files in a tmpfs pin go with those files, or "
        "with a reboot."
    ),
)
def dying_cgroups(facts: Facts) -> Iterator[Hit]:
    root = _unified(facts).get("/")
    if root is None:
        return
    count = root.counter("cgroup.stat", "nr_dying_descendants")
    if count >= MANY_DYING:
        yield Hit(f"{count:,} cgroups are removed but not yet freed", evidence={"count": count})


@rule(
    "jobs-outside-unit",
    INFO,
    cause="The jobs' cgroups are beside HTCondor's service, not in it. Their limits hold, but systemd neither counts "
    "them nor ends them when the service stops. It is normal before systemd 254 or HTCondor 23.8.1.",
    remedy=by_playbook(
        "rollout",
        "With systemd 254 and HTCondor 23.8.1 or later, run {playbook} with {argument}.",
        roost_rollout_restart=True,
    ),
)
def jobs_outside_unit(facts: Facts) -> Iterator[Hit]:
    service = facts.unit.loaded.get("ControlGroup")
    if not service or not facts.layout.unified:
        return
    for base in sorted({tree.base for tree in _live_trees(facts)}):
        if not names.is_within(base, service):
            yield Hit(f"jobs run in {base}, outside {service}", base, cgroup=base)
