"""What is new and what is resolved, for the terminal."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._engine.base.text import listed
from .._base.hostlist import fold
from .._base.times import iso
from .._report.tally import Tally


def _counts(tally: Tally) -> str:
    if not tally.compared:
        return "no node could be compared"
    counts = f"{tally.new.total:,} new, {tally.resolved.total:,} resolved"
    nodes = sum(len(hosts) for status, hosts in tally.by_status.items() if status != "skipped")
    if tally.compared < nodes:
        counts += f", on the {tally.compared:,} of {nodes:,} nodes that could be compared"
    return counts


def in_short(tally: Tally) -> Iterator[str]:
    if not tally.new.total and not tally.resolved.total:
        return
    text = f"Since {iso(max(tally.last_seen))}: {_counts(tally)}."
    for label, by_rule in (("New", tally.new), ("Resolved", tally.resolved)):
        if by_rule.total:
            text += f" {label}: {listed(rule for rule, _ in by_rule.findings.most_common())}."
    yield text


def in_full(tally: Tally) -> Iterator[str]:
    if not tally.last_seen:
        return
    yield f"Since {iso(max(tally.last_seen))}"
    yield f"  {_counts(tally)}"
    if tally.compared and len(tally.last_seen) > 1:
        yield f"  each node is compared with its own last result, the oldest from {iso(min(tally.last_seen))}"
    for label, by_rule in (("new", tally.new), ("resolved", tally.resolved)):
        for rule, count in by_rule.findings.most_common():
            yield f"  {label:<9} {rule} ({count:,}): {fold(by_rule.hosts[rule])}"
