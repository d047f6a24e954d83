"""Makes the report of a play from what its tasks have registered."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace

from .._base.ansible_values import Variables, plain
from .._model.parts import HostPart
from .._report.collector import both_lists
from .._report.hosts import has_the_job, host_part, ran_elsewhere
from .._report.tally import Tally
from .rendered import write_sets
from .write import Request, write_report


def _hosts_of_play(playbook: str, task_vars: Variables) -> Iterator[tuple[str, HostPart]]:
    rollout = plain(task_vars.get("roost_rollout_plan", {})).get("history", {}) if playbook == "rollout" else {}
    names, host_vars = plain(task_vars["ansible_play_hosts_all"]), task_vars["hostvars"]
    is_found = playbook == "explain" and any(has_the_job(host_part(playbook, host_vars[name])) for name in names)
    for name in names:
        part = host_part(playbook, host_vars[name], rollout.get(name))
        yield name, ran_elsewhere(part) if is_found else part


def _with_pool(request: Request, pool: str | None, timeout: float, task_vars: Variables) -> Request:
    asked = task_vars.get("roost_pool_history", {}).get("json") if request.playbook == "explain" else None
    plan = task_vars.get("roost_rollout_plan", {}) if request.playbook in ("rollout", "progress") else {}
    schedds, progress = json.loads(asked) if asked else None, plain(plan.get("progress"))
    return replace(request, lists=both_lists(pool, timeout, task_vars), schedds=schedds, progress=progress)


def report_play(request: Request, pool: str | None, timeout: float, task_vars: Variables) -> tuple[Tally, str]:
    """Returns the tally, and the summary for the terminal."""
    request = _with_pool(request, pool, timeout, task_vars)
    tally, summary = write_report(request, _hosts_of_play(request.playbook, task_vars))
    if request.playbook in ("harden", "rollout") and not request.check_mode:
        summary = "\n".join([summary, *write_sets(request.folder)])
    return tally, summary
