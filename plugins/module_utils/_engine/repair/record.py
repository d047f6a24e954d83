"""The record of repairs, written before each is made."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Sequence
from datetime import datetime, timezone

from ..base.errors import RoostError, UnreadableError
from ..base.stored import HOME, REPAIRS, REPAIRS_FORMAT
from ..base.text import as_json
from ..model.results import Repair
from ..system import clock
from ..system.deadline import Deadline
from ..system.files import Files
from ..system.streams import write_syslog

_LARGEST_FILE = 2_000_000


def record(deadline: Deadline, files: Files, repairs: Sequence[Repair], whole_commands: bool) -> None:
    if not repairs:
        return
    repairs = as_json(repairs, whole_commands)
    now = datetime.fromtimestamp(clock.now(), timezone.utc).isoformat(timespec="milliseconds")
    lines = [json.dumps({"format": REPAIRS_FORMAT, "time": now, **repair}) + "\n" for repair in repairs]
    try:
        files.make_folder(HOME, 0o700)
        files.append(REPAIRS, lines, _LARGEST_FILE)
    except OSError as error:
        raise RoostError(f"nothing more was repaired, because the evidence cannot be recorded: {error}") from error
    told = [f"{repair['action']}: {repair['summary']}; {repair['proof']}" for repair in repairs]
    tell_syslog(deadline, told)


def tell_syslog(deadline: Deadline, lines: Sequence[str]) -> None:
    deadline.restart()
    with contextlib.suppress(UnreadableError):  # A wedged journal must not stop a repair that is on file.
        deadline.call("syslog", lambda: write_syslog(lines), share=0.05)
