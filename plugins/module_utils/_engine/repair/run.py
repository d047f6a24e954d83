"""What both repairs do around their own work: lock, survey, and shape the result."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Union

from ..base.text import as_json, printable
from ..model.policy import Policy
from ..model.results import Repair, RepairResult, Repairs, Status, UnknownPart, together, unknown_parts
from ..observe.observer import Observer
from ..observe.survey import survey
from ..ownership.exemptions import check_exemptions, describe_exemptions, idle_exemptions
from ..ownership.facts import Facts
from ..system.clients import System
from . import cgroups, containers, orphans
from .counters import count_repairs
from .plan import CgroupOptions, OrphanOptions, forbids_repairs, plan_cgroups, plan_orphans
from .record import tell_syslog

Options = Union[OrphanOptions, CgroupOptions]
_DETAILED_ENTRIES = 50
_MOST_SPARED = 200


def _brief(entries: list[Repair]) -> list[Repair]:
    """Only the first entries keep their process trees. The record on the node has them all."""
    for entry in entries[_DETAILED_ENTRIES:]:
        if "pids" in entry:
            entry["processes"] = []
            entry["pids"] = entry["pids"][:5]
    return entries


def _carry_out(observer: Observer, facts: Facts, options: Options, check_mode: bool) -> Repairs:
    if isinstance(options, CgroupOptions):
        return cgroups.carry_out(observer, facts, plan_cgroups(facts, options), check_mode)
    plan = plan_orphans(facts, options)
    of_processes = orphans.carry_out(observer, facts, plan, options.grace, check_mode)
    of_containers = containers.carry_out(observer, facts, plan, options.grace, check_mode)
    return together(of_processes, of_containers)


def _unknowns(facts: Facts, done: Repairs) -> list[UnknownPart]:
    """What has kept a repair from being planned, and what has stopped one since."""
    if facts.reason_to_skip:
        return []
    before: list[UnknownPart] = []
    if forbids_repairs(facts):
        before = unknown_parts(facts.unknowns)
    return before + [unknown for unknown in done["unknowns"] if unknown not in before]


def _status(facts: Facts, done: Repairs, check_mode: bool) -> Status:
    if facts.reason_to_skip:
        return "skipped"
    if _unknowns(facts, done):
        return "unknown"
    if done["spared"] or done["survivors"] or (check_mode and done["repairs"]):
        return "findings"
    return "clean"


def _diff(repairs: list[Repair]) -> str:
    lines = []
    for repair in repairs:
        if repair["outcome"] in ("planned", "done"):
            lines.append(printable(f"{repair['action']} {repair['summary']}") + "\n")
    return "".join(lines)


def repair_as_seen(observer: Observer, facts: Facts, options: Options, check_mode: bool) -> RepairResult:
    done = _carry_out(observer, facts, options, check_mode)
    count_repairs(observer.system.files, done["repairs"])
    return {
        **done,
        "status": _status(facts, done, check_mode),
        "unknowns": _unknowns(facts, done),
        "repair_keys": [repair["key"] for repair in done["repairs"]],
        "repairs": _brief(done["repairs"]),
        "spared": _brief(done["spared"][:_MOST_SPARED]),
        "spared_count": len(done["spared"]),
        "survivors": _brief(done["survivors"]),
        "exemptions": describe_exemptions(facts),
        "diff": {"prepared": _diff(done["repairs"])},
    }


def _check_exemptions_first(observer: Observer, facts: Facts, options: Options, check_mode: bool) -> list[str]:
    """Raises if an exemption is mistyped and there is something to repair. Returns a warning for each idle one."""
    warnings = idle_exemptions(facts)
    if not warnings and not facts.node.absent_exemptions:
        return []
    planned = repair_as_seen(observer, facts, options, check_mode=True)
    if planned["repairs"]:
        check_exemptions(facts)
        if not check_mode:
            tell_syslog(observer.system.deadline, as_json(warnings))
    return warnings


def run_repair(
    system: System, policy: Policy, options: Options, check_mode: bool, warn: Callable[[str], object] | None = None
) -> RepairResult:
    with contextlib.ExitStack() as stack:
        # Without root nothing can be proven, so nothing will be written, and no lock is needed.
        if system.proc.is_root and not check_mode:
            stack.enter_context(system.files.locked("repair", 2 * system.deadline.seconds))
        system.deadline.restart()
        observer = Observer(system, policy)
        facts = survey(observer, observer.essentials(), for_audit=False)
        warnings = _check_exemptions_first(observer, facts, options, check_mode)
        if warn:
            for warning in warnings:
                warn(warning)
        return repair_as_seen(observer, facts, options, check_mode)


def plan_both(
    observer: Observer, facts: Facts, for_orphans: OrphanOptions, for_cgroups: CgroupOptions
) -> tuple[RepairResult, RepairResult]:
    first = repair_as_seen(observer, facts, for_orphans, check_mode=True)
    after_orphans = for_cgroups._replace(assume_ended=set(first["repair_keys"]))
    return first, repair_as_seen(observer, facts, after_orphans, check_mode=True)
