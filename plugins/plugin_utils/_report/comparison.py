"""The one place that decides what is new on a node, what is resolved, and what stands although it was not seen."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

from ...module_utils._engine.base.harmless import harmless_command
from ...module_utils._engine.base.text import printable
from ...module_utils._engine.model.results import SEVERITIES, Finding
from .._model.parts import HostPart, OldFinding
from . import groups
from .groups import Group
from .observation import Scope, Sight, is_remainder, role_of

WEIGHTS = (*SEVERITIES, "waived")
"""The gravest first."""
Presence = Literal["found", "carried", "unlisted"]
"""Carried: a later run saw the node, and could not tell. Unlisted: its rule's remainder counts it, if it stands."""


class Standing(NamedTuple):
    finding: Finding
    since: int
    seen_at: int
    presence: Presence = "found"


class Known(NamedTuple):
    """What the runs so far have shown of a node's findings."""

    findings: Mapping[str, Standing] = {}
    """By key."""
    scope: Scope = Scope()


class Comparison(NamedTuple):
    is_new: dict[str, bool]
    """By key. It lacks those that no earlier run could have seen."""
    resolved: list[Standing]
    carried: list[Standing]
    earlier_keys: dict[str, str]
    known: Known
    """Afterwards."""


def count_of(finding: Finding) -> int:
    return finding["evidence"].get("stands_for", 1)


def weight_of(finding: Finding) -> str:
    return "waived" if finding.get("waiver") else finding["severity"]


def in_brief(finding: Finding) -> OldFinding:
    """The run that found it may have shown a whole command, which this one hides."""
    summary = finding["summary"]
    command = finding["evidence"].get("command")
    if command:
        summary = summary.replace(command, harmless_command(command))
    brief: OldFinding = {
        "rule": printable(finding["rule"]),
        "key": printable(finding["key"]),
        "severity": printable(finding["severity"]),
        "summary": printable(summary),
    }
    if is_remainder(finding):
        brief["stands_for"] = count_of(finding)
    return brief


def _earlier_keys(known: Known, sight: Sight) -> dict[str, str]:
    found = {finding["key"] for finding in sight.findings}
    appeared = []
    for finding in sight.findings:
        if finding["rule"] in groups.RULES and finding["pids"] and finding["key"] not in known.findings:
            appeared.append(Group.of(finding, sight.time))
    vanished = []
    for key, standing in known.findings.items():
        if standing.finding["rule"] in groups.RULES and standing.finding["pids"] and key not in found:
            vanished.append(Group.of(standing.finding, standing.seen_at))
    return groups.earlier_keys(appeared, vanished)


def compare(known: Known, sight: Sight) -> Comparison:
    """A finding is new if an earlier run could have seen it and did not. It is resolved if that holds for this run."""
    earlier_keys = _earlier_keys(known, sight)
    missing = dict(known.findings)
    after: dict[str, Standing] = {}
    is_new = {}
    rules_with_strangers = set()
    for finding in sight.findings:
        key = finding["key"]
        earlier = missing.pop(earlier_keys.get(key, key), None)
        after[key] = Standing(finding, earlier.since if earlier else sight.time, sight.time)
        if earlier:
            is_new[key] = False
        elif known.scope.covers(finding):
            is_new[key] = True
        else:
            rules_with_strangers.add(finding["rule"])

    cut_rules = {finding["rule"] for finding in sight.findings if is_remainder(finding)}
    rules_with_unlisted = {one.finding["rule"] for one in known.findings.values() if one.presence == "unlisted"}
    resolved = []
    carried = []
    for key, standing in missing.items():
        finding = standing.finding
        if finding["rule"] in cut_rules:
            after[key] = standing._replace(presence="unlisted")
            is_new.pop(f"{finding['rule']}:more", None)  # It may only count what was known.
        elif sight.scope.covers(finding):
            # What a remainder stood for may now be listed, or be resolved by its own name.
            if not is_remainder(finding) or finding["rule"] not in rules_with_strangers | rules_with_unlisted:
                resolved.append(standing)
        elif standing.presence == "unlisted":
            after[key] = standing
        else:
            after[key] = standing._replace(presence="carried") if sight.saw_node else standing
            carried.append(after[key])
    return Comparison(is_new, resolved, carried, earlier_keys, Known(after, sight.scope.after(known.scope)))


def was_compared(host: HostPart) -> bool:
    return "resolved" in host or any("new" in finding for finding in host["findings"])


def can_resolve(known: Known, sight: Sight) -> bool:
    """Whether "nothing is resolved" would say anything."""
    has_role_findings = any(role_of(one.finding) in sight.scope.roles for one in known.findings.values())
    return sight.scope.audit or has_role_findings
