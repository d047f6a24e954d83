"""The names of HTCondor's programs, and of the cgroups of HTCondor, systemd and container runtimes."""

from __future__ import annotations

import re
from collections.abc import Iterator

STARTER = "condor_starter"
STARTD = "condor_startd"
SCHEDD = "condor_schedd"
MASTER = "condor_master"
_OTHER_DAEMONS = "shadow procd shared_port collector negotiator credd kbdd gangliad defrag job_router rooster had preen"
DAEMONS = frozenset((STARTER, STARTD, SCHEDD, MASTER, *(f"condor_{name}" for name in _OTHER_DAEMONS.split())))
DEFAULT_UNIT = "condor.service"
CRON_JOB_LIST, CRON_JOB = "STARTD_CRON_JOBLIST", "ROOST"
WATCH_TIMER, WATCH_SERVICE = "roost-watch.timer", "roost-watch.service"
GUARD_SERVICE = "roost-guard.service"
RECORDER_SERVICE = "roost-signal-recorder.service"
PROBE_UNIT_PREFIX = "roost-probe-"
PROBE_FOLDER_PREFIX = f"/run/{PROBE_UNIT_PREFIX}"

_JOB = re.compile(r"(?:condor(?!.*\.slice$))?(_.+[0-9]@.+?|_.+_[0-9]+)(?:\.slice)?")
_UNIT_SUFFIXES = (".service", ".scope", ".socket", ".mount", ".swap")
_CONTAINER = re.compile(r".*[0-9a-f]{64}.*|docker|lxc|lxc\.payload.*|kubepods.*|libpod.*|machine(\.slice)?")


def job_key(name: str) -> str | None:
    """HTCondor's <EXECUTE>_<slot name or starter's pid>, if the name has one of its forms for a job."""
    if not name.startswith(("condor_", "_")) or is_unit(name):
        return None
    match = _JOB.fullmatch(name)
    return match[1] if match else None


def flatten(execute: str) -> str:
    return execute.replace("/", "_")


def slot_in(key: str) -> str | None:
    """A best guess for display: a slot's prefix may itself hold an underscore."""
    match = re.search(r"_([^_@]*[^_@0-9][0-9]+(?:_[0-9]+)?)@", key)
    return match[1] if match else None


def is_unit(name: str) -> bool:
    """Slices are left out, since HTCondor makes cgroups in systemd's, and names its own like them."""
    return name.endswith(_UNIT_SUFFIXES)


def is_container(name: str) -> bool:
    return _CONTAINER.fullmatch(name) is not None


def container_id(path: str) -> str | None:
    """Of the outermost container that holds this cgroup. Each of Docker's cgroup drivers has the id in the name."""
    match = re.search("[0-9a-f]{64}", path)
    return match[0] if match else None


def service_of(path: str) -> str | None:
    """The cgroup of the system service that holds this one."""
    for ancestor in lineage(path):
        if ancestor.endswith(".service"):
            return None if ancestor.startswith("/user.slice/") else ancestor
    return None


def lineage(path: str) -> Iterator[str]:
    """The root, and each cgroup from there down to this one."""
    yield "/"
    current = ""
    for name in filter(None, path.split("/")):
        current += f"/{name}"
        yield current


def is_within(path: str, ancestor: str) -> bool:
    return ancestor == "/" or path == ancestor or path.startswith(f"{ancestor}/")
