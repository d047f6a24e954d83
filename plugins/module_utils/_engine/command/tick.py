"""One run of the timer, and the repair that the command and the timer share."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from posixpath import dirname

from ..audit.run import judge
from ..base.errors import OptionError, RoostError
from ..model.results import Repair, together
from ..observe.observer import Observer
from ..observe.survey import survey
from ..repair.counters import read_counters
from ..repair.plan import CgroupOptions, OrphanOptions
from ..repair.run import run_repair
from ..system import clock
from ..system.clients import System
from ..system.files import Files
from ..system.quarantine_file import load_state
from ..watch import classad
from ..watch.job_ends import count_job_ends
from ..watch.metrics import metrics_path, render_counters, render_job_ends, render_metrics, render_quarantine
from ..watch.options import WatchOptions
from .answers import BothRepairs, Tick
from .own_repairs import list_own_repairs


def repair_both(
    system: System, options: WatchOptions, dry_run: bool, warn: Callable[[str], object] | None = None
) -> BothRepairs:
    first = run_repair(system, options.policy, OrphanOptions(options.grace, options.max_jobs), dry_run, warn)
    for_cgroups = CgroupOptions()
    if dry_run:
        for_cgroups = CgroupOptions(assume_ended=set(first["repair_keys"]))
    list_own_repairs(system.files, first["repairs"])
    second = run_repair(system, options.policy, for_cgroups, dry_run)
    list_own_repairs(system.files, second["repairs"])
    return {"dry_run": dry_run, **together(first, second)}


def _timers_repairs(system: System, options: WatchOptions) -> tuple[list[Repair], str | None]:
    """An exemption that turns out to be mistyped stops the repairs, and not the audit."""
    if not options.repair:
        return [], None
    try:
        repaired = repair_both(system, options, dry_run=False)
    except OptionError as error:
        return [], str(error)
    return repaired["repairs"], repaired["refusal"]


def _publish(files: Files, path: str, text: str) -> None:
    files.make_folder(dirname(path))
    files.write(path, text)


def tick(system: System, options: WatchOptions) -> Tick:
    started = clock.monotonic()
    repairs, refusal = _timers_repairs(system, options)
    system.deadline.restart()
    observer = Observer(system, options.policy)
    facts = survey(observer, observer.everything())
    # The rule would report the failure of the timer's last run, which this run has just ended.
    part = judge(facts, (*options.ignore_rules, "watch-inactive"))
    job_ends = count_job_ends(system, facts.node.config)
    now = clock.now()
    took = clock.monotonic() - started

    files = system.files
    ad = classad.render_classad(part, now, now + options.lifetime)
    metrics = render_metrics(part, repairs, options, now, took)
    metrics += render_counters(read_counters(files)) + render_job_ends(job_ends)
    if options.quarantine:
        with suppress(RoostError):
            metrics += render_quarantine(load_state(files))
    _publish(files, classad.PATH, ad)
    _publish(files, metrics_path(files, options), metrics)
    if files.is_folder(classad.STARTDS_FOLDER):
        files.write(classad.STARTDS_COPY, ad, follows_links=False)
    return {**part, "repairs": repairs, "refusal": refusal}
