"""What HTCondor's service needs from systemd, and whether it has it, now and after the next reload."""

from __future__ import annotations

import re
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
    "KillSignal": ("KillSignal",),
    "RestartKillSignal": ("RestartKillSignal",),
    "ExecStop": ("ExecStop",),
    "ProtectControlGroups": ("ProtectControlGroups",),
    "LimitCPU": ("LimitCPU",),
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


def _delegated_after(controllers: set[str], value: str) -> set[str]:
    """Each Delegate= adds to the earlier ones. One that is empty or false takes them all back."""
    if not value or value.lower() in FALSE:
        return set()
    if value.lower() in TRUE:
        return controllers.union(CONTROLLERS)
    return controllers.union(value.replace("blkio", "io").split())


def properties_from(unit: Unit, directives: Iterable[Directive]) -> dict[str, str]:
    """The properties that systemd would show after loading these directives."""
    values = {"Delegate": "no"}
    controllers: set[str] = set()
    for directive in directives:
        if directive.name == "Delegate":
            values["Delegate"] = "no" if directive.value.lower() in FALSE else "yes"
            controllers = _delegated_after(controllers, directive.value)
        else:
            values[directive.name] = directive.value
    tasks = values.get("TasksMax") or unit.manager.get("DefaultTasksMax", "infinity")
    percentage = re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+)%", tasks)
    if percentage:
        tasks = str(int(float(percentage[1]) * int(unit.manager["TaskCeiling"]) / 100))
    implied_policy = unit.manager.get("DefaultOOMPolicy", "stop")
    if values["Delegate"] == "yes":
        implied_policy = "continue"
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
    drop_ins = {basename(one.path) for one in unit.stored if ".d/" in one.path}
    loaded = unit.loaded.get("DropInPaths")
    return loaded is not None and any(f"/{name}" not in loaded for name in drop_ins)


def after_reload(unit: Unit) -> Mapping[str, str]:
    if _is_outdated(unit):
        return properties_from(unit, unit.stored)
    return unit.loaded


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


def _last_stored(unit: Unit, names: Sequence[str]) -> Directive | None:
    for directive in reversed(unit.stored):
        if directive.name in names:
            return directive
    return None


def _source(directive: Directive | None) -> str:
    return directive.source if directive else "systemd's default"


def source_of(unit: Unit, name: str) -> str:
    return _source(_last_stored(unit, [name]))


def audited(unit: Unit, name: str) -> Iterator[Directive]:
    """One of AUDITED as it is loaded, and then as it will be after a reload that is pending."""
    last = _last_stored(unit, AUDITED[name])
    if name in unit.loaded:
        yield Directive(AUDITED[name][0], unit.loaded[name], _source(last))
    if last and last.value and _is_outdated(unit):
        yield last._replace(source=f"{last.source}, after the next daemon-reload")


def drop_in_path(unit: Unit) -> str:
    return f"{UNIT_FOLDER}/{unit.name}.d/{DROP_IN}"


def with_drop_in(unit: Unit, ours: Sequence[Directive]) -> list[Directive]:
    """The unit's directives in systemd's order, if these were in our drop-in."""
    earlier = []
    later = []
    for directive in unit.stored:
        path = directive.path
        if path == drop_in_path(unit):
            continue
        if ".d/" in path and basename(path) > DROP_IN:
            later.append(directive)
        else:
            earlier.append(directive)
    return [*earlier, *ours, *later]


def unit_file(name: str, text: str) -> OwnFile:
    return OwnFile(f"{UNIT_FOLDER}/{name}", HEADER + text)


def wanted_by(target: str, name: str) -> OwnFile:
    """Starts a unit at boot. Unlike systemctl enable, a drop-in causes no daemon-reload."""
    return OwnFile(f"{UNIT_FOLDER}/{target}.d/{name.rpartition('.')[0]}.conf", f"{HEADER}[Unit]\nWants={name}\n")
