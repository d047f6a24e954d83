"""Which hosts and which parts a run is for, and whether it is one slice of several."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.base.spelling import is_typo
from ...module_utils._engine.base.text import listed
from ...module_utils._engine.harden.roles.catalog import ROLES

PARTS = {"harden": ROLES, "rollout": ROLES, "revert": (*ROLES, "rollout"), "repair": ("orphans", "cgroups")}


def chosen_parts(playbook: str, inherited: Collection[str], run: Collection[str], skip: Collection[str]) -> list[str]:
    """As Ansible would choose tasks with each part's name as their tag, and with the tags of the site's import."""

    def has_any(part: str, tags: Collection[str]) -> bool:
        return not {part, "all", "tagged", *inherited}.difference(["always"]).isdisjoint(tags)

    is_asked_for = "never" not in inherited or not {*inherited}.isdisjoint(run)
    return [part for part in PARTS.get(playbook, ()) if is_asked_for and has_any(part, run) and not has_any(part, skip)]


def check_skipped(playbook: str, skip: Collection[str]) -> None:
    """A part that was to be left out would run."""
    parts = PARTS.get(playbook, ())
    for tag in sorted(set(skip).difference(*PARTS.values())):
        for part in parts:
            if tag.lower() == part or is_typo(tag.lower(), part):
                raise RoostError(f"--skip-tags {tag} skips nothing of {playbook}: did you mean {part}?")


def check_hosts(hosts: Sequence[str], wanted: Collection[str] | None) -> None:
    """Ansible picks a play's hosts before it reads the inventory's variables, so it would ignore roost_hosts there."""
    others = [] if wanted is None else sorted(set(hosts).difference(wanted))
    if others:
        raise RoostError(f"roost_hosts does not cover {listed(others)}: it works only with -e, not in the inventory")


def count_slices(playbook: str, given: int | None, task_vars: Mapping[str, Any]) -> int:
    """AWX runs the slices of a job as a workflow of the same name, and does not tell how many there are."""
    if given is not None and given < 1:
        raise RoostError(f"roost_slices must be 1 or more, not {given}")
    workflow = task_vars.get("awx_workflow_job_name")
    is_sliced = given > 1 if given else workflow is not None and workflow == task_vars.get("awx_job_template_name")
    if is_sliced and playbook == "rollout":
        raise RoostError(
            "A rollout cannot be sliced: each slice would have its own canary, and close its own share of nodes. "
            "Run it as one job. If it is one, set roost_slices: 1."
        )
    if is_sliced and playbook == "repair" and not given:
        raise RoostError(
            "This job is one slice of several, which cannot add up their orphans. "
            "Set roost_slices to their number, and each gets its share of roost_repair_pool_max_jobs."
        )
    return given or 1
