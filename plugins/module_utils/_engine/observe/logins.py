"""The parts of a node that act on a job's account from outside the job: cron, at, logind and systemd-oomd."""

from __future__ import annotations

import json
import re
from posixpath import basename

from ..base import names
from ..model.node import AccessFiles, Census, Logins, Unit
from ..system.clients import System
from ..system.files import Files
from . import unitfiles

LINGER_RULE = "/etc/polkit-1/rules.d/10-roost-linger.rules"
LINGER_FOLDER = "/var/lib/systemd/linger"
_OOMD_POLICIES = ("ManagedOOMSwap", "ManagedOOMMemoryPressure")


def parse_names(text: str | None) -> tuple[str, ...] | None:
    """cron and at compare whole lines, so a name with a space or a carriage return after it is another name."""
    if text is None:
        return None
    return tuple(line for line in text.split("\n") if line)


def _cron_access(files: Files) -> AccessFiles:
    allow = files.read("/etc/cron.allow")
    deny = files.read("/etc/cron.deny")
    if deny:  # cron does not see a name on a last line that has no newline.
        deny = deny[: deny.rfind("\n") + 1]
    # With neither file, Debian's cron admits everybody. cronie, whose daemon is crond, admits only root.
    return AccessFiles("cron", parse_names(allow), parse_names(deny), open_without_files=not files.program("crond"))


def _at_access(files: Files) -> AccessFiles:
    allow = files.read("/etc/at.allow")
    deny = files.read("/etc/at.deny")
    return AccessFiles("at", parse_names(allow), parse_names(deny), open_without_files=False)


def _access_files(files: Files) -> tuple[AccessFiles, ...]:
    installed = []
    if files.program("crontab"):
        installed.append(_cron_access(files))
    if files.program("at"):
        installed.append(_at_access(files))
    return tuple(installed)


def _denied_lingering(files: Files) -> tuple[str, ...]:
    """The accounts in our rule for polkit."""
    match = re.search(r"var jobAccounts = (\[.*\]);", files.read(LINGER_RULE) or "")
    if match is None:
        return ()
    return tuple(json.loads(match[1]))


def _read_files(files: Files) -> Logins:
    logins = Logins(_access_files(files), lingering=tuple(files.names_in(LINGER_FOLDER)))
    if files.exists("/usr/lib/polkit-1/polkitd"):
        logins = logins._replace(self_linger=True, linger_denied=_denied_lingering(files))
    stored = unitfiles.read(files, unitfiles.daemon_files(files, "logind.conf"), "Login", ("RemoveIPC",))
    if stored:
        logins = logins._replace(remove_ipc_stored=stored[-1])
    return logins


def _running_services(census: Census) -> set[str]:
    """The census tells that much faster than systemctl."""
    running = set()
    for cgroup in census.cgroups:
        if cgroup.pids and (service := names.service_of(cgroup.path)):
            running.add(basename(service).removesuffix(".service"))
    return running


def _removes_ipc(system: System, running: set[str]) -> bool | None:
    """None if logind cannot be asked."""
    if "systemd-logind" not in running or running.isdisjoint(("dbus", "dbus-broker")):
        return None
    answer = system.systemd.ask_logind("RemoveIPC")
    if answer is None:
        return None
    return answer == "v b true"


def _watched_by_oomd(system: System, unit: Unit) -> tuple[str, ...]:
    """The units above the jobs in which systemd-oomd may kill."""
    above_jobs = ("-.slice", unit.loaded.get("Slice") or "system.slice", unit.name)
    watched = []
    for properties in system.systemd.show(("Id", *_OOMD_POLICIES), *above_jobs):
        if any(properties.get(policy) == "kill" for policy in _OOMD_POLICIES):
            watched.append(properties["Id"])
    return tuple(watched)


def read_logins(system: System, census: Census, unit: Unit | None) -> Logins:
    running = _running_services(census)
    remove_ipc = _removes_ipc(system, running)
    oomd_cgroups: tuple[str, ...] = ()
    if "systemd-oomd" in running:
        oomd_cgroups = _watched_by_oomd(system, unit or Unit(names.DEFAULT_UNIT, {}))
    logins = system.deadline.call("the files of cron, at and logind", lambda: _read_files(system.files))
    return logins._replace(remove_ipc=remove_ipc, oomd_cgroups=oomd_cgroups)
