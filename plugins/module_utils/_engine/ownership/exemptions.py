"""What each exemption matches on this node. A mistyped exemption protects nothing, so a near miss stops a repair."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from posixpath import basename
from typing import Final, Literal

from ..base import names
from ..base.errors import OptionError
from ..base.spelling import is_typo
from ..base.text import listed
from ..model.places import UNIT_KINDS, cgroup_covers, unit_covers
from ..model.results import Exemption
from .facts import Facts

Option = Literal["exempt_accounts", "exempt_units", "exempt_cgroups"]
ACCOUNTS: Final = "exempt_accounts"
UNITS: Final = "exempt_units"
CGROUPS: Final = "exempt_cgroups"
_KIND_OF = {ACCOUNTS: "account", UNITS: "unit", CGROUPS: "cgroup"}
NEAR_MISS_REMEDY = "Correct it. If it is right for other nodes or other times, list both."
_SLOT_AND_HOST = re.compile(r"([a-z]+[0-9]+(?:_[0-9]+)?)(@[\w-]+)")


def _stem(name: str) -> str:
    """The part of a name that people remember. For a job's cgroup, that is its slot and its host's short name."""
    job = _SLOT_AND_HOST.search(name.lower())
    if job and not name.endswith(".service"):
        return job[0]
    if name.endswith(UNIT_KINDS):
        name = name.rpartition(".")[0]
    return name.lower().strip("*?@-._").removeprefix("condor_var_lib_condor_execute_")


def _is_same_kind(typed: str, real: str) -> bool:
    """Whether both are units, or neither is."""
    if real.endswith(UNIT_KINDS):
        return typed.endswith((*UNIT_KINDS, "*"))
    return not typed.endswith(UNIT_KINDS)


def _is_near(typed: str, real: str) -> bool:
    stem = _stem(typed)
    real_stem = _stem(real)
    without_host = real_stem.partition("@")[0]
    if stem and stem in (real_stem, without_host):
        return True
    if names.job_key(real):
        return "@" not in stem and is_typo(stem, without_host)
    # Across kinds, /htcondor would be a near miss of condor.service wherever no job has run yet.
    return _is_same_kind(typed, real) and is_typo(stem, real_stem)


def _first_near(typed: str, paths: Iterable[str]) -> str | None:
    for path in paths:
        if _is_near(typed, basename(path)):
            return path
    return None


def _meant_unit(entry: str, paths: Sequence[str]) -> str | None:
    units = [path for path in paths if path.endswith(UNIT_KINDS)]
    found = _first_near(entry, units)
    if found is None:
        return None
    return basename(found)


def _first_unmatched_part(parts: Sequence[str], paths: Sequence[str]) -> int:
    """The index of the first part of a path that leads to no cgroup, or else of its last part."""
    for index in range(1, len(parts) - 1):
        beginning = "/".join(parts[: index + 1])
        if not any(cgroup_covers(beginning, path) for path in paths):
            return index
    return len(parts) - 1


def _meant_cgroup(entry: str, facts: Facts, paths: Sequence[str], unprotected: Sequence[str]) -> str | None:
    """The first unmatched part is compared with every cgroup, and the parts after it only with HTCondor's."""
    of_htcondor: list[str] = []
    for tree in facts.ownership.trees:
        of_htcondor += [path for path in (tree.base, tree.path) if path in unprotected]
    parts = entry.split("/")
    candidates = [*of_htcondor, *unprotected]
    for index in range(_first_unmatched_part(parts, paths), len(parts)):
        found = _first_near(parts[index], candidates)
        if found:
            return "/".join([found, *parts[index + 1 :]])
        candidates = of_htcondor
    return None


def _jobs_outside(facts: Facts, covers: Callable[[str], bool]) -> list[str]:
    """For an exemption of HTCondor's service, the bases of the jobs that it does not reach."""
    service = facts.node.service_cgroup
    if not service or not covers(service):
        return []
    bases = set()
    for tree in facts.ownership.trees:
        units: list[str] = []
        for cgroup in tree.cgroups:
            units += [facts.node.census.unit_cgroup(pid) or tree.path for pid in cgroup.pids]
        if units and not facts.policy.exemption((), [tree.path, *units]):
            bases.add(tree.base)
    return sorted(bases)


def _described(facts: Facts, option: Option, entry: str, matches: bool, meant: str | None = None) -> Exemption:
    is_stored = entry in facts.policy.from_node
    return {"option": option, "entry": entry, "matches": matches, "meant": meant, "stored": is_stored}


def _describe_unit_or_cgroup(facts: Facts, option: Option, entry: str, paths: Sequence[str]) -> Exemption:
    def covers(path: str) -> bool:
        if option == UNITS:
            return unit_covers(entry, path)
        return cgroup_covers(entry, path)

    if any(covers(path) for path in paths):
        return {**_described(facts, option, entry, matches=True), "jobs_outside": _jobs_outside(facts, covers)}
    unprotected = [path for path in paths if not facts.policy.exemption((), [path])]
    if option == UNITS:
        return _described(facts, option, entry, matches=False, meant=_meant_unit(entry, unprotected))
    return _described(facts, option, entry, matches=False, meant=_meant_cgroup(entry, facts, paths, unprotected))


def describe_exemptions(facts: Facts) -> list[Exemption]:
    policy = facts.policy
    absent = facts.node.absent_exemptions
    described = []
    for entry in policy.exempt_accounts.entries:
        meant = absent.get(entry) or None
        described.append(_described(facts, ACCOUNTS, entry, matches=entry not in absent, meant=meant))
    if facts.reason_to_skip or not (policy.exempt_units or policy.exempt_cgroups):
        return described
    paths = sorted({cgroup.path for cgroup in facts.node.census.cgroups})
    for entry in policy.exempt_units:
        described.append(_describe_unit_or_cgroup(facts, UNITS, entry, paths))
    for entry in policy.exempt_cgroups:
        described.append(_describe_unit_or_cgroup(facts, CGROUPS, entry, paths))
    return described


def is_near_miss(exemption: Exemption) -> bool:
    return exemption["option"] != ACCOUNTS and exemption["meant"] is not None


def is_unknown_account(exemption: Exemption) -> bool:
    """An exemption that is stored on the node was checked against the pool when it was stored."""
    return exemption["option"] == ACCOUNTS and not exemption["matches"] and not exemption["stored"]


def in_words(exemption: Exemption, where: str) -> str:
    """What is wrong with an exemption that matches nothing, or not the jobs."""
    subject = f"in roost_{exemption['option']}"
    if exemption["stored"]:
        subject += " as the role watch has stored it"
    subject += f", {exemption['entry']!r}"
    if exemption["matches"]:
        return f"{subject} covers no job in {listed(exemption['jobs_outside'])} on {where}: those run outside it"
    if exemption["meant"]:
        subject += f" (did you mean {exemption['meant']!r}?)"
    return f"{subject} matches no {_KIND_OF[exemption['option']]} on {where}"


def check_exemptions(facts: Facts) -> None:
    for exemption in describe_exemptions(facts):
        if is_near_miss(exemption):
            raise OptionError(f"Nothing was changed: {in_words(exemption, 'this node')}. {NEAR_MISS_REMEDY}")
        if is_unknown_account(exemption) and not facts.policy.exemptions_checked:
            remedy = "Correct it. If it is for other nodes, use the playbooks or set exemptions_checked: true."
            raise OptionError(f"Nothing was changed: {in_words(exemption, 'this node')}. {remedy}")


def idle_exemptions(facts: Facts) -> list[str]:
    """Units and cgroups come and go, so one that matches nothing is named and stops nothing."""
    warnings = []
    for exemption in describe_exemptions(facts):
        if exemption["option"] == ACCOUNTS:
            continue
        if not exemption["matches"] or exemption["jobs_outside"]:
            warnings.append(in_words(exemption, "this node"))
    return warnings
