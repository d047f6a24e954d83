"""Joins the reports of several slices or runs into one."""

from __future__ import annotations

import glob
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.base.text import as_json, printable
from .._model.parts import HostPart
from .._model.playbooks import EXPLAIN, MERGE, Playbook, playbook_named
from .._report import report_file
from .._report.earlier import LAST_REPORT, reading
from .._report.report_file import PackedHost
from .._report.tally import Tally
from .write import Request, write_report


class _Look(NamedTuple):
    """What one report says of one host."""

    generated_at: str
    host: PackedHost

    @property
    def rank(self) -> tuple[bool, str]:
        """The newest report that got to the host counts."""
        return self.host.without_jobs["status"] != "not_run", self.generated_at


def _paths(patterns: Sequence[str]) -> list[Path]:
    """A slice that is missing would read as a smaller pool."""
    if not patterns:
        raise RoostError("roost_merge_reports names no report")
    paths = []
    for pattern in patterns:
        found = [pattern]
        if not Path(pattern).exists():
            found = sorted(glob.glob(pattern))
        if not found:
            raise RoostError(f"roost_merge_reports: nothing matches {pattern}")
        for name in found:
            path = Path(name)
            paths.append(path / LAST_REPORT if path.is_dir() else path)
    return paths


def _is_whole(packed: PackedHost) -> bool:
    host = packed.without_jobs
    has_lists = isinstance(packed.jobs, bytes) and isinstance(host.get("unknowns"), list)
    return has_lists and "status" in host and all("key" in finding for finding in host["findings"])


def _forget_comparison(host: HostPart) -> None:
    """It was with another report than the one that the merged report follows."""
    host.pop("resolved", None)
    for finding in host["findings"]:
        finding.pop("new", None)


def _add_looks(path: Path, best: dict[str, _Look]) -> Playbook:
    """Keeps each host that this report knows best so far. Returns the report's playbook."""
    report = report_file.read(path)
    generated_at = printable(str(report.get("generated_at")))
    for name, packed in report["hosts"].items():
        if not _is_whole(packed):
            raise RoostError(f"{path} is not a report of roost.htcondor: the part of {as_json(name)} is misshapen")
    for name, host in report_file.hosts_of(report):
        host.setdefault("seen_at", generated_at)
        _forget_comparison(host)
        look = _Look(generated_at, PackedHost.of(host))
        if name not in best or look.rank >= best[name].rank:
            best[name] = look
    return playbook_named(str(report.get("playbook")))


def _hosts(best: dict[str, _Look]) -> Iterator[tuple[str, HostPart]]:
    """Oldest first. Each is let go as it is handed on."""
    for name in sorted(best, key=lambda name: best[name].generated_at):
        yield name, best.pop(name).host.unpacked()


def merge_reports(request: Request, patterns: Sequence[str]) -> tuple[Tally, str]:
    """Returns the tally, and the summary for the terminal."""
    best: dict[str, _Look] = {}
    playbooks = set()
    for path in _paths(patterns):
        with reading(path):
            playbooks.add(_add_looks(path, best))
    merged = MERGE
    if any(playbook.explains for playbook in playbooks):
        merged = EXPLAIN
    if merged.explains and len(playbooks) > 1:
        raise RoostError("roost_merge_reports: a report of explain has no audit, so merge it only with others like it")
    return write_report(replace(request, playbook=merged.name), _hosts(best))
