"""The parts of a node that act on a job's account from outside the job: cron, at, logind and systemd-oomd."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from ..base import names
from ..model.node import AccessFiles, Census, Logins, Unit
from ..system.clients import System
from ..system.files import Files
from . import unitfiles

LINGER_RULE = "/etc/polkit-1/rules.d/10-roost-linger.rules"
LINGER_FOLDER = "/var/lib/systemd/linger"
_OOMD_POLICIES = ("ManagedOOMSwap", "ManagedOOMMemoryPressure")


def parse_names(text: str | None) -> tuple[str, ...] | None:
    # cron and at compare whole lines, so a name with a space or a carriage return after it is another name.
    return None if text is None else tuple(filter(None, text.split("\n")))


def _access_files(files: Files) -> Iterator[AccessFiles]:
    # With neither file, Debian's cron admits everybody. cronie (crond) and at admit only root.
    for service, program, is_open in (("cron", "crontab", not files.program("crond")), ("at", "at", False)):
        if files.program(program):
            allow, deny = (files.read(f"/etc/{service}.{kind}") for kind in ("allow", "deny"))
            if deny and service == "cron":  # It does not see a name on a last line that has no newline.
                deny = deny[: deny.rfind("\n") + 1]
            yield AccessFiles(service, parse_names(allow), parse_names(deny), is_open)


def _read_files(files: Files) -> Logins:
    stored = unitfiles.read(files, unitfiles.daemon_files(files, "logind.conf"), "Login", ("RemoveIPC",))
    has_polkit = files.exists("/usr/lib/polkit-1/polkitd")
    denied = re.search(r"var jobAccounts = (\[.*\]);", files.read(LINGER_RULE) or "") if has_polkit else None
    return Logins(
        tuple(_access_files(files)),
        lingering=tuple(files.names_in(LINGER_FOLDER)),
        self_linger=has_polkit,
        linger_denied=tuple(json.loads(denied[1])) if denied else (),
        remove_ipc_stored=stored[-1] if stored else None,
    )


def read_logins(system: System, census: Census, unit: Unit | None) -> Logins:
    # The census tells which services run, and much faster than systemctl.
    services = (names.service_of(cgroup.path) for cgroup in census.cgroups if cgroup.pids)
    running = {service.rpartition("/")[2].removesuffix(".service") for service in services if service}
    can_ask = "systemd-logind" in running and not running.isdisjoint(("dbus", "dbus-broker"))
    remove_ipc = system.systemd.ask_logind("RemoveIPC") if can_ask else None
    unit = unit or Unit(names.DEFAULT_UNIT, {})
    over_jobs = ("-.slice", unit.loaded.get("Slice") or "system.slice", unit.name)
    shown = system.systemd.show(("Id", *_OOMD_POLICIES), *over_jobs) if "systemd-oomd" in running else []
    return system.deadline.call("the files of cron, at and logind", lambda: _read_files(system.files))._replace(
        remove_ipc=None if remove_ipc is None else remove_ipc == "v b true",
        oomd_cgroups=tuple(one["Id"] for one in shown if "kill" in map(one.get, _OOMD_POLICIES)),
    )
