"""The parts of a node that act on a job's account from outside the job: cron, at, logind and systemd-oomd."""

from __future__ import annotations

import json
import os
import re

from .. import names
from ..deadline import Deadline, is_installed
from ..model import Gate, Logins, Unit
from . import systemd, unitfiles
from .files import list_folder, read_text

LINGER_RULE = "/etc/polkit-1/rules.d/10-roost-linger.rules"
_LOGIND_FOLDERS = ("/etc/systemd", "/run/systemd", "/usr/local/lib/systemd", "/usr/lib/systemd")
_LOGIND = (
    *("org.freedesktop.login1", "/org/freedesktop/login1"),
    *("org.freedesktop.DBus.Properties", "Get", "ss", "org.freedesktop.login1.Manager"),
)


def parse_names(text: str | None) -> tuple[str, ...] | None:
    # cron and at compare whole lines, so a name with a space or a carriage return after it is another name.
    return None if text is None else tuple(filter(None, text.split("\n")))


def read_gates() -> tuple[Gate, ...]:
    # With neither file, Debian's cron admits everybody. cronie (crond) and at admit only root.
    services = {"cron": (is_installed("crontab"), not is_installed("crond")), "at": (is_installed("at"), False)}
    return tuple(
        Gate(name, parse_names(read_text(f"/etc/{name}.allow")), parse_names(read_text(f"/etc/{name}.deny")), is_open)
        for name, (installed, is_open) in services.items()
        if installed
    )


def _linger_denied() -> tuple[str, ...]:
    match = re.search(r"var jobAccounts = (\[.*\]);", read_text(LINGER_RULE) or "")
    return tuple(json.loads(match[1])) if match else ()


def _running_remove_ipc(deadline: Deadline) -> bool | None:
    # Connecting would start a stopped bus, and get-property a stopped logind, even with --auto-start=no.
    units = systemd.show(deadline, ("ActiveState",), "dbus.service", "systemd-logind.service")
    if any(unit["ActiveState"] != "active" for unit in units):
        return None
    answer = deadline.command("busctl", "--auto-start=no", "call", *_LOGIND, "RemoveIPC")
    return answer.out.strip() == "v b true" if answer.status == 0 else None


def _oomd_cgroups(deadline: Deadline, unit: Unit) -> tuple[str, ...]:
    units = ("systemd-oomd.service", "-.slice", unit.loaded.get("Slice") or "system.slice", unit.name)
    oomd, *above = systemd.show(deadline, ("Id", "ActiveState", "ManagedOOMSwap", "ManagedOOMMemoryPressure"), *units)
    if oomd["ActiveState"] != "active":
        return ()
    return tuple(
        one["Id"] for one in above if "kill" in (one.get("ManagedOOMSwap"), one.get("ManagedOOMMemoryPressure"))
    )


def read_logins(deadline: Deadline, unit: Unit | None) -> Logins:
    remove_ipc = _running_remove_ipc(deadline)
    oomd_cgroups = _oomd_cgroups(deadline, unit or Unit(names.DEFAULT_UNIT, {}))

    def read_files() -> Logins:
        main = next(filter(os.path.exists, (f"{folder}/logind.conf" for folder in _LOGIND_FOLDERS)), os.devnull)
        drop_ins = unitfiles.drop_ins(f"{folder}/logind.conf.d" for folder in _LOGIND_FOLDERS)
        stored = unitfiles.read([main, *drop_ins], "Login", ("RemoveIPC",))
        has_polkit = os.path.exists("/usr/lib/polkit-1/polkitd")
        return Logins(
            read_gates(),
            lingering=tuple(list_folder("/var/lib/systemd/linger")),
            self_linger=has_polkit,
            linger_denied=_linger_denied() if has_polkit else (),
            remove_ipc=remove_ipc,
            remove_ipc_stored=stored[-1] if stored else None,
            oomd_cgroups=oomd_cgroups,
        )

    return deadline.call("the files of cron, at and logind", read_files)
