"""A generated pool whose rollout has ended a cause of failures, for the page's tests and its picture."""

from __future__ import annotations

import json
import random
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.request import Request
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.write import write_report

from .fleet import generate, write_past

DAY = 86400
_ACCOUNTS = ("atlas001", "cms001", "lhcb001")


def iso(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%SZ}"


def write_dated(folder: Path, playbook: str, moment: float, hosts: Iterable[tuple[str, Any]], **more: Any) -> None:
    """The copy that a run left then, which the next run takes in."""
    header = {"format": 1, "collection_version": "0.3.0", "playbook": playbook, "check_mode": False}
    report = {**header, "generated_at": iso(moment), "hosts": dict(hosts), **more}
    folder.mkdir(parents=True, exist_ok=True)
    name = iso(moment).replace("-", "").replace(":", "")
    (folder / f"report-{name}-{playbook}.json").write_text(json.dumps(report))


def changed(part: Mapping[str, Any], began: float, *changes: str) -> dict[str, Any]:
    made = [{"role": "condor_settings", "made": True, "unproven": False, "change": change} for change in changes]
    return {**part, "changes": made, "began": began}


def schedds_answer(since: float, runs: Iterable[tuple[str, str, str, int]] = (), **more: Any) -> Any:
    """To a question about all jobs. Each run is its node, account, cause and end."""
    times = defaultdict(list)
    for node, account, cause, ended in runs:
        times[node, account, cause].append(ended)
    ends = []
    for (node, account, cause), ended_at in times.items():
        ends.append({"schedd": "ap1", "node": node, "user": account, "cause": cause, "times": sorted(ended_at)})
    return {
        **dict.fromkeys(("job", "owner", "constraint", "until", "error")),
        "since": iso(since),
        "schedds": [{"name": "ap1", "error": None, "gaps": []}],
        **{name: [] for name in ("runs", "outcomes", "standouts")},
        "run_ends": ends,
        **more,
    }


def _runs(nodes: Sequence[str], since: float, mended_at: Mapping[str, float]) -> list[tuple[str, str, str, int]]:
    chance = random.Random(1)
    now = time.time()
    runs = []
    for _ in range(round(2500 * (now - since) / DAY)):
        node, ended, luck = chance.choice(nodes), int(chance.uniform(since, now - 60)), chance.random()
        cause = "exited"
        if luck < 0.012:
            cause = "held"
        elif luck < 0.09 and ended < mended_at.get(node, now):
            cause = "signal-9"
        runs.append((node, chance.choice(_ACCOUNTS), cause, ended))
    return runs


def write_showcase(folder: Path, count: int, days: int) -> None:
    """A rollout has changed five nodes of six, from twelve to nine days ago."""
    write_past(folder, count, days)
    now = time.time()
    began, ended = now - 12.4 * DAY, now - 9.4 * DAY
    hosts = list(generate(count * 5 // 6, 0, days - 10))
    change = "create /etc/condor/config.d/99-roost.conf"
    write_dated(folder, "rollout", ended, [(name, changed(part, began, change)) for name, part in hosts])

    chance = random.Random(2)
    mended_at = {name: chance.uniform(began, ended) for name, _ in hosts}
    since = now - days * DAY
    runs = _runs([name for name, _ in generate(count, 0)], since, mended_at)
    write_report(Request("explain", folder, schedds=schedds_answer(since, runs)), [])
    write_report(Request("audit", folder), generate(count, jobs=64, day=days))
