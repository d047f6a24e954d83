"""One run of the timer, and the repair that the command and the timer share."""

from __future__ import annotations

from collections.abc import Callable
from posixpath import dirname

from ..audit.run import audit
from ..base.errors import OptionError
from ..model.results import Repair, together
from ..repair.counters import read_counters
from ..repair.plan import CgroupOptions, OrphanOptions
from ..repair.run import run_repair
from ..system import clock
from ..system.clients import System
from . import classad
from .answers import BothRepairs, Tick
from .metrics import metrics_path, render_counters, render_metrics
from .options import WatchOptions


def repair_both(
    system: System, options: WatchOptions, dry_run: bool, warn: Callable[[str], object] | None = None
) -> BothRepairs:
    first = run_repair(system, options.policy, OrphanOptions(options.grace, options.max_jobs), dry_run, warn)
    after_it = CgroupOptions(assume_ended=set(first["repair_keys"]) if dry_run else ())
    second = run_repair(system, options.policy, after_it, dry_run)
    return {"dry_run": dry_run, **together(first, second)}


def _timers_repairs(system: System, options: WatchOptions) -> tuple[list[Repair], str | None]:
    """An exemption that turns out to be mistyped stops the repairs, and not the audit."""
    try:
        repaired = repair_both(system, options, dry_run=False)
    except OptionError as error:
        return [], str(error)
    return repaired["repairs"], repaired["refusal"]


def tick(system: System, options: WatchOptions) -> Tick:
    started, files = clock.monotonic(), system.files
    repairs, refusal = _timers_repairs(system, options) if options.repair else ([], None)
    system.deadline.restart()
    # This run is the proof that the last one's failure is over.
    part = audit(system, options.policy, (*options.ignore_rules, "watch-inactive"))
    now, took = clock.now(), clock.monotonic() - started
    published = {
        classad.PATH: classad.render_classad(part, now, now + options.lifetime),
        metrics_path(files, options): render_metrics(part, repairs, options, now, took)
        + render_counters(read_counters(files)),
    }
    for path, text in published.items():
        files.make_folder(dirname(path))
        files.write(path, text)
    if files.is_folder(classad.STARTDS_FOLDER):
        files.write(classad.STARTDS_COPY, published[classad.PATH], follows_links=False)
    return {**part, "repairs": repairs, "refusal": refusal}
