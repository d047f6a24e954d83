"""What one run of a role has to tell."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..base.text import encode, printable
from ..model.changes import Change
from ..model.results import Finding, RoleResult
from ..rules.base import Hit, Rule
from ..rules.pending import STEPS, Pending
from .workspace import FileChange


def _shown(text: str | None) -> str:
    if text and "\0" in text:
        return f"binary, {len(encode(text)):,} bytes, sha256 {hashlib.sha256(encode(text)).hexdigest()}\n"
    return "\n".join("\t".join(map(printable, line.split("\t"))) for line in (text or "").split("\n"))


@dataclass
class RoleReport:
    actions: list[Change] = field(default_factory=list)
    """The changes that are not to files."""
    findings: list[Finding] = field(default_factory=list)
    pending: list[Pending] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    """What an earlier run has set, and this one was not given."""
    losses: list[str] = field(default_factory=list)
    """What an earlier run had set, and this one takes away."""
    rendered: dict[str, str | None] = field(default_factory=dict)
    unproven: bool = False

    def find(self, rule: Rule, *hits: Hit) -> None:
        self.findings += [one for one in map(rule.finding, hits) if one not in self.findings]

    def result(self, role: str, changes: Sequence[FileChange], predicted: bool) -> RoleResult:
        made = [change.as_change() for change in changes] + self.actions
        losses = [f"{loss} goes" for loss in self.losses]
        told = [f"{role}: {loss}" for loss in losses]
        told += [f"{role}: {one['summary'].removeprefix(f'{role}: ')}. {one['remedy']}" for one in self.findings]
        caveat = " (unproven: check mode runs no probe)" if self.unproven else ""
        return {
            "role": role,
            "changed": bool(made),
            "changes": [change.text for change in made],
            "change_kinds": [change.kind for change in made],
            "predicted": predicted,
            "unproven": self.unproven,
            "pending": max((one.step for one in self.pending), key=STEPS.index, default="nothing"),
            "pending_steps": [one.described() for one in self.pending],
            "findings": self.findings,
            "notes": losses + self.notes,
            "kept": self.kept,
            "warnings": [*told, *(f"{one.role}: a {one.step} is pending: {one.reason}" for one in self.pending)],
            "rendered": self.rendered,
            "diff": [
                {"before_header": path, "after_header": path + caveat, "before": _shown(old), "after": _shown(new)}
                for path, old, new, _ in changes
            ],
        }
