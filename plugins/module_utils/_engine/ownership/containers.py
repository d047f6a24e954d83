"""What runs in HTCondor's Docker containers, and which of them have lost their starter."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..base import names
from ..model.node import Census, Cgroup, Container, Node, Process
from ..model.policy import Policy
from .accounts import account_of
from .attribute import Ownership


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
        """Under any name. A process that is younger than the container only has its starter's pid."""
        starter = census.processes.get(self.container.starter_pid)
        return starter if starter and not starter.ended and starter.started <= self.root.started else None


class Leftover(NamedTuple):
    payload: Payload
    key: str
    reason_to_spare: str | None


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
        members = (census.processes.get(pid) for cgroup in cgroups for pid in cgroup.pids)
        living = sorted((one for one in members if one and not one.ended), key=lambda one: (one.started, one.pid))
        if living:
            payloads.append(Payload(container, min(cgroups, key=lambda cgroup: len(cgroup.path)), tuple(living)))
    return payloads


def _starters_elsewhere(node: Node, ownership: Ownership, payloads: Sequence[Payload]) -> list[Process]:
    """An HTCondor in a container can share this Docker. The pids in its containers' names are not the node's."""
    in_jobs = {process.pid for payload in payloads for process in payload.processes} | ownership.verdicts.keys()
    return [
        process
        for process in node.census.processes.values()
        if process.name == names.STARTER and process.namespace_depth and process.pid not in in_jobs
    ]


def _reason_to_spare(payload: Payload, node: Node, policy: Policy, elsewhere: Sequence[Process]) -> str | None:
    if not payload.container.has_sandbox:
        return "it has no starter's scratch folder, so HTCondor may not have made it"
    if any(process.started <= payload.root.started for process in elsewhere):
        return "a starter in another PID namespace could own it"
    census = node.census
    accounts = [account_of(node, uid) for uid in {process.uid for process in payload.processes}]
    # Whoever exempts docker.service means its containers, although their cgroups are beside it.
    dockers = (census.unit_cgroup(process.pid) for process in docker_daemons(census))
    return policy.exemption(
        accounts, filter(None, (payload.cgroup.path, census.unit_cgroup(payload.root.pid), *dockers))
    )


def docker_daemons(census: Census) -> list[Process]:
    return [process for process in census.processes.values() if process.name == "dockerd" and process.uid == 0]


def find_leftovers(node: Node, ownership: Ownership, policy: Policy, containers: Sequence[Container]) -> list[Leftover]:
    """The containers must have been listed after the census, or a job that has just ended would look like one."""
    payloads = find_payloads(node.census, containers)
    alone = [payload for payload in payloads if payload.starter_in(node.census) is None]
    if ownership.unknowns or not alone:
        return []
    elsewhere = _starters_elsewhere(node, ownership, payloads)
    return [
        Leftover(one, f"{node.census.boot_id}:{one.container.name}", _reason_to_spare(one, node, policy, elsewhere))
        for one in alone
    ]
