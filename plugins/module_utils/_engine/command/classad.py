"""An audit as attributes of the machine's ClassAd. They hold counts and rule ids, and no text of a job's."""

from __future__ import annotations

from ..base.stored import VERSION
from ..model.results import CRITICAL, WARNING, Finding, NodeResult
from .metrics import count_of

FOLDER = "/run/roost"
PATH = f"{FOLDER}/classad"
STARTDS_FOLDER = "/run/condor"
STARTDS_COPY = f"{STARTDS_FOLDER}/roost.classad"
"""Under SELinux, the startd may read only in folders of its own."""
UNCHECKED: NodeResult = {"status": "unchecked", "findings": []}


def render_classad(part: NodeResult, checked_at: float, valid_until: float) -> str:
    def having(severity: str) -> list[Finding]:
        return [finding for finding in part["findings"] if finding["severity"] == severity]

    rules = sorted({finding["rule"] for finding in having(CRITICAL) + having(WARNING)})
    attributes = {
        "Status": f'"{part["status"]}"',
        "Critical": sum(map(count_of, having(CRITICAL))),
        "Warnings": sum(map(count_of, having(WARNING))),
        "Rules": f'"{",".join(rules)}"',
        "Orphans": sum(one["pid_count"] for one in part["findings"] if one["rule"] == "orphan-process"),
        "Version": f'"{VERSION}"',
        "CheckedAt": round(checked_at),
        "ValidUntil": round(valid_until),
    }
    return "".join(f"Roost{name} = {value}\n" for name, value in attributes.items())
