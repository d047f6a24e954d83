"""What each exemption matches on this node. One that is mistyped is none, so what it was to protect would be ended."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence

from ..base import names
from ..base.errors import OptionError
from ..base.spelling import is_typo
from ..base.text import listed
from ..model.places import UNIT_KINDS, cgroup_covers, unit_covers
from ..model.results import Exemption
from .facts import Facts

ACCOUNTS, UNITS, CGROUPS = "exempt_accounts", "exempt_units", "exempt_cgroups"
_SLOT_AND_HOST = re.compile(r"([a-z]+[0-9]+(?:_[0-9]+)?)(@[\w-]+)")


def _stem(name: str) -> str:
    """A job's cgroup goes by its slot and its host's first name."""
    job = _SLOT_AND_HOST.search(name.lower())
    if job and not name.endswith(".service"):
        return job[0]
    stem = name.rpartition(".")[0] if name.endswith(UNIT_KINDS) else name
    return stem.lower().strip("*?@-._").removeprefix("condor_var_lib_condor_execute_")


def _is_near(typed: str, real: str) -> bool:
    stem, real_stem = _stem(typed), _stem(real)
    if stem and stem in (real_stem, real_stem.partition("@")[0]):
        return True
    # Otherwise /htcondor would be a near miss of condor.service wherever no job has run yet.
    is_same_kind = typed.endswith((*UNIT_KINDS, "*")) if real.endswith(UNIT_KINDS) else not typed.endswith(UNIT_KINDS)
    if names.job_key(real):
        return "@" not in stem and is_typo(stem, real_stem.partition("@")[0])
    return is_same_kind and is_typo(stem, real_stem)


def _near(typed: str, paths: Iterable[str]) -> str | None:
    return next((path for path in paths if _is_near(typed, path.rpartition("/")[2])), None)


def _meant_unit(entry: str, paths: Sequence[str]) -> str | None:
    found = _near(entry, (path for path in paths if path.endswith(UNIT_KINDS)))
    return found and found.rpartition("/")[2]


def _meant_cgroup(entry: str, facts: Facts, paths: Sequence[str], unprotected: Sequence[str]) -> str | None:
    """The first name that leads nowhere may be misspelt or misplaced. A later one counts if it is HTCondor's."""
    parts = entry.split("/")
    known = 1
    while known < len(parts) - 1 and any(cgroup_covers("/".join(parts[: known + 1]), path) for path in paths):
        known += 1
    condors = [path for tree in facts.ownership.trees for path in (tree.base, tree.path) if path in unprotected]
    for index in range(min(known, len(parts) - 1), len(parts)):
        found = _near(parts[index], [*condors, *unprotected] if index <= known else condors)
        if found:
            return "/".join([found, *parts[index + 1 :]])
    return None


def _jobs_outside(facts: Facts, covers: Callable[[str], bool]) -> list[str]:
    """For an exemption of HTCondor's service, the bases of the jobs that it does not reach."""
    service = facts.node.unit and facts.node.unit.loaded.get("ControlGroup")
    if not service or not covers(service):
        return []
    bases = set()
    for tree in facts.ownership.trees:
        units = [facts.node.census.unit_cgroup(pid) or tree.path for cgroup in tree.cgroups for pid in cgroup.pids]
        if units and not facts.policy.exemption((), [tree.path, *units]):
            bases.add(tree.base)
    return sorted(bases)


def _described(facts: Facts, option: str, entry: str, matches: bool, meant: str | None) -> Exemption:
    is_stored = entry in facts.policy.from_node
    return {"option": option, "entry": entry, "matches": matches, "meant": meant, "stored": is_stored}


def _place(facts: Facts, option: str, entry: str, paths: Sequence[str]) -> Exemption:
    def covers(path: str) -> bool:
        return unit_covers(entry, path) if option == UNITS else cgroup_covers(entry, path)

    if any(map(covers, paths)):
        return {**_described(facts, option, entry, True, None), "jobs_outside": _jobs_outside(facts, covers)}
    unprotected = [path for path in paths if not facts.policy.exemption((), [path])]
    meant = _meant_unit(entry, unprotected) if option == UNITS else _meant_cgroup(entry, facts, paths, unprotected)
    return _described(facts, option, entry, False, meant)


def describe_exemptions(facts: Facts) -> list[Exemption]:
    policy, absent = facts.policy, facts.node.absent_exemptions
    described = [
        _described(facts, ACCOUNTS, entry, entry not in absent, absent.get(entry) or None)
        for entry in policy.exempt_accounts.entries
    ]
    if facts.reason_to_skip or not (policy.exempt_units or policy.exempt_cgroups):
        return described
    paths = sorted({cgroup.path for cgroup in facts.node.census.cgroups})
    described += [_place(facts, UNITS, entry, paths) for entry in policy.exempt_units]
    return described + [_place(facts, CGROUPS, entry, paths) for entry in policy.exempt_cgroups]


def is_near_miss(exemption: Exemption) -> bool:
    return exemption["option"] != ACCOUNTS and exemption["meant"] is not None


def is_unknown_account(exemption: Exemption) -> bool:
    """One that is stored on the node was checked against the pool then."""
    return exemption["option"] == ACCOUNTS and not exemption["matches"] and not exemption["stored"]


def in_words(exemption: Exemption, where: str) -> str:
    """What is wrong with an exemption that matches nothing, or not the jobs."""
    stored = " as the role watch has stored it" if exemption["stored"] else ""
    subject = f"in roost_{exemption['option']}{stored}, {exemption['entry']!r}"
    if exemption["matches"]:
        return f"{subject} covers no job in {listed(exemption['jobs_outside'])} on {where}: those run outside it"
    meant = f" (did you mean {exemption['meant']!r}?)" if exemption["meant"] else ""
    kind = exemption["option"].removeprefix("exempt_").removesuffix("s")
    return f"{subject}{meant} matches no {kind} on {where}"


NEAR_MISS_REMEDY = "Correct it. If it is right for other nodes or other times, list both."


def check_exemptions(facts: Facts) -> None:
    for exemption in describe_exemptions(facts):
        if is_near_miss(exemption):
            raise OptionError(f"Nothing was changed: {in_words(exemption, 'this node')}. {NEAR_MISS_REMEDY}")
        if is_unknown_account(exemption) and not facts.policy.exemptions_checked:
            remedy = "Correct it. If it is for other nodes, use the playbooks or set exemptions_checked: true."
            raise OptionError(f"Nothing was changed: {in_words(exemption, 'this node')}. {remedy}")


def idle_exemptions(facts: Facts) -> list[str]:
    """Units and cgroups come and go, so one that matches nothing is named and stops nothing."""
    places = (one for one in describe_exemptions(facts) if one["option"] != ACCOUNTS)
    return [in_words(one, "this node") for one in places if not one["matches"] or one["jobs_outside"]]
