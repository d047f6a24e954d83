"""Rules about what hangs and leftovers hold on to."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from ..base.text import duration, listed, printable
from ..model.judge import FEWEST_FAILURES
from ..model.node import HUNG_SECONDS, HungMount, Scratch
from ..model.remedies import Remedy, by_hand
from ..model.results import CRITICAL, WARNING
from ..ownership.facts import Facts
from ..ownership.jobs import jobs_with
from .base import Hit, rule

_RESTORE = "Restore the mount's server or daemon, and the jobs go on."


def _remedy_for(mount: HungMount) -> Remedy | None:
    if mount.family != "fuse" or mount.device is None:
        return None
    abort = f"echo 1 > /sys/fs/fuse/connections/{mount.device.partition(':')[2]}/abort"
    return by_hand(f"{_RESTORE} Failing that, this makes their reads fail: {abort}.")


@rule(
    "mount-hung",
    WARNING,
    cause=f"A FUSE or NFS mount has left processes of jobs or of HTCondor without an answer for {HUNG_SECONDS} "
    f"seconds. It is critical from {FEWEST_FAILURES} jobs on.",
    remedy=by_hand(f"{_RESTORE} Failing that, umount -f makes their reads fail."),
)
def mount_hung(facts: Facts) -> Iterator[Hit]:
    for mount in facts.details.hung_mounts:
        jobs = jobs_with(facts.jobs, mount.pids)
        waiting = [job.label for job in jobs]
        of_jobs = {process.pid for job in jobs for process in job.processes}
        others = [facts.node.census.processes[pid].label for pid in mount.pids if pid not in of_jobs]
        yield Hit(
            f"{mount.name} ({mount.family}) does not answer, and {listed([*waiting, *others], 10)} must wait for it",
            mount.name,
            mount.pids,
            severity=CRITICAL if len(jobs) >= FEWEST_FAILURES else WARNING,
            remedy=_remedy_for(mount),
            evidence={"mount": mount.name, "jobs": [job.id for job in jobs]},
        )


def _removal(scratch: Scratch) -> str:
    name = shlex.quote(printable(scratch.name))
    if scratch.kind == "volume":
        return f"lvremove {name}"
    if scratch.has_mounts:
        return f"umount --recursive {name}; rm -rf --one-file-system {name}"
    return f"rm -rf --one-file-system {name}"


@rule(
    "scratch-left",
    WARNING,
    cause="A job's scratch folder or logical volume has outlived its starter. The startd tries only once to remove a "
    "folder, so on a busy node it keeps its space until HTCondor restarts.",
    remedy=by_hand("End any orphans first. Then remove it with the command that the finding gives."),
)
def scratch_left(facts: Facts) -> Iterator[Hit]:
    if facts.ownership.unknowns:  # Its starter may be among those that could not be told.
        return
    for scratch in facts.details.scratch:
        age = max(0, facts.node.census.now - scratch.changed)
        yield Hit(
            f"the scratch {scratch.kind} {scratch.name} has no starter, and is {duration(age)} old",
            scratch.name,
            remedy=by_hand(f"End any orphans first. Then run, on the node: {_removal(scratch)}."),
            evidence={"age_seconds": round(age), "removal": _removal(scratch)},
        )
