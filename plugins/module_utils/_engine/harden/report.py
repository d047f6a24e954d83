"""What one run of a role has to tell."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..base.text import encode, printable
from ..model.changes import Change
from ..model.results import Finding, RoleResult
from ..rules.base import Hit, Rule
from ..rules.pending import STEPS, Pending
from .workspace import FileChange


def _shown(text: str | None) -> str:
    """A file's content for a diff: escaped, but for its tabs and line breaks."""
    if text is None:
        return ""
    if "\0" in text:
        raw = encode(text)
        return f"binary, {len(raw):,} bytes, sha256 {hashlib.sha256(raw).hexdigest()}\n"
    return re.sub(r"[^\t\n]+", lambda match: printable(match[0]), text)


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
    _named_roles: list[str | None] = field(default_factory=list)
    """For each finding, the role with whose name its summary begins."""

    def find(self, rule: Rule, *hits: Hit) -> None:
        for hit in hits:
            self._add(rule.finding(hit), None)

    def find_in_role(self, role: str, rule: Rule, hit: Hit) -> None:
        """The finding's summary begins with the role's name."""
        self._add(rule.finding(hit._replace(summary=f"{role}: {hit.summary}")), role)

    def _add(self, finding: Finding, named_role: str | None) -> None:
        if finding not in self.findings:
            self.findings.append(finding)
            self._named_roles.append(named_role)

    def _warnings(self, role: str, losses: Sequence[str]) -> list[str]:
        """Each begins with a role's name, since Ansible shows them apart from their task."""
        warnings = [f"{role}: {loss}" for loss in losses]
        for finding, named_role in zip(self.findings, self._named_roles):
            warning = f"{finding['summary']}. {finding['remedy']}"
            if named_role != role:
                warning = f"{role}: {warning}"
            warnings.append(warning)
        for pending in self.pending:
            warnings.append(f"{pending.role}: a {pending.step} is pending: {pending.reason}")
        return warnings

    def _diff(self, change: FileChange) -> dict[str, str]:
        after_header = change.path
        if self.unproven:
            after_header += " (unproven: check mode runs no probe)"
        return {
            "before_header": change.path,
            "after_header": after_header,
            "before": _shown(change.before),
            "after": _shown(change.after),
        }

    def result(self, role: str, changes: Sequence[FileChange], predicted: bool) -> RoleResult:
        made = [change.as_change() for change in changes] + self.actions
        losses = [f"{loss} goes" for loss in self.losses]
        steps = [pending.step for pending in self.pending]
        return {
            "role": role,
            "changed": bool(made),
            "changes": [change.text for change in made],
            "change_kinds": [change.kind for change in made],
            "predicted": predicted,
            "unproven": self.unproven,
            "pending": max(steps, key=STEPS.index, default="nothing"),
            "pending_steps": [pending.described() for pending in self.pending],
            "findings": self.findings,
            "notes": losses + self.notes,
            "kept": self.kept,
            "warnings": self._warnings(role, losses),
            "rendered": self.rendered,
            "diff": [self._diff(change) for change in changes],
        }
