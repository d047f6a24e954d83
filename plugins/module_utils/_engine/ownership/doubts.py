"""Signs of a live job whose starter was not recognised. docs/safety.md lists them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..base import names
from ..base.text import listed
from ..model.node import Node, Process
from .process_map import ProcessMap


class Doubt(NamedTuple):
    """While there is one, nothing is an orphan and nothing is stale."""

    reason: str
    processes: tuple[Process, ...] = ()
    """Those that it is about. If one has ended since the census, it may only have been read too late."""


def find_doubts(node: Node, seen: ProcessMap) -> tuple[Doubt, ...]:
    doubts: list[Doubt] = []
    doubts += _about_starters(seen)
    doubts += _about_keepers(seen)
    doubts += _about_moved_starters(seen)
    doubts += _about_services(seen)
    doubts += _about_slots(node, seen)
    doubts += _about_unit(node, seen)
    return tuple(doubts)


def _about_starters(seen: ProcessMap) -> Iterator[Doubt]:
    for starter in seen.starters:
        if starter.doubt:
            yield Doubt(starter.doubt)


def _about_keepers(seen: ProcessMap) -> Iterator[Doubt]:
    job_parents = {process.pid for process in seen.job_parents}
    startds = seen.processes_of(names.STARTD)
    startd_and_below = {startd.pid for startd in startds}
    startd_and_below.update(seen.family.nearest_ancestors(startds))
    for keeper, children in seen.keepers.items():
        if keeper.pid in job_parents or keeper.pid in seen.ancestor_of:
            continue
        if keeper.pid in startd_and_below:
            # Even root's child counts: it can be a starter that someone has moved into its job's cgroup.
            possible_jobs = [child.pid for child in children]
        else:
            # Older releases do not give a tree to the job's account, so any account but root can be a job's.
            possible_jobs = [child.pid for child in children if child.uid != 0]
        if possible_jobs:
            yield Doubt(
                f"the root process {keeper.label} is the parent of {listed(possible_jobs)} in a job's cgroup, "
                "and is no recognised starter: run again when that job has ended",
                (keeper,),
            )


def _about_moved_starters(seen: ProcessMap) -> Iterator[Doubt]:
    outside_trees = {daemon.process.pid for daemon in seen.daemons}
    starters = {starter.pid for starter in seen.starters}
    for program in seen.census.programs:
        process = program.process
        if program.exe != names.STARTER or program.departed or process.pid in outside_trees:
            continue
        # A starter's own child is in the job's cgroup for a moment before it becomes the job.
        if process.pid in seen.ancestor_of or process.ppid in starters:
            continue
        yield Doubt(
            f"the starter {process.pid} is itself in a job's cgroup: move it back to HTCondor's service, "
            "or run again when its job has ended",
            (process,),
        )


def _about_services(seen: ProcessMap) -> Iterator[Doubt]:
    """A recognised startd accounts for each of its children. Without one, any root process can be a starter."""
    for service, daemons in seen.services.items():
        running = {daemon.exe for daemon in daemons if not daemon.departed}
        strangers = seen.of_other_accounts.get(service, [])
        if running:
            strangers = [process for process in strangers if process.uid == 0]
        if strangers and names.STARTD not in running:
            yield Doubt(
                f"{service} has no recognised startd, and runs {listed(one.label for one in strangers)}: "
                "HTCondor must run as root, from files with its own names, and without PrivatePIDs",
                tuple(strangers),
            )


def _about_slots(node: Node, seen: ProcessMap) -> Iterator[Doubt]:
    served = {starter.slot for starter in seen.starters}
    unserved = [ad.slot for ad in node.busy_slots if ad.slot not in served]
    if unserved:
        yield Doubt(f"the startd is busy in {listed(unserved)}, for which no starter is recognised: run again later")


def _about_unit(node: Node, seen: ProcessMap) -> Iterator[Doubt]:
    if node.unit:
        main = node.census.processes.get(int(node.unit.loaded.get("MainPID", 0)))
        if main and main.uid != 0:
            yield Doubt("HTCondor does not run as root, so its starters cannot be told from a job's")
    elif node.has_condor and not seen.processes_of(names.STARTD):
        yield Doubt("neither HTCondor's service nor its startd was found, so it may run unrecognised")
