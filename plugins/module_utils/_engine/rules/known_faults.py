"""Which known faults of this HTCondor a change would arm. They are judged on the node as it would be afterwards."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ..model.node import UNIFIED, Config, Layout, Setting, StarterView
from ..model.results import CRITICAL
from ..ownership.facts import Facts
from .base import Hit, Rule
from .condor import about_hook, job_hook_unsafe, pid_namespaces_broken
from .hook_faults import Harm, hook_faults
from .slot_accounts import shared_account_dedicated

_V2 = Layout("v2", (UNIFIED,), UNIFIED)


class Fault(NamedTuple):
    summary: str
    remedy: str
    """What the administrator can do about it."""


def with_settings(facts: Facts, config: Config, settings: Mapping[str, str]) -> Facts:
    """The node as it would be with this configuration, and these settings on top."""
    ours = {name.upper(): Setting(name, value, "the candidate") for name, value in settings.items()}
    views = tuple(StarterView(view.slot_type, {**view.settings, **ours}) for view in config.views)
    node = facts.node._replace(config=config._replace(views=views))
    return facts._replace(node=node)


def on_v2(facts: Facts) -> Facts:
    """The node as it would be on cgroup v2."""
    census = facts.node.census._replace(layout=_V2)
    return facts._replace(node=facts.node._replace(census=census))


def _fault(rule: Rule, hit: Hit) -> Fault:
    remedy = hit.remedy or rule.remedy
    return Fault(hit.summary, remedy.text)


def _faults(facts: Facts) -> dict[tuple[str, str, Harm | None], Fault]:
    """By rule and setting. A hook's also by its harm, which is greater on cgroup v2."""
    faults: dict[tuple[str, str, Harm | None], Fault] = {}
    for hook_fault in hook_faults(facts):
        if not hook_fault.is_dormant:
            hit = about_hook(facts, hook_fault)
            faults[job_hook_unsafe.id, hit.subject, hook_fault.harm] = _fault(job_hook_unsafe, hit)
    for rule in (pid_namespaces_broken, shared_account_dedicated):
        for hit in rule.check(facts):
            if (hit.severity or rule.severity) == CRITICAL:
                faults[rule.id, hit.subject, None] = _fault(rule, hit)
    return faults


def armed(before: Facts, after: Facts) -> Fault | None:
    """A fault that the node has after a change and not before it."""
    known = _faults(before)
    for key, fault in _faults(after).items():
        if key not in known:
            return fault
    return None


def armed_by_settings(facts: Facts, config: Config, settings: Mapping[str, str]) -> Fault | None:
    """On the cgroups of this boot, and on those of the next."""
    before = with_settings(facts, config, {})
    after = with_settings(facts, config, settings)
    next_may_be_v2 = facts.node.boot is None or facts.unified_at_next_boot
    fault = armed(before, after)
    if fault is None and not facts.layout.unified and next_may_be_v2:
        return armed(on_v2(before), on_v2(after))
    return fault


def armed_by_cgroup_v2(facts: Facts) -> Fault | None:
    return armed(facts, on_v2(facts))
