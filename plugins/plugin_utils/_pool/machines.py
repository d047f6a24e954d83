"""The pool's execute nodes, as its collector has them. Whoever can advertise there has written all of it."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from typing import NamedTuple, TypedDict

from ...module_utils._engine.base import defaults
from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.base.text import printable
from . import bindings

_PUBLISHED = (
    "RoostStatus",
    "RoostCritical",
    "RoostWarnings",
    "RoostRules",
    "RoostOrphans",
    "RoostCheckedAt",
    "RoostValidUntil",
    "RoostVersion",
)
_ALWAYS = ("Machine", "MyAddress", "CondorVersion", "OpSysAndVer", "TotalCpus", "TotalGPUs")
_GLIDEIN = "IS_GLIDEIN =?= true || IsGlidein =?= true || GLIDEIN_Site =!= undefined || GLIDEIN_Name =!= undefined"
_HOST_NAME = re.compile(r"[A-Za-z0-9]([A-Za-z0-9_.-]{0,251}[A-Za-z0-9])?")
# To Ansible or to ssh these are the controller itself, or all hosts.
_MEANS_MORE = re.compile(r"all|ungrouped|localhost(\..*)?|127\.[0-9.]+|0[0-9.]*|0x[0-9a-f.x]+|[0-9]+", re.IGNORECASE)
_LONGEST_VALUE = 4096


class Selection(NamedTuple):
    constraint: str | None = None
    attributes: Sequence[str] = ()
    include_absent: bool = False
    include_glideins: bool = False

    def expression(self) -> str:
        presence = "Absent =!= true"
        if self.include_absent:  # A collector shows absent ads only to a query that names the attribute.
            presence = "Absent =?= true || Absent =!= true"
        clauses = [presence]
        if not self.include_glideins:
            clauses.append(f"!({_GLIDEIN})")
        # A dynamic slot says nothing new about its machine, unless the site's constraint is about jobs.
        clauses.append(self.constraint or "DynamicSlot =!= true")
        return " && ".join(f"({clause})" for clause in clauses)


class Machine(TypedDict):
    version: str | None
    system: object
    cores: int
    gpus: int
    startds: int
    roost: dict[str, object]
    attributes: dict[str, object]


def _plain(value: object) -> object:
    """An expression, a list or a nested ad stays its text, and is never evaluated."""
    if value is None or isinstance(value, Enum):  # The bindings give undefined and error as numbered members.
        return None
    if isinstance(value, (int, float)) and math.isfinite(value):
        return value
    return printable(str(value)[:_LONGEST_VALUE])


def _count(value: object) -> int:
    number = _plain(value)
    if isinstance(number, (int, float)) and 0 < number < 1e6:
        return int(number)
    return 0


def release_in(ad: Mapping[str, object]) -> str | None:
    found = re.search(r"[0-9]+\.[0-9]+\.[0-9]+", str(ad.get("CondorVersion"))[:100])
    return found[0] if found else None


def _machine(ad: Mapping[str, object], attributes: Sequence[str]) -> Machine:
    published = {}
    for name in _PUBLISHED:
        value = _plain(ad.get(name))
        if value is not None:
            published[name] = value
    return {
        "version": release_in(ad),
        "system": _plain(ad.get("OpSysAndVer")),
        "cores": 0,
        "gpus": 0,
        "startds": 0,
        "roost": published,
        "attributes": {name: _plain(ad.get(name)) for name in attributes},
    }


def machines_in(ads: Iterable[Mapping[str, object]], attributes: Sequence[str] = ()) -> dict[str, Machine]:
    """By name, in lower case. The first slot of each startd speaks for all its slots."""
    machines: dict[str, Machine] = {}
    startds: set[tuple[str, str]] = set()
    for ad in ads:
        name = str(ad.get("Machine", "")).lower()
        startd = (name, str(ad.get("MyAddress")))
        if startd in startds:
            continue
        startds.add(startd)
        if name not in machines:
            machines[name] = _machine(ad, attributes)
        machines[name]["startds"] += 1
        machines[name]["cores"] += _count(ad.get("TotalCpus"))
        machines[name]["gpus"] += _count(ad.get("TotalGPUs"))
    return machines


def is_host_name(name: str) -> bool:
    """No other text may become an inventory's name, since that reaches ssh's command line and Ansible's patterns."""
    return _HOST_NAME.fullmatch(name) is not None and _MEANS_MORE.fullmatch(name) is None


def ask_collector(pool: str, selection: Selection, timeout: float = defaults.TIMEOUT) -> dict[str, Machine]:
    htcondor = bindings.load("htcondor2")
    if selection.constraint:
        bindings.parsed_expression("constraint", selection.constraint)
    wanted = [*_ALWAYS, *_PUBLISHED, *selection.attributes]

    def ask(collector: bindings.Collector) -> dict[str, Machine]:
        ads = collector.query(htcondor.AdType.Startd, selection.expression(), wanted)
        return machines_in(ads, selection.attributes)

    machines = bindings.from_collector(pool, timeout, ask)
    if not machines and not selection.constraint:
        raise RoostError(f"the collector {pool} shows no execute node: it may have just started, or hide them from us")
    return machines
