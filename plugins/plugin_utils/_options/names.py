"""Names that were probably meant to be one of our variables. Ansible ignores those without a word."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Iterable
from functools import cache

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.base.text import listed
from .._base.ansible_values import Variables
from .declared import COLLECTION, VARIABLES

_SAFEGUARD = re.compile(r"exempt|hosts|min_age|max_|reviewed|render_only|defer_reload")
_PLAYBOOKS_AND_ROLES = {"audit", "repair", "harden", "rollout", "revert", "watch"}
_WAYS_TO_SAY = {
    "exempt": "exempted exemption exemptions exclude excluded excludes exclusions except ignore ignored skip spare "
    "spared protect protected keep whitelist allowlist",
    "accounts": "account user users username usernames uid uids owner owners group groups",
    "units": "unit service services slice slices scope scopes",
    "cgroups": "cgroup path paths",
    "min": "minimum",
    "max": "maximum",
    "reviewed": "review approved",
}
_FILLERS = {"list", "orphan", "orphans", "systemd", "names", "patterns"}
_EXEMPTIONS = "roost_exempt_accounts, roost_exempt_units or roost_exempt_cgroups"
_IN_PLACE_OF = {
    "exempt": _EXEMPTIONS,
    **dict.fromkeys(("exempt jobs", "exempt pids", "exempt processes"), _EXEMPTIONS),
    **dict.fromkeys(("exempt hosts", "exempt nodes"), "the option --limit"),
    **dict.fromkeys(("dry run", "dryrun", "check mode", "noop"), "the option --check"),
    "reviewed": "roost_repair_reviewed_report",
}
"""Safeguards that people expect, by their words in alphabetical order."""
_ONE_OR_TWO_LETTERS_OFF = 0.91


def _words(name: str) -> list[str]:
    return re.split(r"[_.-]+", name.lower())


def _our_word(word: str) -> str:
    for ours, others in _WAYS_TO_SAY.items():
        if word in others.split():
            return ours
    return word


@cache
def _meaning(name: str) -> set[str]:
    return {_our_word(word) for word in _words(name)} - _PLAYBOOKS_AND_ROLES - _FILLERS


def _builds_on(name: str, ours: str) -> bool:
    """As roost_exempt_accounts_gpu does: a site's own, from which it makes one of ours."""
    return set(_words(ours)) < set(_words(name)) or re.fullmatch(f"{ours}[0-9]+", name) is not None


def meant_by(name: str, defined: Collection[str]) -> str | None:
    if name in VARIABLES:
        return None
    spelled = "_".join(_words(name))
    closest = difflib.get_close_matches(spelled, VARIABLES, n=1, cutoff=_ONE_OR_TWO_LETTERS_OFF)
    if closest and not _builds_on(name, closest[0]):
        return closest[0]
    expected = _IN_PLACE_OF.get(" ".join(sorted(_meaning(name) - {"roost"})))
    if expected and _words(name)[0] == "roost":
        return expected
    # The right words in another order, or under a playbook's name. If ours is set too, this one may feed it.
    for ours in sorted(VARIABLES):
        if _SAFEGUARD.search(ours) and _meaning(ours) == _meaning(name) and ours not in defined:
            return ours
    return None


def near_misses(defined: Iterable[str]) -> dict[str, str]:
    names = {name for name in defined if not name.startswith("ansible_")}
    misses = {}
    for name in sorted(names):
        meant = meant_by(name, names)
        if meant:
            misses[name] = meant
    return misses


def variables_by_host(task_vars: Variables) -> dict[str, Variables]:
    """Not yet evaluated. A host or a group can have variables of its own."""
    return {str(host): task_vars["hostvars"].raw_get(host) for host in task_vars["ansible_play_hosts_all"]}


def _names_in(text: str) -> set[str]:
    return set(re.findall(r"\broost_\w+", text))


def _named_by_our_tasks() -> set[str]:
    """An earlier play of ours leaves its results behind."""
    names: set[str] = set()
    for path in (*COLLECTION.glob("playbooks/**/*.yml"), *COLLECTION.glob("roles/*/*/*.yml")):
        names |= _names_in(path.read_text(encoding="utf-8"))
    return names


def _used_by_others(places: Collection[Variables]) -> set[str]:
    """A site may make one of our variables from several of its own."""
    names: set[str] = set()
    for place in places:
        for name in place:
            if str(name).startswith("roost_") and "{{" in repr(place[name]):
                names |= _names_in(repr(place[name]))
    return names


def check_names(places: Collection[Variables]) -> list[str]:
    """Stops at a near miss. Returns the other names with our prefix that nothing of ours reads."""
    defined: set[str] = set()
    for place in places:
        defined.update(str(name) for name in place)
    mistyped = near_misses(defined)
    unread = {name for name in defined if name.startswith("roost_")} - VARIABLES.keys()
    if mistyped or unread:
        accounted_for = _named_by_our_tasks() | _used_by_others(places)
        unread -= accounted_for
        for name in accounted_for:
            mistyped.pop(name, None)
    if mistyped:
        told = [f"{name} (did you mean {meant}?)" for name, meant in mistyped.items()]
        raise RoostError(
            f"roost.htcondor would ignore {listed(told)}. Correct it or, if it is the site's own, rename it."
        )
    return sorted(unread)


def unread_in_words(names: Collection[str]) -> str:
    return f"roost.htcondor has no variable {listed(names, 20)}. If that is the site's own, this changes nothing."
