"""A report's folder with a clock that a test sets, and its four outputs as data."""

from __future__ import annotations

import base64
import csv
import json
import re
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

from ansible_collections.roost.htcondor.plugins.module_utils._engine.explain.query import Query
from ansible_collections.roost.htcondor.plugins.plugin_utils._base import times
from ansible_collections.roost.htcondor.plugins.plugin_utils._pool import schedds
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.merge import merge_reports
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.request import HistoryOptions, Request
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.write import write_report
from ansible_collections.roost.htcondor.plugins.plugin_utils._terminal.lines import Line

from .fleet import looked_at

HOUR = 3600
DAY = 86400
START = 1_790_000_000
"""A Monday, at 14:13:20 UTC."""


def as_text(lines: Sequence[Line]) -> str:
    return "\n".join(line.text for line in lines)


class Folder:
    def __init__(self, path: Path, now: int = START) -> None:
        self.path = path
        self.now = now
        """The true time, which the nodes have."""
        self.skew = 0
        """How far the controller's clock is ahead."""
        self.terminal = ""
        """As with -v."""

    def run(
        self,
        playbook: str,
        hosts: Mapping[str, Any],
        after: int = HOUR,
        inventory: Sequence[str] = ("hosts",),
        prune_age: float | None = None,
        **request: Any,
    ) -> dict[str, Any]:
        """So many seconds after the last run. Returns its report's hosts."""
        self.now += after
        parts: list[tuple[str, Any]] = []
        for name, part in json.loads(json.dumps(hosts)).items():
            is_read_now = "node" in part and "looked" not in part
            parts.append((name, looked_at(part, self.now) if is_read_now else part))
        history = HistoryOptions(prune_age, inventory=inventory)
        with patch.object(times, "now", return_value=self.now + self.skew):
            _, lines = write_report(Request(playbook, self.path, history=history, is_verbose=True, **request), parts)
        self.terminal = as_text(lines)
        written: dict[str, Any] = self.report["hosts"]
        return written

    def merge(self, *paths: Path, after: int = HOUR) -> dict[str, Any]:
        self.now += after
        with patch.object(times, "now", return_value=self.now + self.skew):
            _, lines = merge_reports(Request("merge", self.path, is_verbose=True), [str(path) for path in paths])
        self.terminal = as_text(lines)
        written: dict[str, Any] = self.report["hosts"]
        return written

    @property
    def report(self) -> Any:
        return json.loads((self.path / "report.json").read_text())

    def _in_page(self, name: str) -> Any:
        (packed,) = re.findall(rf'id="{name}"[^>]*>([^<]*)<', (self.path / "report.html").read_text())
        return json.loads(zlib.decompress(base64.b64decode(packed)))

    @property
    def page(self) -> Any:
        return self._in_page("pool-data")

    @property
    def searched(self) -> Any:
        return self._in_page("job-data")

    def node(self, name: str) -> Any:
        (node,) = (node for node in self.page["nodes"] if node["name"] == name)
        return node

    def standing(self, name: str) -> list[str]:
        return sorted(finding["key"] for finding in self.node(name)["result"]["findings"])

    def csv(self, name: str) -> list[dict[str, str]]:
        with (self.path / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))


def schedds_say(runs: Sequence[tuple[int, str, str, bool]], since: int, until: int, job: str | None = None) -> Any:
    """What explain makes of one schedd with these runs. Each is its end, its node, its user and whether it failed."""
    ads = []
    for number, (end, node, user, has_failed) in enumerate(runs):
        ad = {"GlobalJobId": f"ap1#{number}.0#1", "ClusterId": number, "ProcId": 0, "Owner": user, "JobStatus": 4}
        ad |= {"LastRemoteHost": f"slot1_1@{node}", "JobCurrentStartDate": end - 600, "EnteredCurrentStatus": end}
        ad |= {"ExitBySignal": True, "ExitSignal": 9} if has_failed else {"ExitCode": 0}
        if job in (None, f"{number}.0"):
            ads.append(ad)
    query = Query(job, None, since, until)
    answers = [schedds.answer_from("ap1", [ads], [], query)]
    with patch.object(schedds, "_ask_all", return_value=answers), patch.object(schedds, "_releases", return_value={}):
        return json.loads(json.dumps(schedds.ask_pool("cm", schedds.Question(query), 1)))
