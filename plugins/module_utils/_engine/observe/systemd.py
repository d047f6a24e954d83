"""Asks systemd about HTCondor's service."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Sequence

from .. import names
from ..deadline import Deadline
from ..errors import UnreadableError
from ..model import Census, Program, Unit
from ..unit_settings import NEEDED
from . import unitfiles
from .files import read_text

_PROPERTIES = (
    *NEEDED,
    *("DelegateControllers", "Id", "LoadState", "ActiveState", "ControlGroup", "Slice", "MainPID"),
    *("FragmentPath", "NeedDaemonReload"),
)
_PACKAGED = ("/usr/lib/systemd/system", "/lib/systemd/system")


def parse_show(text: str) -> list[dict[str, str]]:
    """One mapping for each unit. A property that is repeated gets one line for each value."""
    units = []
    for block in filter(None, text.strip("\n").split("\n\n")):
        properties: dict[str, str] = {}
        for line in block.split("\n"):
            name, _, value = line.partition("=")
            properties[name] = f"{properties[name]}\n{value}" if name in properties else value
        units.append(properties)
    return units


def show(deadline: Deadline, properties: Iterable[str], *units: str) -> list[dict[str, str]]:
    return parse_show(deadline.output("systemctl", "show", "--all", f"--property={','.join(properties)}", "--", *units))


def _unit_of(program: Program, census: Census) -> str | None:
    service = names.service_of(program.cgroups.get(census.layout.unit_hierarchy, "")) if census.layout else None
    return service and service.rpartition("/")[2]


def leading_daemon(census: Census, daemons: Sequence[Program]) -> Program | None:
    """The daemon whose unit and configuration are audited, where a node has several instances of HTCondor."""
    order = (names.STARTD, names.MASTER)
    running = [daemon for daemon in daemons if daemon.exe in order and not daemon.departed]
    return min(
        running,
        key=lambda daemon: (
            daemon.exe != order[0],
            _unit_of(daemon, census) != names.DEFAULT_UNIT,
            daemon.process.started,
        ),
        default=None,
    )


def _stopped_unit(deadline: Deadline) -> str:
    services = show(deadline, ("Id", "ExecStart", "UnitFileState"), "*.service")
    masters = [service for service in services if names.MASTER in service.get("ExecStart", "")]
    masters.sort(key=lambda unit: (unit.get("UnitFileState") != "enabled", unit["Id"] != names.DEFAULT_UNIT))
    return masters[0]["Id"] if masters else names.DEFAULT_UNIT


def _task_ceiling() -> str:
    """What a TasksMax in percent refers to."""
    return str(min(int(read_text(f"/proc/sys/kernel/{name}") or 0) for name in ("pid_max", "threads-max")))


def read_unit(deadline: Deadline, census: Census, leader: Program | None) -> Unit:
    if not os.path.isdir("/run/systemd/system"):
        raise UnreadableError("this node was not booted with systemd")
    name = _unit_of(leader, census) if leader and census.layout else _stopped_unit(deadline)
    if name is None:
        raise UnreadableError("HTCondor is running, but not as a systemd service")
    (loaded,) = show(deadline, _PROPERTIES, name)
    if loaded.get("LoadState") != "loaded":
        raise UnreadableError(f"no unit that runs HTCondor was found: {name} is {loaded.get('LoadState')}")
    return Unit(name, loaded)


def with_files(deadline: Deadline, unit: Unit) -> Unit:
    """Adds what the unit would be after a reload."""
    name, loaded = unit.name, unit.loaded
    (manager,) = show(deadline, ("Version", "UnitPath", "DefaultOOMPolicy", "DefaultTasksMax"))

    def read_files() -> Unit:
        search_path = manager.get("UnitPath", "").split()
        in_path = (f"{folder}/{name}" for folder in search_path)
        fragment = next(filter(os.path.exists, in_path), loaded["FragmentPath"])
        files = [fragment, *unitfiles.drop_ins(unitfiles.drop_in_folders(name, search_path))]
        packaged = next(filter(os.path.exists, (f"{folder}/{name}" for folder in _PACKAGED)), None)
        shadowed = packaged if packaged and not os.path.samefile(packaged, fragment) else None
        stored = unitfiles.read(files, "Service", NEEDED)
        return Unit(name, loaded, stored, {**manager, "TaskCeiling": _task_ceiling()}, shadowed)

    return deadline.call(f"the files of {name}", read_files)


def read_environment(deadline: Deadline, unit: str) -> list[str]:
    """The NAME=value entries that a stopped service would start with."""
    (properties,) = show(deadline, ("Environment", "EnvironmentFiles"), unit)

    def read() -> list[str]:
        entries = shlex.split(properties.get("Environment", ""))
        for path in re.findall(r"^(.*) \(ignore_errors=", properties.get("EnvironmentFiles", ""), re.MULTILINE):
            lines = (line.strip() for line in (read_text(path) or "").splitlines())
            entries += [" ".join(shlex.split(line)) for line in lines if re.match(r"\w*CONDOR_", line, re.IGNORECASE)]
        return entries

    return deadline.call(f"the environment of {unit}", read)
