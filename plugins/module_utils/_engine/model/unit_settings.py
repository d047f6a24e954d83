"""What HTCondor's service needs from systemd, and whether it has it, now and after the next reload."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from posixpath import basename

from ..base.kernel_arguments import CONTROLLERS
from .condor_files import HEADER
from .edits import OwnFile
from .node import Directive, Unit

UNIT_FOLDER = "/etc/systemd/system"
DROP_IN = "zz-roost.conf"  # After the override.conf of systemctl edit.
NEEDED = {
    "Delegate": "yes",
    "DelegateSubgroup": "leaf",
    "OOMPolicy": "continue",
    "KillMode": "mixed",
    "TasksMax": "4194303",
}
AUDITED = {
    "TimeoutStopUSec": ("TimeoutStopSec", "TimeoutSec"),
    "RuntimeMaxUSec": ("RuntimeMaxSec",),
    "WatchdogUSec": ("WatchdogSec",),
    **{name: (name,) for name in ("KillSignal", "RestartKillSignal", "ExecStop", "ProtectControlGroups", "LimitCPU")},
    "MemoryMax": ("MemoryMax",),
}
"""Further properties that can cost jobs, each with the directives that set it. No role changes them."""
WITHOUT_LIMITS = {
    **dict.fromkeys(("MemoryMax", "MemoryHigh", "MemorySwapMax", "CPUQuotaPerSecUSec"), "infinity"),
    **dict.fromkeys(("AllowedCPUs", "AllowedMemoryNodes", "DeviceAllow", "IPAddressDeny", "SocketBindDeny"), ""),
    **dict.fromkeys(("IOReadBandwidthMax", "IOWriteBandwidthMax", "IOReadIOPSMax", "IOWriteIOPSMax"), ""),
    "DevicePolicy": "auto",
}
"""The properties that bind all in the service's cgroup, each with its value where it binds nothing."""
FEWEST_TASKS = 32767  # The lowest that HTCondor has ever shipped.
TRUE = ("1", "yes", "y", "true", "t", "on")
FALSE = ("0", "no", "n", "false", "f", "off")


def properties_from(unit: Unit, directives: Iterable[Directive]) -> dict[str, str]:
    """The properties that systemd would show after loading these directives."""
    values = {"Delegate": "no"}
    controllers: set[str] = set()
    for name, value, _ in directives:
        if name != "Delegate":
            values[name] = value
            continue
        values[name] = "no" if value.lower() in FALSE else "yes"
        added = CONTROLLERS if value.lower() in TRUE else value.replace("blkio", "io").split()
        controllers = controllers.union(added) if value and values[name] == "yes" else set()
    tasks = values.get("TasksMax") or unit.manager.get("DefaultTasksMax", "infinity")
    if tasks.endswith("%") and tasks[:-1].replace(".", "", 1).isdigit():
        tasks = str(int(float(tasks[:-1]) * int(unit.manager["TaskCeiling"]) / 100))
    implied_policy = "continue" if values["Delegate"] == "yes" else unit.manager.get("DefaultOOMPolicy", "stop")
    properties = {
        "Delegate": values["Delegate"],
        "DelegateControllers": " ".join(sorted(controllers)),
        "DelegateSubgroup": values.get("DelegateSubgroup", ""),
        "OOMPolicy": values.get("OOMPolicy") or implied_policy,
        "KillMode": values.get("KillMode") or "control-group",
        "TasksMax": tasks,
    }
    return {name: value for name, value in properties.items() if name in unit.loaded}


def _is_outdated(unit: Unit) -> bool:
    """systemd 252 does not notice a drop-in in a folder that is new."""
    if unit.loaded.get("NeedDaemonReload") == "yes":
        return True
    drop_ins = {basename(_file_of(one)) for one in unit.stored if ".d/" in _file_of(one)}
    loaded = unit.loaded.get("DropInPaths")
    return loaded is not None and any(f"/{name}" not in loaded for name in drop_ins)


def after_reload(unit: Unit) -> Mapping[str, str]:
    return properties_from(unit, unit.stored) if _is_outdated(unit) else unit.loaded


def is_sound(name: str, properties: Mapping[str, str]) -> bool:
    """A property that this systemd lacks is never at fault."""
    value = properties.get(name)
    if value is None:
        return True
    if name == "Delegate":
        delegated = properties.get("DelegateControllers", " ".join(CONTROLLERS)).replace("blkio", "io").split()
        return value == "yes" and set(CONTROLLERS) <= set(delegated)
    if name == "TasksMax":
        return not value.isdigit() or int(value) >= FEWEST_TASKS
    if name == "DelegateSubgroup":
        return bool(value)
    return value == NEEDED[name]


def source_of(unit: Unit, name: str) -> str:
    return next((one.source for one in reversed(unit.stored) if one.name == name), "systemd's default")


def audited(unit: Unit, name: str) -> Iterator[Directive]:
    """One of AUDITED as it is loaded, and then as it will be after a reload that is pending."""
    last = next((one for one in reversed(unit.stored) if one.name in AUDITED[name]), None)
    if name in unit.loaded:
        yield Directive(AUDITED[name][0], unit.loaded[name], last.source if last else "systemd's default")
    if last and last.value and _is_outdated(unit):
        yield last._replace(source=f"{last.source}, after the next daemon-reload")


def drop_in_path(unit: Unit) -> str:
    return f"{UNIT_FOLDER}/{unit.name}.d/{DROP_IN}"


def _file_of(directive: Directive) -> str:
    return directive.source.rpartition(", line ")[0]


def with_drop_in(unit: Unit, ours: Sequence[Directive]) -> list[Directive]:
    """The unit's directives in systemd's order, if these were in our drop-in."""
    sites = [directive for directive in unit.stored if _file_of(directive) != drop_in_path(unit)]
    later = [one for one in sites if ".d/" in _file_of(one) and basename(_file_of(one)) > DROP_IN]
    return [*(one for one in sites if one not in later), *ours, *later]


def unit_file(name: str, text: str) -> OwnFile:
    return OwnFile(f"{UNIT_FOLDER}/{name}", HEADER + text)


def wanted_by(target: str, name: str) -> OwnFile:
    """Starts a unit at boot. Unlike systemctl enable, a drop-in causes no daemon-reload."""
    return OwnFile(f"{UNIT_FOLDER}/{target}.d/{name.rpartition('.')[0]}.conf", f"{HEADER}[Unit]\nWants={name}\n")
