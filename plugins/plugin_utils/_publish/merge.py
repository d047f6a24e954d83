"""Joins the reports of several slices or runs into one."""

from __future__ import annotations

import glob
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.base.harmless import without_old_commands
from ...module_utils._engine.base.text import as_json
from .._model.parts import HostPart
from .._report.earlier import read_report
from .._report.tally import Tally
from .write import Request, write_report


def _paths(patterns: Sequence[str]) -> Iterator[Path]:
    """A slice that is missing would read as a smaller pool."""
    if not patterns:
        raise RoostError("roost_merge_reports names no report")
    for pattern in patterns:
        found = [pattern] if Path(pattern).exists() else sorted(glob.glob(pattern))
        if not found:
            raise RoostError(f"roost_merge_reports: nothing matches {pattern}")
        yield from (path / "report.json" if path.is_dir() else path for path in map(Path, found))


def _hosts(path: Path, names: Sequence[str], generated_at: str) -> Iterator[tuple[str, HostPart]]:
    """What compared a host with another report no longer holds."""
    if not names:
        return
    report = json.loads(path.read_bytes())
    hosts = report["hosts"] if "collection_version" in report else without_old_commands(report["hosts"])
    for name in names:
        host = cast(HostPart, {"seen_at": generated_at, **hosts[name]})
        if not all(isinstance(host.get(part), list) for part in ("jobs", "unknowns")):
            raise RoostError(f"{path} is not a report of roost.htcondor: the part of {as_json(name)} is misshapen")
        host.pop("resolved", None)
        for finding in host["findings"]:
            finding.pop("new", None)
        yield name, host


def merge_reports(request: Request, patterns: Sequence[str]) -> tuple[Tally, str]:
    """Of a host that is in several, the newest report that got to it counts. One report at a time is in memory."""
    reports = {path: read_report(path) for path in _paths(patterns)}
    oldest_first = sorted(reports, key=lambda path: reports[path].generated_at)
    sources: dict[str, Path] = {}
    for path in oldest_first:
        for name, host in reports[path].hosts.items():
            if host.status != "not_run" or name not in sources:
                sources[name] = path
    hosts = (
        pair
        for path in oldest_first
        for pair in _hosts(path, [name for name in sources if sources[name] == path], reports[path].generated_at)
    )
    playbooks = {report.playbook for report in reports.values()}
    if "explain" in playbooks and len(playbooks) > 1:
        raise RoostError("roost_merge_reports: a report of explain has no audit, so merge it only with others like it")
    return write_report(replace(request, playbook="explain" if "explain" in playbooks else "merge"), hosts)
