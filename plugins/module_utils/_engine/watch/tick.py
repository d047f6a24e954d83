"""One run of the timer."""

from __future__ import annotations

import os
import time
from dataclasses import replace
from typing import Any

from ..audit import audit, status_of
from ..deadline import Deadline
from ..repair.cgroups import repair_cgroups
from ..repair.orphans import repair_orphans
from ..repair.plan import CgroupOptions, OrphanOptions
from ..repair.run import run_repair
from ..state import write_atomically
from . import classad
from .metrics import metrics_path, render_metrics
from .settings import Settings


def audit_with(settings: Settings) -> dict[str, Any]:
    part = audit(settings.policy, Deadline(settings.timeout))
    findings = [finding for finding in part["findings"] if finding["rule"] not in settings.ignore_rules]
    status = part["status"] if part["status"] == "skipped" else status_of(part["unknowns"], findings)
    return {**part, "status": status, "findings": findings}


def repair_with(settings: Settings, dry_run: bool) -> dict[str, Any]:
    # The role has checked the exemptions before it stored them.
    how = (settings.policy, settings.timeout, dry_run, True)
    orphans = run_repair(repair_orphans, OrphanOptions(settings.grace, settings.max_jobs), *how)
    cgroups = run_repair(repair_cgroups, CgroupOptions(assume_ended=orphans["repair_keys"] if dry_run else ()), *how)
    return {
        "dry_run": dry_run,
        "refusal": orphans["refusal"],
        "unknowns": orphans["unknowns"] or cgroups["unknowns"],
        **{name: orphans[name] + cgroups[name] for name in ("repairs", "spared", "survivors")},
    }


def _publish(path: str, text: str) -> None:
    os.makedirs(os.path.dirname(path), mode=0o755, exist_ok=True)
    write_atomically(path, text)


def tick(settings: Settings) -> dict[str, Any]:
    started = time.monotonic()
    repaired = repair_with(settings, dry_run=False) if settings.repair else {}
    # This run is the proof that the last one's failure is over.
    part = audit_with(replace(settings, ignore_rules=(*settings.ignore_rules, "watch-inactive")))
    part.update(repairs=repaired.get("repairs", []), refusal=repaired.get("refusal"))
    now = time.time()
    _publish(classad.PATH, classad.render_classad(part, now, now + settings.lifetime))
    _publish(metrics_path(settings), render_metrics(part, settings, now, time.monotonic() - started))
    return part
