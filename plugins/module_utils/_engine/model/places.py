"""The units and cgroups that a site exempts: how people write them, and what they cover."""

from __future__ import annotations

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from ..base import names
from ..base.errors import OptionError

UNIT_KINDS = (".service", ".scope", ".slice")
_CONTROLLER = r"(?:memory|cpu|cpuacct|cpuset|freezer|devices|pids|blkio|io|net_cls|net_prio|perf_event|hugetlb)"
_HIERARCHY = rf"(?:{_CONTROLLER}(?:,{_CONTROLLER})*|(?:name=)?systemd|unified)"
# As in the file system, in /proc/PID/cgroup, and for libcgroup's tools.
_BEFORE_PATH = re.compile(rf"/?sys/fs/cgroup(?:/{_HIERARCHY})?(?=/|$)|[0-9]+:[\w,=]*:|{_HIERARCHY}:")
_PROCESS_LIST = re.compile(r"/(?:cgroup\.procs|tasks)$")


def _entries(option: str, given: Iterable[object], separator: str) -> list[str]:
    entries = []
    for entry in given:
        text = str(entry).strip()
        if not text or text == "None":
            raise OptionError(f"{option} has an empty entry")
        if text.startswith(("[", "'", '"')):
            raise OptionError(f"{option}: {text!r} looks like a part of a list. With -e, a list needs JSON.")
        entries += re.split(separator, text)
    return entries


def parse_units(given: Iterable[object]) -> tuple[str, ...]:
    units = _entries("exempt_units", given, r"[\s,]+")
    for unit in units:
        if "/" in unit or not unit.endswith((*UNIT_KINDS, "*")):
            raise OptionError(f"exempt_units: {unit!r} is not a unit's full name, such as cron.service")
    return tuple(units)


def _as_path(text: str) -> str:
    text = re.sub(r"/(?:\.?/)+", "/", text).removeprefix("./")
    if ".." in text.split("/"):
        raise OptionError(f"exempt_cgroups: write {text!r} without '..'")
    before = _BEFORE_PATH.match(text)
    if before:
        text = "/" + text[before.end() :].lstrip("/")
    elif not text.startswith(("/", "*")):
        text = f"*/{text}"  # As BASE_CGROUP is, which HTCondor puts below its own cgroup.
    return _PROCESS_LIST.sub("", text).rstrip("/") or "/"


def parse_cgroups(given: Iterable[object]) -> tuple[str, ...]:
    entries = _entries("exempt_cgroups", given, r"[\s,]+(?=[/*])")
    return tuple(_as_path(entry) for entry in entries)


def _whole_job(path: str) -> str:
    """Cuts a path off at the job's key, so that an exemption of any cgroup of a job covers all of its cgroups."""
    kept: list[str] = []
    for name in path.split("/"):
        key = names.job_key(name)
        if key:
            return "/".join([*kept, key])
        kept.append(name)
        if "@" in name and not names.is_unit(name):
            break
    return "/".join(kept)


def _is_within(cgroup: str, pattern: str) -> bool:
    return fnmatchcase(f"{cgroup}/", f"{pattern.rstrip('/')}/*")


def cgroup_covers(pattern: str, cgroup: str) -> bool:
    if _is_within(cgroup, pattern):
        return True
    return _is_within(cgroup, _whole_job(pattern)) or _is_within(_whole_job(cgroup), _whole_job(pattern))


def unit_covers(pattern: str, cgroup: str) -> bool:
    return any(fnmatchcase(name, pattern) for name in cgroup.split("/"))
