"""What both repairs do around their own work: lock, survey, and shape the result."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Union

from ..base.text import as_json, printable
from ..model.policy import Policy
from ..model.results import Repair, RepairResult, together, unknown_parts
from ..observe.observer import Observer
from ..observe.survey import survey
from ..ownership.exemptions import check_exemptions, describe_exemptions, idle_exemptions
from ..ownership.facts import Facts
from ..system.clients import System
from . import cgroups, containers, orphans
from .counters import count_repairs
from .plan import CgroupOptions, OrphanOptions, blind_spots, plan_cgroups, plan_orphans
from .record import tell_syslog

Options = Union[OrphanOptions, CgroupOptions]
_DETAILED_ENTRIES = 50
_MOST_SPARED = 200


def _brief(entries: list[Repair]) -> list[Repair]:
    """The record on the node has every process tree."""
    for entry in (entry for entry in entries[_DETAILED_ENTRIES:] if "pids" in entry):
        entry.update({"processes": [], "pids": entry["pids"][:5]})
    return entries


def repair_as_seen(observer: Observer, facts: Facts, options: Options, check_mode: bool) -> RepairResult:
    if isinstance(options, OrphanOptions):
        plan = plan_orphans(facts, options)
        processes = orphans.carry_out(observer, facts, plan, options.grace, check_mode)
        done = together(processes, containers.carry_out(observer, facts, plan, options.grace, check_mode))
    else:
        done = cgroups.carry_out(observer, facts, plan_cgroups(facts, options), check_mode)
    count_repairs(observer.system.files, done["repairs"])
    unknowns = unknown_parts(facts.unknowns if blind_spots(facts) else ())
    unknowns = [] if facts.reason_to_skip else unknowns + [one for one in done["unknowns"] if one not in unknowns]
    left = done["spared"] or done["survivors"] or (check_mode and done["repairs"])
    made = (one for one in done["repairs"] if one["outcome"] in ("planned", "done"))
    return {
        **done,
        "status": "skipped" if facts.reason_to_skip else "unknown" if unknowns else "findings" if left else "clean",
        "unknowns": unknowns,
        "repair_keys": [repair["key"] for repair in done["repairs"]],
        "repairs": _brief(done["repairs"]),
        "spared": _brief(done["spared"][:_MOST_SPARED]),
        "spared_count": len(done["spared"]),
        "survivors": _brief(done["survivors"]),
        "exemptions": describe_exemptions(facts),
        "diff": {"prepared": "".join(printable(f"{one['action']} {one['summary']}") + "\n" for one in made)},
    }


def _mind_exemptions(observer: Observer, facts: Facts, options: Options, check_mode: bool) -> list[str]:
    """Stops a repair at an exemption that is mistyped. Returns what is to be said of those that match nothing."""
    idle = idle_exemptions(facts)
    if (idle or facts.node.absent_exemptions) and repair_as_seen(observer, facts, options, True)["repairs"]:
        check_exemptions(facts)
        if not check_mode:
            tell_syslog(observer.system.deadline, as_json(idle))
    return idle


def run_repair(
    system: System, policy: Policy, options: Options, check_mode: bool, warn: Callable[[str], object] | None = None
) -> RepairResult:
    # Without root nothing can be proven, so nothing will be written.
    read_only = check_mode or not system.proc.is_root
    with contextlib.nullcontext() if read_only else system.files.locked("repair", 2 * system.deadline.seconds):
        system.deadline.restart()
        observer = Observer(system, policy)
        facts = survey(observer, observer.essentials(), for_audit=False)
        for warning in _mind_exemptions(observer, facts, options, check_mode):
            if warn:
                warn(warning)
        return repair_as_seen(observer, facts, options, check_mode)


def plan_both(
    observer: Observer, facts: Facts, for_orphans: OrphanOptions, for_cgroups: CgroupOptions
) -> tuple[RepairResult, RepairResult]:
    first = repair_as_seen(observer, facts, for_orphans, check_mode=True)
    after_it = for_cgroups._replace(assume_ended=set(first["repair_keys"]))
    return first, repair_as_seen(observer, facts, after_it, check_mode=True)
