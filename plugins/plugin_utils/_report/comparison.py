"""Which of a host's findings are new since an earlier report, and which are resolved."""

from __future__ import annotations

from ...module_utils._engine.base.text import as_json
from ...module_utils._engine.rules import processes, unaudited
from .._model.parts import HostPart, OldFinding
from .earlier import EarlierHost

SEEN_WHOLE = ("clean", "findings")
_STANDS_FOR_MORE = ":more"


def rules_that_could_not_look(host: HostPart) -> tuple[str, ...]:
    if any(finding["rule"] == processes.job_accounts_unknown.id for finding in host["findings"]):
        return processes.NEED_JOB_ACCOUNTS
    return ()


def _rules_not_fully_listed(host: HostPart) -> set[str]:
    """That a finding of one of these is missing does not show that it is gone."""
    rules = {rule.id for rule in unaudited.RULES}
    rules.update(rules_that_could_not_look(host))
    for finding in host["findings"]:
        if finding["key"].endswith(_STANDS_FOR_MORE):
            rules.add(finding["key"].removesuffix(_STANDS_FOR_MORE))
    return rules


def _resolved(host: HostPart, before: EarlierHost) -> list[OldFinding]:
    standing = {finding["key"] for finding in host["findings"]}
    unlisted = _rules_not_fully_listed(host)
    resolved = []
    for key, old in before.findings.items():
        if key not in standing and old["rule"] not in unlisted:
            resolved.append(old)
    return resolved


def compare(host: HostPart, before: EarlierHost) -> None:
    """A finding is new only if the host was seen whole then, and resolved only if it is seen whole now."""
    if before.status in SEEN_WHOLE:
        for finding in host["findings"]:
            finding["new"] = finding["key"] not in before.findings
    if host["status"] in SEEN_WHOLE:
        host["resolved"] = as_json(_resolved(host, before))
