"""The list of what the command roost has repaired, which the audit hands on to the pool's state."""

from __future__ import annotations

import json
from contextlib import suppress

from ..base.stored import OWN_REPAIRS, OWN_REPAIRS_FORMAT
from ..model.own_repairs import OwnRepairs
from ..system.files import Files


def read_own_repairs(files: Files) -> OwnRepairs | None:
    """None for a later release's file. A damaged one starts anew."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads(files.read(OWN_REPAIRS) or "")
        if stored["format"] != OWN_REPAIRS_FORMAT:
            return None
        latest = [repair for repair in stored["latest"] if float(repair["time"])]
        return {"total": int(stored["total"]), "latest": latest}
    return {"total": 0, "latest": []}
