"""All that a playbook checks before it touches a node."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TypedDict

from ansible.template import Templar
from ansible.utils.display import Display

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.base.text import printable
from .._base.ansible_values import Variables, plain
from .._model.playbooks import Playbook
from .._options.checks import check_values
from .._options.names import check_names, unread_in_words, variables_by_host
from .._options.tags import check_skipped, chosen_parts
from .._publish.request import Request
from .._publish.write import refuse_newer
from .._report.earlier import read_report
from .._report.room import check_room
from .._rollout.claimants import user


class Parts(TypedDict):
    chosen: list[str]
    named: list[str]
    """Those that --tags has by their own name."""


def check_variables(playbook: Playbook, task_vars: Variables, templar: Templar) -> None:
    by_host = variables_by_host(task_vars)
    try:
        unread = check_names([task_vars, *by_host.values()])
    except RoostError as error:
        if playbook.changes_nodes:
            raise
        Display().warning(printable(str(error)))
    else:
        if unread:
            Display().warning(printable(unread_in_words(unread)))
    check_values(playbook, task_vars, by_host, templar)


def check_folder(playbook: Playbook, request: Request, hosts: list[str]) -> None:
    """A run that acts must be able to give an account of it."""
    if playbook.changes_nodes and not request.check_mode:
        check_room(request.folder, len(hosts))
    else:
        check_room(request.folder, 0)
    refuse_newer(request.folder)
    if request.compare_with:
        read_report(request.compare_with)


def choose_parts(playbook: Playbook, inherited_tags: list[str], task_vars: Variables) -> Parts:
    run = plain(task_vars["ansible_run_tags"])
    skip = plain(task_vars["ansible_skip_tags"])
    check_skipped(playbook, skip)
    chosen = chosen_parts(playbook, inherited_tags, run, skip)
    if playbook.parts and not chosen:
        Display().warning(f"The tags choose no part of {playbook.name}. It has {', '.join(playbook.parts)}.")
    return {"chosen": chosen, "named": [part for part in chosen if part in run]}


def who_runs_it(task_vars: Variables) -> str:
    return str(task_vars.get("awx_user_name") or os.environ.get("SUDO_USER") or user())


def reviewed_keys(report: Path, hosts: list[str]) -> dict[str, list[str]]:
    """By host. One that the report lacks has none."""
    reviewed = read_report(report).hosts
    keys: dict[str, list[str]] = {host: [] for host in hosts}
    for host in keys.keys() & reviewed.keys():
        keys[host] = list(reviewed[host].findings)
    return keys
