"""An audit as attributes of the machine's ClassAd. They hold counts and rule ids, and no text of a job's."""

from __future__ import annotations

from ..base.stored import VERSION
from ..model.results import CRITICAL, WARNING, NodeResult
from .metrics import count_of, orphan_findings

FOLDER = "/run/roost"
PATH = f"{FOLDER}/classad"
STARTDS_FOLDER = "/run/condor"
STARTDS_COPY = f"{STARTDS_FOLDER}/roost.classad"
"""Under SELinux, the startd may read only in folders of its own."""
UNCHECKED: NodeResult = {"status": "unchecked", "findings": []}


def render_classad(part: NodeResult, checked_at: float, valid_until: float) -> str:
    counts = {CRITICAL: 0, WARNING: 0}
    rules = set()
    for finding in part["findings"]:
        if finding["severity"] in counts:
            counts[finding["severity"]] += count_of(finding)
            rules.add(finding["rule"])
    attributes = {
        "Status": f'"{part["status"]}"',
        "Critical": counts[CRITICAL],
        "Warnings": counts[WARNING],
        "Rules": f'"{",".join(sorted(rules))}"',
        "Orphans": sum(finding["pid_count"] for finding in orphan_findings(part)),
        "Version": f'"{VERSION}"',
        "CheckedAt": round(checked_at),
        "ValidUntil": round(valid_until),
    }
    return "".join(f"Roost{name} = {value}\n" for name, value in attributes.items())
