"""What the terminal says of one host, under which heading."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._engine.explain.words import reach_lines
from ...module_utils._engine.rules.closed import HOLD_RULES
from .._model.parts import HostPart

WORK = ("Repaired", "Would repair", "Changed", "Would change", "Rollout")
TROUBLES = ("Failed", "Would not go", "Failed earlier, and not done since", "Could not see", "Left alone")
CLOSED = "Closed"
REMARKS = ("Would be pending", "Kept from an earlier run", "Patterns", "Notes")
DETAILS = ("Logs",)
_Lines = Iterator[tuple[str, str]]


def _troubles(host: HostPart) -> _Lines:
    for failure in host.get("failures", ()):
        yield "Failed", failure
    for earlier in host.get("earlier_failures", ()):
        yield "Failed earlier, and not done since", f"{earlier['playbook']} at {earlier['failed_at']}: {earlier['why']}"
    for unknown in host["unknowns"]:
        yield "Could not see", f"{unknown['part']}: {unknown['reason']}"


def _changes(host: HostPart) -> _Lines:
    for entry in host.get("changes", ()):
        if entry["made"]:
            yield "Changed", entry["change"]
        elif entry["unproven"]:
            yield "Would change", f"{entry['change']} (unproven)"
        else:
            yield "Would change", entry["change"]
    for setting in host.get("kept", ()):
        yield "Kept from an earlier run", setting


def _repairs(host: HostPart) -> _Lines:
    for repair in host.get("repairs", ()):
        if repair["outcome"] == "done":
            yield "Repaired", f"{repair['action']} {repair['summary']}"
        elif repair["outcome"] == "planned":
            yield "Would repair", f"{repair['action']} {repair['summary']}"
    for spared in host.get("spared", ()):
        yield "Left alone", f"{spared['summary']}: {spared['reason']}"
    for survivor in host.get("survivors", ()):
        yield "Would not go", f"{survivor['summary']}: {survivor['reason']}"


def _work_left(host: HostPart) -> _Lines:
    for finding in host["findings"]:
        if finding["rule"] in HOLD_RULES:
            yield CLOSED, finding["summary"]
    rollout = host.get("rollout")
    if rollout:
        for step in rollout["steps"]:
            yield "Rollout", step
        if rollout["waiting"]:
            yield "Rollout", rollout["waiting"]
    for pending in host.get("pending", ()):
        if pending.get("predicted"):
            yield "Would be pending", f"{pending['step']}: {pending['reason']}"


def _remarks(host: HostPart) -> _Lines:
    for note in host.get("notes", ()):
        yield "Notes", note
    for pattern in host.get("patterns", ()):
        yield "Patterns", pattern["summary"]
    for line in reach_lines(host.get("sources", ())):
        yield "Logs", line


def topics_of(host: HostPart) -> list[tuple[str, str]]:
    """Each heading and line once."""
    lines = [*_troubles(host), *_changes(host), *_repairs(host), *_work_left(host), *_remarks(host)]
    return list(dict.fromkeys(lines))
