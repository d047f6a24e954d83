"""Lists the repairs that the command has made. The record of repairs is written beforehand, and knows no outcomes."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress

from ..base.errors import RoostError
from ..base.stored import OWN_REPAIRS, OWN_REPAIRS_FORMAT
from ..base.text import as_json
from ..model.own_repairs import OwnRepair
from ..model.results import Repair
from ..observe.own_repairs import read_own_repairs
from ..system import clock
from ..system.files import Files

MOST_LISTED = 100
_MOST_PIDS = 5
_FIELDS = OwnRepair.__annotations__


def _brief(repair: Repair) -> OwnRepair:
    """Commands are hidden here, whatever the timer shows, since any later audit may pass this on."""
    brief: OwnRepair = as_json({name: value for name, value in repair.items() if name in _FIELDS})
    brief["pids"] = repair.get("pids", [])[:_MOST_PIDS]
    brief["time"] = round(clock.now(), 3)
    return brief


def list_own_repairs(files: Files, repairs: Sequence[Repair]) -> None:
    """They have been made, so a full disk is no reason to fail now."""
    done = [_brief(repair) for repair in repairs if repair["outcome"] == "done"]
    if not done:
        return
    with suppress(RoostError, OSError), files.locked("own-repairs", wait=5):
        before = read_own_repairs(files)
        if before is None:
            return
        latest = [*before["latest"], *done][-MOST_LISTED:]
        after = {"format": OWN_REPAIRS_FORMAT, "total": before["total"] + len(done), "latest": latest}
        files.write(OWN_REPAIRS, json.dumps(after) + "\n", 0o600)
