"""The dated copies of report.json, named report-TIME-PLAYBOOK.json."""

from __future__ import annotations

import os
import re
from datetime import datetime, timezone
from pathlib import Path

_NAME = re.compile(r"report-([0-9]{8}T[0-9]{6}Z)-[a-z]+(?:-[0-9]+)?\.json")


def name_begins(time: float) -> str:
    """How the name of a copy from that second begins. Names sort by their time."""
    return f"report-{datetime.fromtimestamp(time, timezone.utc):%Y%m%dT%H%M%SZ}"


def has_dated_copy(folder: Path, time: float) -> bool:
    return any(folder.glob(f"{name_begins(time)}-*.json"))


def dated_reports(folder: Path) -> list[Path]:
    """Oldest first."""
    found = []
    for path in folder.glob("report-*.json"):
        match = _NAME.fullmatch(path.name)
        if match:
            found.append((match[1], path.stat().st_mtime_ns, path))
    return [path for _, _, path in sorted(found)]


def link_as_dated(source: Path, playbook: str, time: float) -> Path:
    """Gives the file a dated name that is free. A link fails where a rename would replace another run's copy."""
    dated = source.with_name(f"{name_begins(time)}-{playbook}.json")
    number = 1
    while True:
        try:
            os.link(source, dated)
            return dated
        except FileExistsError:
            number += 1
            dated = source.with_name(f"{name_begins(time)}-{playbook}-{number}.json")
