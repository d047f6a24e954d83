"""An exemption need not match an account on each node, but one that matches on none is mistyped."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ..module_utils._engine.model.policy import mistyped_exemptions
from ..module_utils._engine.model.results import Exemption
from ._report.earlier import exemptions_seen


def refusal(results: Iterable[Mapping[str, Any]], report_folder: Path) -> str:
    """Empty if all is well. Under --limit the nodes that have an account are known from earlier reports."""
    entries: list[Exemption] = [entry for result in results for entry in result.get("exemptions", ())]
    absent: dict[str, str] = {}
    for entry in entries:
        absent[entry["entry"]] = absent.get(entry["entry"]) or entry["meant"] or ""
    for name in {entry["entry"] for entry in entries if entry["matches"]} | exemptions_seen(report_folder):
        absent.pop(name, None)
    remedy = "Correct it. If it is for other nodes, audit one of them first, with the same roost_report_dir."
    return f"{mistyped_exemptions(absent, 'any node of this run')} {remedy}" if absent else ""
