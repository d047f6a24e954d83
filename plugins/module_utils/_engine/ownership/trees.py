"""Which cgroups are job trees."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..base import names
from ..model.node import UNIFIED, Census, Cgroup, Layout, Program


class Tree(NamedTuple):
    """All the cgroups of one slot under one base: <U>, <U>.slice and condor<U>, in each hierarchy."""

    base: str
    key: str
    cgroups: tuple[Cgroup, ...]
    """The one that carries the limits comes first."""

    @property
    def id(self) -> str:
        return f"{self.base.rstrip('/')}/{self.key}"

    @property
    def main(self) -> Cgroup:
        return self.cgroups[0]

    @property
    def path(self) -> str:
        return self.main.path

    @property
    def leaf(self) -> str:
        """Where the starter puts the job, relative to the main cgroup."""
        if self.path.endswith(".slice"):
            return f"{self.key}.scope/"
        return ""

    @property
    def slot(self) -> str | None:
        return names.slot_in(self.key)

    @property
    def is_populated(self) -> bool:
        return any(cgroup.pids for cgroup in self.cgroups)

    @property
    def is_frozen(self) -> bool:
        return any(cgroup.is_frozen for cgroup in self.cgroups)

    @property
    def is_frozen_on_v1(self) -> bool:
        return any(cgroup.files.get("freezer.state", "THAWED") != "THAWED" for cgroup in self.cgroups)

    @property
    def handed_down(self) -> list[str]:
        """The controllers that the job's own cgroup gives to its children."""
        return self.main.words(f"{self.leaf}cgroup.subtree_control")

    @property
    def is_invalid(self) -> bool:
        return self.main.files.get(f"{self.leaf}cgroup.type") == "domain invalid"

    @property
    def takes_no_process(self) -> bool:
        return self.is_invalid or bool(self.handed_down)

    @property
    def has_sub_cgroups(self) -> bool:
        """The leaf is HTCondor's own, and does not count."""
        if self.leaf:
            return self.main.descendants > 1
        return self.main.descendants > 0

    def is_older_than(self, moment: float) -> bool:
        return all(cgroup.modified < moment for cgroup in self.cgroups)

    @property
    def is_ssh_remnant(self) -> bool:
        """The empty <U> that condor_ssh_to_job always leaves on cgroup v2."""
        main = self.main
        if len(self.cgroups) > 1 or main.hierarchy != UNIFIED:
            return False
        return main.name == self.key and not main.pids and not main.descendants

    @property
    def memory_limit(self) -> int | None:
        return self.main.memory_limit


def _foreign_cgroups(census: Census, layout: Layout, unit: str) -> set[str]:
    """The cgroups of containers and of units other than HTCondor's."""
    ours = {unit}
    for program in census.programs:
        if program.exe in (names.MASTER, names.STARTD, names.SCHEDD, names.STARTER):
            ours.update(program.cgroups.get(layout.unit_hierarchy, "").split("/"))
    foreign = set()
    for cgroup in census.cgroups:
        name = cgroup.name
        if name == "init.scope":
            foreign.add(cgroup.parent)
        elif name in ours or name.startswith(names.PROBE_UNIT_PREFIX) or names.job_key(name):
            continue
        elif names.is_unit(name) or names.is_container(name) or _holds_namespace(census, cgroup):
            foreign.add(cgroup.path)
    return foreign - {"/"}


def _holds_namespace(census: Census, cgroup: Cgroup) -> bool:
    """Whether a process of it is in another PID namespace, as a container's are."""
    for pid in cgroup.pids:
        process = census.processes.get(pid)
        if process and process.namespace_depth:
            return True
    return False


def _is_job_cgroup(cgroup: Cgroup, key: str, layout: Layout, starter_pids: Iterable[int]) -> bool:
    if cgroup.by_systemd or cgroup.hierarchy not in layout.job_hierarchies:
        return False
    if cgroup.name.endswith(".slice") and not layout.unified:
        return False
    if "@" in key:
        return True
    # A name that merely ends in a number says little, so HTCondor must have left another trace.
    if cgroup.owner != 0 or f"{key}.scope/cgroup.type" in cgroup.files:
        return True
    return any(key.endswith(f"_{pid}") for pid in starter_pids)


def find_trees(census: Census, unit: str) -> list[Tree]:
    layout = census.layout
    if layout is None:
        return []
    foreign = _foreign_cgroups(census, layout, unit)
    program_pids = [program.process.pid for program in census.programs]
    members: dict[tuple[str, str], list[Cgroup]] = {}
    for cgroup in census.cgroups:
        key = names.job_key(cgroup.name)
        if not key or not _is_job_cgroup(cgroup, key, layout, program_pids):
            continue
        if foreign.isdisjoint(names.lineage(cgroup.parent)):
            members.setdefault((cgroup.parent, key), []).append(cgroup)

    def main_first(cgroup: Cgroup) -> tuple[int, bool, int]:
        """The hierarchy that limits memory, then a cgroup with processes, then the longest form of the name."""
        return layout.job_hierarchies.index(cgroup.hierarchy), not cgroup.pids, -len(cgroup.name)

    trees = []
    for (base, key), cgroups in sorted(members.items()):
        trees.append(Tree(base, key, tuple(sorted(cgroups, key=main_first))))
    return trees


def _trees_by_cgroup(trees: Sequence[Tree]) -> dict[str, dict[str, Tree]]:
    """By the hierarchy and the path of each of their cgroups."""
    found: dict[str, dict[str, Tree]] = {}
    for tree in trees:
        for cgroup in tree.cgroups:
            found.setdefault(cgroup.hierarchy, {})[cgroup.path] = tree
    return found


def members_of_trees(census: Census, trees: Sequence[Tree]) -> dict[int, Tree]:
    """The tree of each pid that is in one. Where hierarchies disagree, the one that limits memory decides."""
    if census.layout is None:
        return {}
    by_cgroup = _trees_by_cgroup(trees)
    tree_of: dict[int, Tree] = {}
    for hierarchy in reversed(census.layout.job_hierarchies):
        by_path = by_cgroup.get(hierarchy, {})
        for pid, path in census.placement[hierarchy].items():
            if path in by_path:
                tree_of[pid] = by_path[path]
    return tree_of


def _is_in_a_tree(program: Program, by_cgroup: dict[str, dict[str, Tree]]) -> bool:
    for hierarchy, path in program.cgroups.items():
        tree_paths = by_cgroup.get(hierarchy, {}).keys()
        if not tree_paths.isdisjoint(names.lineage(path)):
            return True
    return False


def outside_trees(programs: Sequence[Program], trees: Sequence[Tree]) -> list[Program]:
    by_cgroup = _trees_by_cgroup(trees)
    return [program for program in programs if not _is_in_a_tree(program, by_cgroup)]
