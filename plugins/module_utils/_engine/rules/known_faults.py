"""Which known faults of this HTCondor a change would arm. They are judged on the node as it would be afterwards."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ..model.node import UNIFIED, Config, Layout, Setting, StarterView
from ..model.results import CRITICAL
from ..ownership.facts import Facts
from .base import Hit, Rule
from .condor import DORMANT, job_hook_unsafe, pid_namespaces_broken
from .slot_accounts import shared_account_dedicated

_V2 = Layout("v2", (UNIFIED,), UNIFIED)


class Fault(NamedTuple):
    summary: str
    remedy: str
    """What the administrator can do about it."""


def with_settings(facts: Facts, config: Config, settings: Mapping[str, str]) -> Facts:
    ours = {name.upper(): Setting(name, value, "the candidate") for name, value in settings.items()}
    views = tuple(StarterView(view.slot_type, {**view.settings, **ours}) for view in config.views)
    return facts._replace(node=facts.node._replace(config=config._replace(views=views)))


def on_v2(facts: Facts) -> Facts:
    return facts._replace(node=facts.node._replace(census=facts.node.census._replace(layout=_V2)))


def _faults(facts: Facts) -> dict[tuple[str, str], Fault]:
    def key(rule: Rule, hit: Hit) -> tuple[str, str]:
        # A hook does another harm on cgroup v2, which only the words after its setting tell.
        return rule.id + hit.subject, hit.summary.rpartition(") ")[2] if rule is job_hook_unsafe else ""

    return {
        key(rule, hit): Fault(hit.summary, (hit.remedy or rule.remedy).text)
        for rule in (job_hook_unsafe, pid_namespaces_broken, shared_account_dedicated)
        for hit in rule.check(facts)
        if (hit.severity or rule.severity) == CRITICAL or (rule is job_hook_unsafe and DORMANT not in hit.summary)
    }


def armed(before: Facts, after: Facts) -> Fault | None:
    """A fault that the node has after a change and not before it."""
    known = _faults(before)
    return next((hit for key, hit in _faults(after).items() if key not in known), None)


def armed_by_settings(facts: Facts, config: Config, settings: Mapping[str, str]) -> Fault | None:
    """On the cgroups of this boot, and on those of the next."""
    before, after = with_settings(facts, config, {}), with_settings(facts, config, settings)
    next_is_v2 = facts.node.boot is None or facts.unified_at_next_boot
    moves = not facts.layout.unified and next_is_v2
    return armed(before, after) or (armed(on_v2(before), on_v2(after)) if moves else None)


def armed_by_cgroup_v2(facts: Facts) -> Fault | None:
    return armed(facts, on_v2(facts))
