"""Findings that follow from another one. The remedy of the cause comes first, since nothing else can help before it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..model.remedies import Fix, by_playbook
from ..model.results import CRITICAL, Finding
from . import boot, cgroups, condor, held, processes, systemd
from .base import Rule

_WITH_THE_JOBS = "It ends with the jobs that run now."
_NO_CAUSE = by_playbook(
    "audit",
    "These jobs started without a limit, and the audit has found no cause. Run {playbook} again when they have "
    "ended. If new jobs lack it too, see their StarterLog.",
)
_LAST_AS_LONG_AS_THE_JOB = (cgroups.memory_unenforced.id, processes.job_outside_cgroup.id)
ByRule = Mapping[str, Sequence[Finding]]


class _Causes:
    def __init__(self, found: ByRule) -> None:
        self._found = found
        self._orphans_by_cgroup = {one["cgroup"]: [one] for one in self._critical(processes.orphan_process)}
        self._no_cgroups = self._critical(boot.cgroup_read_only, condor.base_cgroup_wrong, condor.job_hook_unsafe)

    def _critical(self, *rules: Rule) -> list[Finding]:
        critical = []
        for rule in rules:
            critical += [one for one in self._found.get(rule.id, ()) if one["severity"] == CRITICAL]
        return critical

    def _of_missing_limit(self, pids: set[int]) -> list[Finding]:
        gaps = self._critical(cgroups.controller_missing)
        not_offered = [gap for gap in gaps if gap["fix"]["by"] == "administrator"]
        disabled = self._critical(boot.controller_disabled) if not_offered else []
        policies = [one for one in self._critical(cgroups.memory_unenforced) if not one["pids"]]
        withheld = [one for one in self._critical(systemd.delegation_off) if one["evidence"].get("running") == "no"]
        moved = [one for one in self._critical(processes.job_outside_cgroup) if pids.intersection(one["pids"])]
        return [*disabled, *not_offered, *self._no_cgroups, *policies, *withheld, *gaps, *moved]

    def of(self, effect: Finding) -> list[Finding]:
        """The deepest first."""
        if effect["key"] == cgroups.JOBS_WITHOUT_LIMIT:
            return self._of_missing_limit(set(effect["pids"]))
        if effect["rule"] == processes.job_outside_cgroup.id and not effect["evidence"].get("job_cgroup"):
            return self._no_cgroups
        if effect["rule"] == cgroups.stale_cgroup.id:
            return self._orphans_by_cgroup.get(effect["cgroup"], [])
        if effect["rule"] == processes.process_stuck.id:
            return [one for one in self._found.get(held.mount_hung.id, ()) if set(effect["pids"]) <= set(one["pids"])]
        return []


def _with_remedy(finding: Finding, text: str, fix: Fix) -> Finding:
    return {**finding, "remedy": text, "fix": fix}


def _as_effect(finding: Finding, cause: Finding) -> Finding:
    effect: Finding = {**finding, "evidence": {**finding["evidence"], "follows_from": cause["rule"]}}
    if effect["rule"] not in _LAST_AS_LONG_AS_THE_JOB:
        return effect
    return _with_remedy(
        effect, f"Mend its cause first, {cause['rule']}. {cause['remedy']} {_WITH_THE_JOBS}", cause["fix"]
    )


def _linked(finding: Finding, causes: Sequence[Finding], all_was_seen: bool) -> Finding:
    if causes:
        return _as_effect(finding, causes[0])
    if finding["key"] == cgroups.JOBS_WITHOUT_LIMIT and all_was_seen:
        return _with_remedy(finding, _NO_CAUSE.text, _NO_CAUSE.as_fix())
    return finding


def with_causes(found: ByRule, all_was_seen: bool) -> list[list[Finding]]:
    """Each rule's findings."""
    causes = _Causes(found)
    by_rule = []
    for findings in found.values():
        by_rule.append([_linked(finding, causes.of(finding), all_was_seen) for finding in findings])
    return by_rule
