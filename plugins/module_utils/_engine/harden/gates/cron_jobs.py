"""The gate for the startd's cron jobs, which publish the watch's result and its quarantine."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from posixpath import basename

from ...base import names
from ...base.errors import UnreadableError
from ...base.names import CRON_JOB, CRON_JOB_LIST
from ...model import quarantine_ad
from ...model.condor_files import WATCH_FILE
from ...model.remedies import by_hand
from ...rules.base import Hit
from ...rules.managed import setting_overridden
from ...system.startd import Startd
from ..run import RoleRun
from ..wants import CronJob
from .reconfigure import reconfigure_or_report


def _running_jobs(run: RoleRun) -> CronJob | None:
    """None if there is no startd to ask."""
    with contextlib.suppress(UnreadableError):
        if run.facts.node.config and run.facts.ownership.running(names.STARTD):
            jobs = run.condor.ask_startd(run.condor.startd_address(run.facts.config), CRON_JOB_LIST)
            return CronJob(jobs.lists(CRON_JOB), jobs.lists(quarantine_ad.CRON_JOB))
    return None


def _unlisted(run: RoleRun, want: CronJob) -> Iterator[Hit]:
    settings = run.condor.read_config([CRON_JOB_LIST]).views[0].settings
    winner = settings.get(f"STARTD.{CRON_JOB_LIST}") or settings.get(CRON_JOB_LIST)
    jobs = [CRON_JOB, quarantine_ad.CRON_JOB] if want.quarantine else [CRON_JOB]
    missing = " and ".join(job for job in jobs if winner is None or not winner.lists(job))
    if missing:
        summary = f"{missing} is not in {winner or CRON_JOB_LIST}, so the startd publishes no result"
        remedy = by_hand(f"Add {missing} to the site's list, or begin that with $({CRON_JOB_LIST}).")
        yield Hit(summary, CRON_JOB_LIST, remedy=remedy)


def _starts_without_clause(run: RoleRun) -> Iterator[Hit]:
    for name, setting in Startd(run.condor).stored().items():
        if not re.fullmatch(r"(SLOT_TYPE_[0-9]+_)?START", name) or setting.value.lower() in ("false", ""):
            continue
        if not quarantine_ad.has_clause(setting.value):
            summary = f"{name} is set anew after {WATCH_FILE} ({setting.source}), so the quarantine refuses no job"
            remedy = by_hand(f"Move that line to an earlier file, or end it with && $({quarantine_ad.CLAUSE}:true).")
            yield Hit(summary, name, remedy=remedy)


def set_cron_job(run: RoleRun, want: CronJob) -> None:
    changed = any(basename(change.path) == WATCH_FILE for change in run.workspace.changes)
    if want.wanted and run.facts.node.config and not (changed and run.check_mode):
        if want.quarantine:
            run.report.find(setting_overridden, *_starts_without_clause(run))
        unlisted = list(_unlisted(run, want))
        if unlisted:
            run.report.find(setting_overridden, *unlisted)
            return
    if changed or _running_jobs(run) not in (None, want):
        reconfigure_or_report(run, predicted=changed)
