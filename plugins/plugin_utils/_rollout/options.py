"""What the site asks of one run of the rollout."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from ...module_utils._engine.base.durations import seconds
from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.model.arguments import Arguments
from .task_file import checked_task_file

Mode = Literal["roll out", "predict", "only look"]
_DURATIONS = ("drain_timeout", "reboot_timeout", "poll", "soak_timeout")
_LEAST = {"canary": 1, "drain_timeout": 1, "reboot_timeout": 1, "poll": 0, "soak_jobs": 0, "soak_timeout": 0}


@dataclass(frozen=True)
class Options:
    """Each is the variable roost_rollout_ and its name. Times are in seconds."""

    restart: bool
    reboot: bool
    name: str
    task_file: str | None
    max_closed: object
    max_closed_per_group: Mapping[str, object]
    canary: int
    soak_jobs: int
    soak_timeout: float | None
    soak_required: bool
    drain_timeout: float
    on_timeout: Literal["leave", "reopen"]
    reboot_timeout: float
    poll: float
    one_pass: bool
    clear: bool
    tasks_done: bool


@dataclass(frozen=True)
class Request:
    options: Options
    given: Collection[str]
    """The options that the site has set. The others have their defaults."""
    roles: Collection[str]
    """Those that the tags choose."""
    report_folder: Path
    mode: Mode = "roll out"


def _name(given: object) -> str:
    if isinstance(given, float):
        raise RoostError(f"roost_rollout_name: put it in quotes. As the number {given}, it may have lost a 0")
    if given is None:
        return ""
    return str(given).strip()


def checked_options(arguments: Arguments) -> Options:
    values = {**arguments, "name": _name(arguments["name"])}
    for name in _DURATIONS:
        if values[name] is not None:
            values[name] = seconds(f"roost_rollout_{name}", values[name])
    for name, least in _LEAST.items():
        if values[name] is not None and values[name] < least:
            raise RoostError(f"roost_rollout_{name} must be at least {least}, not {values[name]}")
    options = Options(**values)
    if options.soak_required and not options.soak_jobs:
        raise RoostError("roost_rollout_soak_required needs a roost_rollout_soak_jobs of 1 or more")
    if bool(options.name) != bool(options.task_file):
        raise RoostError(
            "roost_rollout_task_file and roost_rollout_name go together: a node remembers the tasks by that name"
        )
    if options.task_file:
        return replace(options, task_file=checked_task_file(options.task_file))
    return options
