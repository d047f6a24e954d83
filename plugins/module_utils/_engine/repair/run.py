"""What both repairs do around their own work: lock, survey, and shape the result."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from typing import Any, TypeVar

from ..deadline import Deadline
from ..errors import RoostError
from ..observe.node import Observer
from ..policy import CHECK_ON_ONE_NODE, Policy, describe_exemptions, mistyped_exemptions
from ..rules.base import Scene
from ..state import locked
from ..survey import reason_to_skip, survey
from ..text import printable_tree
from .plan import blind_spots

Options = TypeVar("Options")
_DETAILED_ENTRIES = 50
_MOST_SPARED = 200


def _brief(entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The record on the node has every process tree."""
    rest = [
        {**one, "processes": [], "pids": one["pids"][:5]} if "pids" in one else one
        for one in entries[_DETAILED_ENTRIES:]
    ]
    return entries[:_DETAILED_ENTRIES] + rest


def run_repair(
    repair: Callable[[Observer, Scene, Options, bool], dict[str, Any]],
    options: Options,
    policy: Policy,
    timeout: float,
    check_mode: bool,
    exemptions_checked: bool = False,
) -> dict[str, Any]:
    """Only a look at the whole pool can tell an exemption that is mistyped from one that is for other nodes."""
    deadline = Deadline(timeout)
    # Without root nothing can be proven, so nothing will be written.
    read_only = check_mode or os.geteuid() != 0
    with contextlib.nullcontext() if read_only else locked("repair", 2 * timeout):
        deadline.restart()
        observer = Observer(deadline, policy)
        scene = survey(observer, observer.essentials(), for_audit=False)
        absent = {} if exemptions_checked else scene.node.absent_exemptions
        if absent and repair(observer, scene, options, True)["repairs"]:
            raise RoostError(f"{mistyped_exemptions(absent, 'this node')} {CHECK_ON_ONE_NODE}")
        result = repair(observer, scene, options, check_mode)
    reason = reason_to_skip(scene)
    seen = (*scene.ownership.unknowns, *scene.node.unknowns) if blind_spots(scene) and not reason else ()
    unknowns = [] if reason else [unknown._asdict() for unknown in dict.fromkeys((*seen, *result["unknowns"]))]
    left = result["spared"] or result["survivors"] or (check_mode and result["repairs"])
    shaped: dict[str, Any] = printable_tree(
        {
            **result,
            "status": "skipped" if reason else "unknown" if unknowns else "findings" if left else "clean",
            "unknowns": unknowns,
            "repair_keys": [repair["key"] for repair in result["repairs"]],
            "repairs": _brief(result["repairs"]),
            "spared": _brief(result["spared"][:_MOST_SPARED]),
            "exemptions": describe_exemptions(policy, scene.node.absent_exemptions),
            "spared_count": len(result["spared"]),
            "survivors": _brief(result["survivors"]),
        }
    )
    return {**shaped, "diff": _diff(shaped)}


def _diff(result: dict[str, Any]) -> dict[str, str]:
    lines = [
        f"{repair['action']} {repair['summary']}\n"
        for repair in result["repairs"]
        if repair["outcome"] in ("planned", "done")
    ]
    return {"prepared": "".join(lines)}
