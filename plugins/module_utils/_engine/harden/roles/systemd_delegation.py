"""The role systemd_delegation: one drop-in, with only what the service lacks."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from ...base import versions
from ...model import arguments, unit_settings
from ...model.arguments import Arguments
from ...model.condor_files import HEADER
from ...model.edits import Edit, OwnFile
from ...model.node import Directive
from ...ownership.facts import Facts
from ...rules import pending
from ...rules.pending import Pending
from ..limits import Consent, Limit, started_by_delegation, started_by_subgroup
from ..wants import Edits, ServiceEdits, UnacceptedLimits, Wants
from .cgroup_v2 import V1_DROP_INS
from .role import Decide, Role, Traces

_DELEGATING = ("Delegate", "DelegateSubgroup")


def _lacking(facts: Facts, wanted: Iterable[str]) -> list[Directive]:
    """Delegation comes first, since it changes the default of OOMPolicy."""
    unit = facts.unit
    config = facts.node.config
    uses_subgroup = config is not None and config.version in versions.CGROUP_BESIDE_STARTER
    lacks: list[Directive] = []
    for name in wanted:
        if name == "DelegateSubgroup" and not uses_subgroup:
            continue
        so_far = unit_settings.properties_from(unit, unit_settings.with_drop_in(unit, ()) + lacks)
        if not unit_settings.is_sound(name, so_far):
            lacks.append(Directive(name, unit_settings.NEEDED[name], ""))
    return lacks


def _limits_started(facts: Facts, new: Collection[str], lifts_tasks_max: bool) -> set[Limit]:
    limits = started_by_subgroup(facts, lifts_tasks_max)
    if "Delegate" in new:
        limits |= started_by_delegation(facts)
    return limits


def decide(facts: Facts, installed: str, consent: Consent) -> Wants:
    lacks = _lacking(facts, unit_settings.NEEDED)
    lacking = [directive.name for directive in lacks]
    new = [name for name in _DELEGATING if name in lacking and f"\n{name}=" not in installed]
    if new:
        limits = consent.refuses(_limits_started(facts, new, lifts_tasks_max="TasksMax" in lacking), facts)
        if limits:
            yield UnacceptedLimits(" and ".join(new), limits)
            lacks = _lacking(facts, [name for name in unit_settings.NEEDED if name not in new])
    if not lacks:
        yield ServiceEdits([])
        return
    lines = "".join(f"{directive.name}={directive.value}\n" for directive in lacks)
    yield ServiceEdits([OwnFile(unit_settings.drop_in_path(facts.unit), f"{HEADER}[Service]\n{lines}")])


def undo(facts: Facts, recorded: Sequence[Edit], earlier: Sequence[Edit]) -> Wants:
    if facts.node.unit is None:
        yield Edits(earlier)
    elif recorded == earlier and not pending.unit_differs(facts):
        return
    elif not facts.is_busy:
        yield ServiceEdits(earlier)
    elif recorded == earlier:  # An earlier run stopped short of the reload.
        yield from pending.for_unit(facts, {}, needs_reload=True)
    else:
        reason = "the drop-in stays until the node is empty: without it, running jobs could lose their limits"
        yield Pending("systemd_delegation", "reload", reason)


def parse(given: Arguments) -> Decide:
    consent = Consent(given["accept_limits"], given["memory_policy"])
    return lambda node: decide(node.facts, node.installed(unit_settings.DROP_IN), consent)


ROLE = Role(
    name="systemd_delegation",
    options=arguments.DEFER_RELOAD | arguments.ACCEPT_LIMITS | arguments.MEMORY_POLICY,
    parse=parse,
    undo=undo,
    traces=Traces(
        own_files=[f"{unit_settings.UNIT_FOLDER}/*.service.d/{unit_settings.DROP_IN}"], not_own_files=V1_DROP_INS
    ),
)
