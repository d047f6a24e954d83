"""The pool's execute nodes, as its collector has them. Whoever can advertise there has written all of it."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from typing import Any, NamedTuple, TypedDict

from ...module_utils._engine.base import defaults
from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.base.text import printable
from . import bindings

_ROOST = ("Status", "Critical", "Warnings", "Rules", "Orphans", "CheckedAt", "ValidUntil", "Version")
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
        # A collector shows absent ads only to a query that names the attribute.
        clauses = ["Absent =?= true || Absent =!= true" if self.include_absent else "Absent =!= true"]
        clauses += [] if self.include_glideins else [f"!({_GLIDEIN})"]
        # A dynamic slot says nothing new about its machine, unless the site's constraint is about jobs.
        clauses += [self.constraint or "DynamicSlot =!= true"]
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
    is_number = isinstance(value, (int, float)) and math.isfinite(value)
    return value if is_number else printable(str(value)[:_LONGEST_VALUE])


def _count(value: object) -> int:
    return int(value) if isinstance(value, (int, float)) and _plain(value) and 0 < value < 1e6 else 0


def release_in(ad: Mapping[str, Any]) -> str | None:
    found = re.search(r"[0-9]+\.[0-9]+\.[0-9]+", str(ad.get("CondorVersion"))[:100])
    return found[0] if found else None


def _machine(ad: Mapping[str, Any], attributes: Sequence[str]) -> Machine:
    published = {f"Roost{name}": _plain(ad.get(f"Roost{name}")) for name in _ROOST}
    return {
        "version": release_in(ad),
        "system": _plain(ad.get("OpSysAndVer")),
        "cores": 0,
        "gpus": 0,
        "startds": 0,
        "roost": {name: value for name, value in published.items() if value is not None},
        "attributes": {name: _plain(ad.get(name)) for name in attributes},
    }


def machines_in(ads: Iterable[Mapping[str, Any]], attributes: Sequence[str] = ()) -> dict[str, Machine]:
    """By name, in lower case. The first slot of each startd speaks for all its slots."""
    machines: dict[str, Machine] = {}
    startds: set[tuple[str, str]] = set()
    for ad in ads:
        name, address = str(ad.get("Machine", "")).lower(), str(ad.get("MyAddress"))
        if (name, address) not in startds:
            startds.add((name, address))
            machine = machines.get(name) or machines.setdefault(name, _machine(ad, attributes))
            machine["startds"] += 1
            machine["cores"] += _count(ad.get("TotalCpus"))
            machine["gpus"] += _count(ad.get("TotalGPUs"))
    return machines


def is_host_name(name: str) -> bool:
    """No other text may become an inventory's name, since that reaches ssh's command line and Ansible's patterns."""
    return _HOST_NAME.fullmatch(name) is not None and _MEANS_MORE.fullmatch(name) is None


def ask_collector(pool: str, selection: Selection, timeout: float = defaults.TIMEOUT) -> dict[str, Machine]:
    htcondor = bindings.load("htcondor2")
    if selection.constraint:
        bindings.parsed_expression("constraint", selection.constraint)
    wanted = [*_ALWAYS, *(f"Roost{name}" for name in _ROOST), *selection.attributes]

    def ask(collector: Any) -> dict[str, Machine]:
        ads = collector.query(htcondor.AdType.Startd, selection.expression(), wanted)
        return machines_in(ads, selection.attributes)

    machines = bindings.from_collector(pool, timeout, ask)
    if not machines and not selection.constraint:
        raise RoostError(f"the collector {pool} shows no execute node: it may have just started, or hide them from us")
    return machines
