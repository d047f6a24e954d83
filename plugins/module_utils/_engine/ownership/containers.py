"""What runs in HTCondor's Docker containers, and which of them have lost their starter."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..base import names
from ..model.node import Census, Cgroup, Container, Node, Process
from ..model.policy import Policy
from .accounts import account_of
from .attribute import Ownership
from .family import oldest_first


class Payload(NamedTuple):
    """A container's processes descend from Docker, not from the starter, so only its cgroup tells them."""

    container: Container
    cgroup: Cgroup
    processes: tuple[Process, ...]
    """Oldest first."""

    @property
    def root(self) -> Process:
        return self.processes[0]

    def starter_in(self, census: Census) -> Process | None:
        """The process that has its starter's pid, under any name. One that is younger has merely reused the pid."""
        starter = census.processes.get(self.container.starter_pid)
        if starter and not starter.ended and starter.started <= self.root.started:
            return starter
        return None


class Leftover(NamedTuple):
    payload: Payload
    key: str
    reason_to_spare: str | None


def _living_in(census: Census, cgroups: Sequence[Cgroup]) -> list[Process]:
    living = []
    for cgroup in cgroups:
        for pid in cgroup.pids:
            process = census.processes.get(pid)
            if process and not process.ended:
                living.append(process)
    return living


def find_payloads(census: Census, containers: Sequence[Container]) -> list[Payload]:
    if not containers or census.layout is None or not census.layout.job_hierarchies:
        return []
    by_id: dict[str | None, list[Cgroup]] = {}
    for cgroup in census.cgroups:
        if cgroup.hierarchy == census.layout.job_hierarchies[0]:
            by_id.setdefault(names.container_id(cgroup.path), []).append(cgroup)
    payloads = []
    for container in containers:
        cgroups = by_id.get(container.id, [])
        living = _living_in(census, cgroups)
        if living:
            outermost = min(cgroups, key=lambda cgroup: len(cgroup.path))
            payloads.append(Payload(container, outermost, oldest_first(living)))
    return payloads


def _starters_elsewhere(node: Node, ownership: Ownership, payloads: Sequence[Payload]) -> list[Process]:
    """An HTCondor in a container can share this Docker. The pids in its containers' names are not the node's."""
    in_jobs = set(ownership.verdicts)
    for payload in payloads:
        in_jobs.update(process.pid for process in payload.processes)
    starters = []
    for process in node.census.processes.values():
        if process.name == names.STARTER and process.namespace_depth and process.pid not in in_jobs:
            starters.append(process)
    return starters


def _cgroups_that_exempt(payload: Payload, census: Census) -> list[str]:
    """Whoever exempts docker.service means its containers, although their cgroups are beside it."""
    paths = [payload.cgroup.path]
    for process in (payload.root, *docker_daemons(census)):
        path = census.unit_cgroup(process.pid)
        if path:
            paths.append(path)
    return paths


def _reason_to_spare(payload: Payload, node: Node, policy: Policy, elsewhere: Sequence[Process]) -> str | None:
    if not payload.container.has_sandbox:
        return "it has no starter's scratch folder, so HTCondor may not have made it"
    if any(process.started <= payload.root.started for process in elsewhere):
        return "a starter in another PID namespace could own it"
    uids = {process.uid for process in payload.processes}
    accounts = [account_of(node, uid) for uid in uids]
    return policy.exemption(accounts, _cgroups_that_exempt(payload, node.census))


def docker_daemons(census: Census) -> list[Process]:
    return [process for process in census.processes.values() if process.name == "dockerd" and process.uid == 0]


def find_leftovers(node: Node, ownership: Ownership, policy: Policy, containers: Sequence[Container]) -> list[Leftover]:
    """The containers must have been listed after the census, or a job that has just ended would look like one."""
    payloads = find_payloads(node.census, containers)
    without_starter = [payload for payload in payloads if payload.starter_in(node.census) is None]
    if ownership.unknowns or not without_starter:
        return []
    elsewhere = _starters_elsewhere(node, ownership, payloads)
    leftovers = []
    for payload in without_starter:
        key = f"{node.census.boot_id}:{payload.container.name}"
        leftovers.append(Leftover(payload, key, _reason_to_spare(payload, node, policy, elsewhere)))
    return leftovers
