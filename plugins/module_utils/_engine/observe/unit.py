"""Asks systemd about HTCondor's service."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Sequence

from ..base import names
from ..base.errors import UnreadableError
from ..model.node import Census, Program, Unit
from ..model.unit_settings import AUDITED, NEEDED, WITHOUT_LIMITS
from ..system.clients import System
from ..system.systemd import Systemd
from . import unitfiles

_PROPERTIES = (
    *NEEDED,
    *{**AUDITED, **WITHOUT_LIMITS},
    *("DelegateControllers", "Id", "LoadState", "ActiveState", "ControlGroup", "Slice", "MainPID"),
    *("FragmentPath", "DropInPaths", "NeedDaemonReload"),
)
_PACKAGED = ("/usr/lib/systemd/system", "/lib/systemd/system")


def _unit_of(program: Program, census: Census) -> str | None:
    service = names.service_of(program.cgroups.get(census.layout.unit_hierarchy, "")) if census.layout else None
    return service and service.rpartition("/")[2]


def leading_daemon(census: Census, daemons: Sequence[Program]) -> Program | None:
    """The daemon whose unit and configuration are audited, where a node has several instances of HTCondor."""

    def rank(daemon: Program) -> tuple[bool, bool, int]:
        return daemon.exe != names.STARTD, _unit_of(daemon, census) != names.DEFAULT_UNIT, daemon.process.started

    running = (daemon for daemon in daemons if daemon.exe in (names.STARTD, names.MASTER) and not daemon.departed)
    return min(running, key=rank, default=None)


def _stopped_unit(systemd: Systemd) -> str:
    services = systemd.show(("Id", "ExecStart", "UnitFileState"), "*.service")
    masters = [service for service in services if names.MASTER in service.get("ExecStart", "")]
    masters.sort(key=lambda unit: (unit.get("UnitFileState") != "enabled", unit["Id"] != names.DEFAULT_UNIT))
    return masters[0]["Id"] if masters else names.DEFAULT_UNIT


def read_unit(system: System, census: Census, leader: Program | None) -> Unit:
    systemd = system.systemd
    if not system.files.is_folder("/run/systemd/system"):
        raise UnreadableError("this node was not booted with systemd")
    name = _unit_of(leader, census) if leader and census.layout else _stopped_unit(systemd)
    if name is None:
        raise UnreadableError("HTCondor is running, but not as a systemd service")
    (loaded,) = systemd.show(_PROPERTIES, name)
    if loaded.get("LoadState") != "loaded":
        raise UnreadableError(f"no unit that runs HTCondor was found: {name} is {loaded.get('LoadState')}")
    return Unit(name, loaded)


def with_unit_files(system: System, unit: Unit) -> Unit:
    """Adds what the unit would be after a reload."""
    name, loaded, files = unit.name, unit.loaded, system.files
    (manager,) = system.systemd.show(("Version", "UnitPath", "DefaultOOMPolicy", "DefaultTasksMax"))

    def read_files() -> Unit:
        search_path = manager.get("UnitPath", "").split()
        in_path = (f"{folder}/{name}" for folder in search_path)
        fragment = next(filter(files.exists, in_path), loaded["FragmentPath"])
        paths = [fragment, *unitfiles.drop_ins(files, unitfiles.drop_in_folders(name, search_path))]
        packaged = next(filter(files.exists, (f"{folder}/{name}" for folder in _PACKAGED)), None)
        shadowed = packaged if packaged and not posixpath.samestat(*map(files.status, (packaged, fragment))) else None
        stored = unitfiles.read(files, paths, "Service", set(NEEDED).union(*AUDITED.values()))
        # What a TasksMax in percent refers to.
        ceiling = min(int(files.read(f"/proc/sys/kernel/{limit}") or 0) for limit in ("pid_max", "threads-max"))
        return Unit(name, loaded, stored, {**manager, "TaskCeiling": str(ceiling)}, shadowed)

    return system.deadline.call(f"the files of {name}", read_files)


def read_environment(system: System) -> list[str]:
    """The NAME=value entries that a stopped service would start with."""
    if not system.files.is_folder("/run/systemd/system"):
        return []
    unit, files = _stopped_unit(system.systemd), system.files
    (properties,) = system.systemd.show(("Environment", "EnvironmentFiles"), unit)

    def read() -> list[str]:
        entries = shlex.split(properties.get("Environment", ""))
        for path in re.findall(r"^(.*) \(ignore_errors=", properties.get("EnvironmentFiles", ""), re.MULTILINE):
            lines = (line.strip() for line in (files.read(path) or "").splitlines())
            entries += [" ".join(shlex.split(line)) for line in lines if re.match(r"\w*CONDOR_", line, re.IGNORECASE)]
        return entries

    return system.deadline.call(f"the environment of {unit}", read)
