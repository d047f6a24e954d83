"""The questions about processes: which jobs run, and whose is this one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..accounts import account_of
from ..attribute import Verdict
from ..audit import unknowns_of
from ..deadline import Deadline
from ..describe import describe_job, describe_strays, process_tree, strays_in_words
from ..errors import RoostError
from ..jobs import Job
from ..model import Process
from ..observe import procfs
from ..observe.details import read_commands
from ..observe.node import Observer
from ..rules.base import Scene
from ..survey import look_at, survey
from ..text import printable_tree
from ..watch.settings import Settings

_PATIENCE = 20


def _look(settings: Settings, asks_startd: bool) -> tuple[Observer, Scene]:
    observer = Observer(Deadline(min(settings.timeout, _PATIENCE)), settings.policy, asks_startd)
    scene = survey(observer, observer.essentials(), for_audit=False)
    # A busy startd is slow to answer, and the logs usually give the ids.
    if asks_startd or all(job.id for job in scene.jobs):
        return observer, scene
    observer.asks_startd = True
    return observer, look_at(observer.with_busy_slots(scene.node), scene.policy, scene.ownership, scene.details)


def _with_commands(observer: Observer, scene: Scene, processes: Sequence[Process]) -> Scene:
    commands = {**scene.details.commands, **read_commands(observer.deadline, processes)}
    return replace(scene, details=replace(scene.details, commands=commands))


def _whole(scene: Scene, job: Job) -> dict[str, Any]:
    rows = process_tree(scene.node, scene.details, job.processes, most=None)
    return {**describe_job(scene.node, scene.details, job), "processes": rows}


def _answer(scene: Scene, **answer: Any) -> dict[str, Any]:
    result: dict[str, Any] = printable_tree({**answer, "unknowns": [one._asdict() for one in unknowns_of(scene)]})
    return result


def jobs(settings: Settings, with_global_ids: bool) -> dict[str, Any]:
    observer, scene = _look(settings, with_global_ids)
    scene = _with_commands(observer, scene, [process for job in scene.jobs for process in job.processes])
    return _answer(scene, jobs=[_whole(scene, job) for job in scene.jobs])


def _process_of(pid: int) -> int:
    """top -H and the kernel's messages name threads."""
    try:
        return int(procfs.status_field(procfs.read_status(pid), b"\nTgid:\t"))
    except (OSError, ValueError):
        raise RoostError(f"there is no process {pid}") from None


def _why(scene: Scene, process: Process, job: Job | None) -> tuple[str, str]:
    ownership, pid = scene.ownership, process.pid
    if job and pid == job.starter.pid:
        return "other", f"it is the starter of {job.label}"
    if job:
        descends = pid in ownership.ancestor_of
        how = f"it descends from starter {job.starter.pid}" if descends else "it is in that job's cgroup"
        return "job", f"it belongs to {job.label}: {how}"
    if ownership.unknowns:
        return "unknown", "this node's starters cannot be established"
    for strays in (strays for strays in ownership.strays if process in strays.processes):
        group = strays_in_words(strays, describe_strays(scene.node, scene.details, strays))
        return strays.verdict.value, f"{strays.proof}. Its group: {group}"
    if ownership.verdicts.get(pid) is Verdict.JOB:
        return "job", "it descends from this node's schedd, or from a starter"
    return "other", "it has ended" if process.ended else "nothing ties it to a job, live or ended"


def who(settings: Settings, pid: int) -> dict[str, Any]:
    pid = _process_of(pid)
    observer, scene = _look(settings, asks_startd=True)
    process = scene.node.census.processes.get(pid)
    if process is None:
        raise RoostError(f"there is no process {pid}")
    job = next((job for job in scene.jobs if pid == job.starter.pid or process in job.processes), None)
    scene = _with_commands(observer, scene, [process, *(job.processes if job else ())])
    verdict, reason = _why(scene, process, job)
    return _answer(
        scene,
        pid=pid,
        user=account_of(scene.node, process.uid).name,
        command=scene.details.commands.get(pid) or process.name,
        cgroup=scene.node.census.job_cgroup(pid),
        verdict=verdict,
        reason=reason,
        job=_whole(scene, job) if job else None,
    )
