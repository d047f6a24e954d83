"""Asks systemd about HTCondor's service."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence

from ..base import names
from ..base.errors import UnreadableError
from ..model.node import Census, Program, Unit
from ..model.unit_settings import AUDITED, NEEDED, WITHOUT_LIMITS
from ..system.clients import System
from ..system.files import Files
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
    service = census.service_of(program)
    if service is None:
        return None
    return posixpath.basename(service)


def leading_daemon(census: Census, daemons: Sequence[Program]) -> Program | None:
    """The daemon whose unit and configuration are audited, where a node has several instances of HTCondor."""

    def rank(daemon: Program) -> tuple[bool, bool, int]:
        """A startd before a master, then the usual unit, then the oldest."""
        return daemon.exe != names.STARTD, _unit_of(daemon, census) != names.DEFAULT_UNIT, daemon.process.started

    running = (daemon for daemon in daemons if daemon.exe in (names.STARTD, names.MASTER) and not daemon.departed)
    return min(running, key=rank, default=None)


def _stopped_unit(systemd: Systemd) -> str:
    services = systemd.show(("Id", "ExecStart", "UnitFileState"), "*.service")
    masters = [service for service in services if names.MASTER in service.get("ExecStart", "")]
    masters.sort(key=lambda unit: (unit.get("UnitFileState") != "enabled", unit["Id"] != names.DEFAULT_UNIT))
    if masters:
        return masters[0]["Id"]
    return names.DEFAULT_UNIT


def _name_of_unit(systemd: Systemd, census: Census, leader: Program | None) -> str:
    if leader is None or census.layout is None:
        return _stopped_unit(systemd)
    name = _unit_of(leader, census)
    if name is None:
        raise UnreadableError("HTCondor is running, but not as a systemd service")
    return name


def read_unit(system: System, census: Census, leader: Program | None) -> Unit:
    systemd = system.systemd
    if not system.files.is_folder("/run/systemd/system"):
        raise UnreadableError("this node was not booted with systemd")
    name = _name_of_unit(systemd, census, leader)
    (loaded,) = systemd.show(_PROPERTIES, name)
    if loaded.get("LoadState") != "loaded":
        raise UnreadableError(f"no unit that runs HTCondor was found: {name} is {loaded.get('LoadState')}")
    return Unit(name, loaded)


def _packaged_file_hidden_by(files: Files, name: str, fragment: str) -> str | None:
    packaged = files.first_existing(_PACKAGED, name)
    if packaged and not posixpath.samestat(files.status(packaged), files.status(fragment)):
        return packaged
    return None


def _task_ceiling(files: Files) -> int:
    """What a TasksMax in percent refers to."""
    pid_max = int(files.read("/proc/sys/kernel/pid_max") or 0)
    threads_max = int(files.read("/proc/sys/kernel/threads-max") or 0)
    return min(pid_max, threads_max)


def _read_unit_files(files: Files, unit: Unit, manager: Mapping[str, str]) -> Unit:
    search_path = manager.get("UnitPath", "").split()
    fragment = files.first_existing(search_path, unit.name) or unit.loaded["FragmentPath"]
    drop_ins = unitfiles.drop_ins(files, unitfiles.drop_in_folders(unit.name, search_path))
    directives = set(NEEDED).union(*AUDITED.values())
    return unit._replace(
        shadowed_file=_packaged_file_hidden_by(files, unit.name, fragment),
        stored=unitfiles.read(files, [fragment, *drop_ins], "Service", directives),
        manager={**manager, "TaskCeiling": str(_task_ceiling(files))},
    )


def with_unit_files(system: System, unit: Unit) -> Unit:
    """Adds what the unit would be after a reload."""
    (manager,) = system.systemd.show(("Version", "UnitPath", "DefaultOOMPolicy", "DefaultTasksMax"))
    return system.deadline.call(f"the files of {unit.name}", lambda: _read_unit_files(system.files, unit, manager))


def _environment_of(files: Files, properties: Mapping[str, str]) -> list[str]:
    entries = shlex.split(properties.get("Environment", ""))
    for path in re.findall(r"^(.*) \(ignore_errors=", properties.get("EnvironmentFiles", ""), re.MULTILINE):
        for line in (files.read(path) or "").splitlines():
            if re.match(r"\w*CONDOR_", line.strip(), re.IGNORECASE):
                entries.append(" ".join(shlex.split(line.strip())))
    return entries


def read_environment(system: System) -> list[str]:
    """The NAME=value entries that a stopped service would start with."""
    if not system.files.is_folder("/run/systemd/system"):
        return []
    unit = _stopped_unit(system.systemd)
    (properties,) = system.systemd.show(("Environment", "EnvironmentFiles"), unit)
    return system.deadline.call(f"the environment of {unit}", lambda: _environment_of(system.files, properties))
