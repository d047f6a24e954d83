"""Rules about the cgroup tree."""

from __future__ import annotations

from collections.abc import Iterator

from ..base import names, versions
from ..base.kernel_arguments import CONTROLLERS
from ..base.text import counted, listed
from ..model.node import UNIFIED, Cgroup
from ..model.remedies import by_hand, by_owner, by_playbook
from ..model.results import CRITICAL, INFO, WARNING, source_evidence
from ..model.unit_settings import NEEDED
from ..ownership.blocked import blocked_trees, clears_sub_cgroups, reason_to_leave_blocked
from ..ownership.facts import Facts
from ..ownership.trees import Tree
from .base import REPAIR, SHUT_OUT, Hit, rule

MANY_DYING = 1000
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
_POLICY = "CGROUP_MEMORY_LIMIT_POLICY"
_V1_NEEDED = ("memory", "cpu", "freezer")


def stale_subject(facts: Facts, tree: Tree) -> str:
    # HTCondor 25 reuses the folder, but hands it to each job anew. Until then the kernel keeps no time for it.
    handed_over = tree.main.modified if tree.main.owner else 0
    return f"{facts.node.census.boot_id}:{tree.id}:{tree.main.inode}:{handed_over:.0f}"


def _unified(facts: Facts) -> dict[str, Cgroup]:
    return {cgroup.path: cgroup for cgroup in facts.node.census.cgroups if cgroup.hierarchy == UNIFIED}


def _live_trees(facts: Facts) -> list[Tree]:
    """Those whose job has started. Before that, the starter is still setting them up."""
    return [job.tree for job in facts.jobs if job.tree and job.root and job.root.pid in facts.ownership.tree_of]


def _around_jobs(facts: Facts) -> list[Cgroup]:
    """The job trees and the service, with all that is above them."""
    paths = {cgroup.path for tree in facts.ownership.trees for cgroup in tree.cgroups}
    paths.add(facts.node.unit.loaded.get("ControlGroup", "") if facts.node.unit else "")
    levels = {level for path in paths for level in names.lineage(path)}
    return [cgroup for cgroup in facts.node.census.cgroups if cgroup.path in levels]


@rule(
    "stale-cgroup",
    WARNING,
    cause="A job's cgroup has outlived its starter. The slot's next job may inherit its processes and counters.",
    remedy=REPAIR,
)
def stale_cgroup(facts: Facts) -> Iterator[Hit]:
    for tree in facts.ownership.stale_trees:
        below = sum(cgroup.descendants for cgroup in tree.cgroups)
        contents = "still holds processes" if tree.is_populated else "is empty"
        yield Hit(
            f"{tree.path} has no starter and {contents}" + (f", with {counted(below, 'sub-cgroup')}" if below else ""),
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
        outside = f", and {shut_out.label} runs outside it" if shut_out else ""
        remedy = REPAIR
        if shut_out and reason_to_leave_blocked(facts, tree):
            remedy = _AFTER_THE_JOB
        if config and not clears_sub_cgroups(facts):
            remedy = remedy.then(by_hand(f"{versions.upgrade(config.version, versions.SUB_CGROUP_BLOCKS_SLOT)}."))
        yield Hit(
            f"{tree.path} can take no process: {why}{outside}",
            stale_subject(facts, tree),
            cgroup=tree.path,
            remedy=remedy,
            evidence={"slot": tree.slot, "job": shut_out.id if shut_out else None},
        )


def controller_gaps(facts: Facts) -> Iterator[tuple[Cgroup, list[str]]]:
    """Each level above a job that does not hand down a controller, from the root downwards."""
    by_path = _unified(facts)
    # HTCondor enables controllers on its way to a job, but never in the root.
    levels = {"/"} | {level for tree in _live_trees(facts) for level in names.lineage(tree.base)}
    for path in sorted(levels & by_path.keys()):
        missing = [name for name in CONTROLLERS if name not in by_path[path].words("cgroup.subtree_control")]
        if missing:
            yield by_path[path], missing


def would_start_memory_limits(facts: Facts) -> bool:
    """A starter enables all four controllers or none, so handing down any one can do it."""
    return any("memory" in missing for _, missing in controller_gaps(facts))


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
        yield Hit(
            f"no cgroup v1 hierarchy has {listed(unmounted)}", "v1", remedy=by_hand("Mount them, or move to cgroup v2.")
        )
    by_repair = _WITH_MEMORY if would_start_memory_limits(facts) else by_playbook("repair", "Run {playbook}.")
    reported: dict[str, list[str]] = {}
    for cgroup, missing in controller_gaps(facts):
        above = {name for level in names.lineage(cgroup.path) for name in reported.get(level, ())}
        reported[cgroup.path] = lost_here = [name for name in missing if name not in above]
        absent = [name for name in lost_here if name not in cgroup.words("cgroup.controllers")]
        by_systemd = _THROUGH_SYSTEMD if cgroup.path == "/" or names.is_unit(cgroup.name) else by_repair
        if lost_here:
            yield Hit(
                f"the cgroup {cgroup.path} does not hand down {listed(lost_here)}",
                cgroup.path,
                cgroup=cgroup.path,
                severity=None if "memory" in lost_here else WARNING,
                remedy=by_hand(f"The kernel offers no {listed(absent)} on cgroup v2. {_LOOK_ABOVE}")
                if absent
                else by_systemd,
                evidence={"missing": lost_here, "available": cgroup.words("cgroup.controllers")},
            )


def unenforcing_policies(facts: Facts) -> Iterator[Hit]:
    config = facts.node.config
    for view in config.views if config else ():
        version = facts.config.version
        policy = view.get(_POLICY, "hard" if version in versions.HARD_MEMORY_BY_DEFAULT else "none")
        # An empty value makes the starter fall back on its default.
        if policy.value == "hard" or (not policy.value and version in versions.HARD_MEMORY_BY_DEFAULT):
            continue
        custom = policy.value == "custom" and version in versions.CUSTOM_MEMORY_POLICY
        if custom and view.get("CGROUP_HARD_MEMORY_LIMIT_EXPR").value:
            continue
        if policy.value == "soft" and version in versions.SOFT_MEMORY_POLICY:
            continue
        lacking = " without CGROUP_HARD_MEMORY_LIMIT_EXPR" if custom else f" in HTCondor {versions.show(version)}"
        yield Hit(
            f"{policy} sets no memory limit{lacking}",
            policy.name.upper(),
            remedy=by_playbook(
                "harden", "Set {setting} and run {playbook}.", roost_condor_settings_memory_policy="hard"
            ),
            evidence=source_evidence(policy),
        )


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
    yield from {hit.subject: hit for hit in unenforcing_policies(facts)}.values()
    config = facts.node.config
    knows_soft = config and config.version in versions.SOFT_MEMORY_POLICY
    is_soft = config and knows_soft and config.get(_POLICY).value == "soft"
    jobs = facts.jobs if facts.layout and not is_soft else ()
    started = {job.root.pid: job for job in jobs if job.root and job.starter.slot and not job.container}
    limited = {pid for pid, job in started.items() if job.tree and job.tree.memory_limit}
    unlimited = [pid for pid in started if pid not in limited or pid not in facts.ownership.tree_of]
    shut_out = [pid for pid in unlimited if started[pid].shut_out_of]
    others = [pid for pid in unlimited if pid not in shut_out]
    for subject, pids, remedy in (("jobs", others, None), ("shut-out", shut_out, SHUT_OUT)):
        if pids:
            ids = listed(started[pid].id or started[pid].starter.slot for pid in pids)
            yield Hit(f"no memory limit on {counted(len(pids), 'running job')}: {ids}", subject, pids, remedy=remedy)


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
    def kills(cgroup: Cgroup) -> int:
        return cgroup.counter("memory.events", "oom_kill") + cgroup.counter("memory.oom_control", "oom_kill")

    configured = {setting.value.strip("/").rpartition("/")[2] for setting in facts.config.each("BASE_CGROUP")}
    in_use = {tree.base for tree in facts.ownership.trees}
    for base in facts.node.census.cgroups:
        if base.path != "/" and (base.path in in_use or base.name in configured):
            # cgroup v2 counts a child's kills in its parent too, and v1 does not.
            inside = sum(kills(tree.main) for tree in facts.ownership.trees if tree.base == base.path)
            count = max(kills(base), inside) if base.hierarchy in (UNIFIED, "memory") else 0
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
    around = _around_jobs(facts)
    for cgroup in around:
        limit = cgroup.files.get("pids.max", "max")
        # Older kernels count a failure where the fork was tried, not where the limit is.
        below = (one for one in facts.node.census.cgroups if names.is_within(one.path, cgroup.path))
        can_bind = limit not in ("max", NEEDED["TasksMax"]) and cgroup.path != "/"
        count = max(one.counter("pids.events", "max") for one in below) if can_bind else 0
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
    count = root.counter("cgroup.stat", "nr_dying_descendants") if root else 0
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
    for base in sorted({tree.base for tree in _live_trees(facts)}) if service and facts.layout.unified else ():
        if not names.is_within(base, service or ""):
            yield Hit(f"jobs run in {base}, outside {service}", base, cgroup=base)
