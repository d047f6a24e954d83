"""The role systemd_delegation: one drop-in, with only what the service lacks."""

from __future__ import annotations

from collections.abc import Sequence

from ...base import versions
from ...model import unit_settings
from ...model.condor_files import HEADER
from ...model.edits import Edit, OwnFile
from ...model.node import Directive
from ...ownership.facts import Facts
from ...rules import pending
from ...rules.pending import Pending
from ..wants import Edits, ServiceEdits, Wants


def _lacking(facts: Facts) -> list[Directive]:
    """Delegation comes first, since it changes the default of OOMPolicy."""
    unit, config = facts.unit, facts.node.config
    uses_subgroup = config is not None and config.version in versions.CGROUP_BESIDE_STARTER
    lacks: list[Directive] = []
    for name, value in unit_settings.NEEDED.items():
        so_far = unit_settings.properties_from(unit, unit_settings.with_drop_in(unit, ()) + lacks)
        if (name != "DelegateSubgroup" or uses_subgroup) and not unit_settings.is_sound(name, so_far):
            lacks.append(Directive(name, value, ""))
    return lacks


def decide(facts: Facts) -> Wants:
    lines = "".join(f"{name}={value}\n" for name, value, _ in _lacking(facts))
    drop_in = OwnFile(unit_settings.drop_in_path(facts.unit), f"{HEADER}[Service]\n{lines}")
    yield ServiceEdits([drop_in] if lines else [])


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
