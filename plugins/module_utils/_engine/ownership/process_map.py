"""Where each process is and whom it descends from, in the terms of docs/safety.md. No verdict is given here."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence

from ..base import names
from ..base.names import MASTER, SCHEDD, STARTD
from ..model.node import Node, Process, Program
from ..model.policy import Policy
from .accounts import job_uids
from .claims import find_claims
from .family import Family, parent_of
from .starters import find_starters
from .trees import Tree, find_trees, members_of_trees, outside_trees

_INIT = 1
_CRON_AT_OR_LOGIN = re.compile(
    r"/system\.slice/(?:cron|crond|cronie|anacron|atd)\.service(?=/|$)|/user\.slice/user-\d+\.slice"
)


class ProcessMap:
    """A process is called unowned here if it is alive, is not ours, and descends from no starter and no schedd."""

    def __init__(self, node: Node, policy: Policy) -> None:
        census = node.census
        self.census = census
        self.family = Family(census)

        self.trees = find_trees(census, node.unit_name)
        self.tree_of = members_of_trees(census, self.trees)
        self.daemons = outside_trees(census.programs, self.trees)
        self.below_daemons = self.family.nearest_ancestors([daemon.process for daemon in self.daemons]).keys()
        self.services = _find_services(node, self.daemons)
        """The cgroups of HTCondor's services, each with its daemons."""

        self.starters = find_starters(self.daemons, node.config)
        self.job_parents = [starter.process for starter in self.starters] + self.processes_of(SCHEDD)
        """The starters and the schedds."""
        self.ancestor_of = self.family.nearest_ancestors(self.job_parents)
        self.claims = find_claims(self.trees, self.starters, self.tree_of, self.ancestor_of)
        self.job_uids = job_uids(node, self.trees, self.starters, policy)
        self._recognised = self._recognised_pids()

        self._unowned_in_trees: dict[tuple[str, str], list[Process]] = {}
        self.of_job_accounts: dict[str, list[Process]] = {}
        """The unowned outside the trees, by their cgroup: a service of HTCondor's, cron, at, or a user's logins."""
        self.of_other_accounts: dict[str, list[Process]] = {}
        """The same for all other accounts, without the recognised daemons."""
        self._sort_unowned()

        self.keepers = _root_parents(census.processes, self.tree_of)
        """Each with its children in job trees."""
        roots_in_trees = self._roots_in_trees()
        self.started_by_root = self._started_by_root(roots_in_trees)
        """Root's processes in job trees, and the descendants of those and of keepers."""
        self.possible_starters = self._possible_starters(roots_in_trees)

    def unowned_in(self, tree: Tree) -> Sequence[Process]:
        return self._unowned_in_trees.get((tree.base, tree.key), ())

    def processes_of(self, exe: str) -> list[Process]:
        return [daemon.process for daemon in self.daemons if daemon.exe == exe]

    def _recognised_pids(self) -> set[int]:
        pids = {process.pid for process in self.job_parents}
        for daemon in self.daemons:
            if daemon.exe in names.DAEMONS:
                pids.add(daemon.process.pid)
        return pids

    def _sort_unowned(self) -> None:
        ours = self.family.with_ancestors(self.census.own_pid)
        for pid, process in self.census.processes.items():
            if pid in self.ancestor_of or process.ended or pid in ours:
                continue
            tree = self.tree_of.get(pid)
            if tree:
                self._unowned_in_trees.setdefault((tree.base, tree.key), []).append(process)
                continue
            place = self._place_of(pid)
            if place is None:
                continue
            if process.uid in self.job_uids:
                self.of_job_accounts.setdefault(place, []).append(process)
            elif pid not in self._recognised:
                self.of_other_accounts.setdefault(place, []).append(process)

    def _place_of(self, pid: int) -> str | None:
        """None for a cgroup that a job's process has no way into."""
        cgroup = self.census.unit_cgroup(pid) or ""
        service = names.service_of(cgroup)
        if service in self.services:
            return service
        match = _CRON_AT_OR_LOGIN.match(cgroup)
        if match:
            return match[0]
        return None

    def _roots_in_trees(self) -> list[Process]:
        roots: list[Process] = []
        for members in self._unowned_in_trees.values():
            roots += [process for process in members if process.uid == 0]
        return roots

    def _started_by_root(self, roots_in_trees: Sequence[Process]) -> set[int]:
        other_keepers = list(self.keepers.keys() - set(self.job_parents))
        pids = {process.pid for process in roots_in_trees}
        pids.update(self.family.nearest_ancestors(roots_in_trees))
        pids.update(self.family.nearest_ancestors(other_keepers))
        return pids

    def _possible_starters(self, roots_in_trees: Sequence[Process]) -> list[Process]:
        """Root's parents in job trees, and the unrecognised root parents of a job account's process in the service."""
        possible = [process for process in roots_in_trees if self.family.has_children(process)]
        in_services: set[int] = set()
        for service in self.services:
            in_services.update(process.pid for process in self.of_job_accounts.get(service, ()))
        for parent in _root_parents(self.census.processes, in_services):
            if parent.pid not in self._recognised:
                possible.append(parent)
        return possible


def _find_services(node: Node, daemons: Sequence[Program]) -> dict[str, list[Program]]:
    services: dict[str, list[Program]] = {}
    if node.service_cgroup:
        services[node.service_cgroup] = []
    for daemon in daemons:
        service = node.census.service_of(daemon)
        # A tool such as condor_q, run by root from cron, does not make cron a service of HTCondor's.
        if service and daemon.exe in (MASTER, STARTD, SCHEDD):
            services.setdefault(service, []).append(daemon)
    return services


def _root_parents(processes: Mapping[int, Process], pids: Collection[int]) -> dict[Process, list[Process]]:
    """Each live root process but init that is not among these pids and has children among them, with the children."""
    parents: dict[Process, list[Process]] = {}
    for pid in pids:
        child = processes.get(pid)
        if child is None or child.ppid == _INIT or child.ppid in pids:
            continue
        parent = parent_of(processes, child)
        if parent and parent.uid == 0 and not parent.ended:
            parents.setdefault(parent, []).append(child)
    return parents
