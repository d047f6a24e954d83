"""Which job trees keep their slot's next job out."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..base import versions
from .facts import Facts
from .jobs import Job
from .trees import Tree


class Blocked(NamedTuple):
    tree: Tree
    shut_out: Job | None
    """The running job that has failed to enter it."""


def clears_sub_cgroups(facts: Facts) -> bool:
    """Before each job a starter removes the slot's old cgroup. Older releases try one plain rmdir."""
    return facts.node.config is not None and facts.node.config.version in versions.RECURSIVE_CLEAN_UP


def is_older_than_claimants(facts: Facts, tree: Tree) -> bool:
    census = facts.node.census
    claimants = facts.ownership.claims[tree.id]
    return all(tree.is_older_than(census.start_time(starter.process)) for starter in claimants)


def _outlasts_clean_up(facts: Facts, tree: Tree) -> bool:
    """Whether the next starter will fail to remove it."""
    if tree.is_invalid or not clears_sub_cgroups(facts):
        return True
    for pid in tree.main.pids:
        process = facts.node.census.processes.get(pid)
        if process and (process.kill_pending or process.pid in facts.details.stuck):
            return True
    return False


def _is_in_use(facts: Facts, tree: Tree) -> bool:
    """A live pilot's tree looks blocked too, since it hands controllers to its own sub-cgroups."""
    has_job = any(pid in facts.ownership.ancestor_of for pid in tree.main.pids)
    return has_job or not is_older_than_claimants(facts, tree)


def _looks_blocked(tree: Tree) -> bool:
    return tree.is_invalid or (bool(tree.handed_down) and tree.has_sub_cgroups)


def blocked_trees(facts: Facts) -> Iterator[Blocked]:
    if facts.ownership.unknowns:
        return
    shut_out = {job.shut_out_of.id: job for job in facts.jobs if job.shut_out_of}
    for tree in facts.ownership.trees:
        if not _looks_blocked(tree):
            continue
        if tree.id in shut_out:
            yield Blocked(tree, shut_out[tree.id])
        elif _outlasts_clean_up(facts, tree) and not _is_in_use(facts, tree):
            yield Blocked(tree, None)


def reason_to_leave_blocked(facts: Facts, tree: Tree) -> str | None:
    """Why a claimed tree cannot be mended while its claimant lives."""
    if not is_older_than_claimants(facts, tree):
        return "it has changed since its starter began, so its sub-cgroups may be the job's own"
    if tree.is_invalid or tree.leaf:
        return "only its removal would help, and its starter still reads it"
    return None
