"""Makes the report of a play from what its tasks have registered."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace

from .._base.ansible_values import Variables, plain
from .._model.parts import HostPart, RolloutHistory
from .._model.playbooks import Playbook
from .._pool.schedds import PoolHistory
from .._report.collector import both_lists
from .._report.hosts import has_the_job, host_part, ran_elsewhere
from .._report.lost import reach_of
from .._report.tally import Tally
from .._rollout.progress import Progress
from .._terminal.lines import Line, plain_lines
from .rendered import write_sets
from .request import Request
from .write import write_report


def _hosts_of_play(playbook: Playbook, task_vars: Variables) -> Iterator[tuple[str, HostPart]]:
    names: list[str] = plain(task_vars["ansible_play_hosts_all"])
    host_vars = task_vars["hostvars"]
    rollout: dict[str, RolloutHistory] = {}
    if playbook.rolls_out:
        rollout = plain(task_vars.get("roost_rollout_plan", {}).get("history", {}))
    job_was_found = False
    if playbook.explains:
        job_was_found = any(has_the_job(host_part(playbook.name, host_vars[name])) for name in names)
    for name in names:
        part = host_part(playbook.name, host_vars[name], rollout.get(name))
        if job_was_found:
            part = ran_elsewhere(part)
        yield name, part


def _what_schedds_said(task_vars: Variables) -> PoolHistory | None:
    answer = task_vars.get("roost_pool_history", {}).get("json")
    if not answer:
        return None
    history: PoolHistory = json.loads(answer)
    return history


def _with_pool(request: Request, pool: str | None, timeout: float, task_vars: Variables) -> Request:
    request = replace(request, lists=both_lists(pool, timeout, task_vars))
    if request.description.explains:
        request = replace(request, schedds=_what_schedds_said(task_vars))
    else:
        request = replace(request, reach=reach_of(pool, timeout, task_vars))
    if request.description.shows_progress:
        progress: Progress | None = plain(task_vars.get("roost_rollout_plan", {}).get("progress"))
        request = replace(request, progress=progress)
    return request


def report_play(request: Request, pool: str | None, timeout: float, task_vars: Variables) -> tuple[Tally, list[Line]]:
    """Returns the tally, and the summary for the terminal."""
    request = _with_pool(request, pool, timeout, task_vars)
    tally, summary = write_report(request, _hosts_of_play(request.description, task_vars))
    if request.description.applies_roles and not request.check_mode:
        summary += plain_lines(write_sets(request.folder))
    return tally, summary
