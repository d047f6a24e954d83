"""How much has been repaired on this node, ever. The record of repairs rotates, and knows no outcomes."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..base.stored import COUNTERS, COUNTERS_FORMAT
from ..model.results import Repair, RepairAction
from ..system.files import Files

ACTIONS: tuple[RepairAction, ...] = ("end", "remove", "enable", "return")


class Counters(NamedTuple):
    repairs: Mapping[str, int] = dict.fromkeys(ACTIONS, 0)
    """By action."""
    cpu_seconds: float = 0


def read_counters(files: Files) -> Counters | None:
    """None for a later release's file. A damaged file starts at 0 again, which Prometheus takes for a restart."""
    with suppress(ValueError, KeyError, TypeError):
        stored = json.loads(files.read(COUNTERS) or "")
        if stored["format"] != COUNTERS_FORMAT:
            return None
        return Counters({action: int(stored["repairs"][action]) for action in ACTIONS}, float(stored["cpu_seconds"]))
    return Counters()


def _added(before: Counters, done: Sequence[Repair]) -> Counters:
    repairs = dict(before.repairs)
    cpu_seconds: float = 0
    for repair in done:
        repairs[repair["action"]] += 1
        if repair["action"] == "end":
            cpu_seconds += repair.get("cpu_seconds", 0)
    return Counters(repairs, round(before.cpu_seconds + cpu_seconds, 1))


def count_repairs(files: Files, repairs: Sequence[Repair]) -> None:
    """Call it under the repairs' lock. They have been made, so a full disk is no reason to fail now."""
    done = [repair for repair in repairs if repair["outcome"] == "done"]
    if not done:
        return
    with suppress(OSError):
        before = read_counters(files)
        if before is not None:
            after = _added(before, done)
            files.write(COUNTERS, json.dumps({"format": COUNTERS_FORMAT, **after._asdict()}) + "\n", 0o600)
