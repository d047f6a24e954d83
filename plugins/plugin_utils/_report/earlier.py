"""Reads a report that was stored earlier."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from ...module_utils._engine.errors import RoostError
from ...module_utils._engine.rules import unaudited
from ...module_utils._engine.text import printable

FORMAT = 1
SEEN = ("clean", "findings")
"""The statuses of a host that was seen whole."""


def _without_jobs(line: bytes) -> bytes:
    """We write a host to a line, with its jobs last. They are most of a report, and need not be parsed."""
    head, found, _ = line.rpartition(b', "jobs": [')
    if not found or not line.startswith(b'"') or not line.endswith((b"]}\n", b"]},\n")):
        return line
    return head + (b"}," if line.endswith(b",\n") else b"}")


def _only_findings(item: dict[str, Any]) -> Any:
    """Drops any other jobs and process trees as they are parsed, which keeps a large report small in memory."""
    if isinstance(item.get("starter_pid"), int) or isinstance(item.get("depth"), int):
        return None
    if isinstance(item.get("rule"), str) and isinstance(item.get("key"), str):
        return {name: printable(str(item.get(name, ""))) for name in ("rule", "key", "severity", "summary")}
    return item


def read_report(path: Path) -> dict[str, Any]:
    """The report, with each host's status and its findings by key."""
    try:
        with path.open("rb") as file:
            report = json.loads(b"".join(map(_without_jobs, file)), object_hook=_only_findings)
        if report["format"] != FORMAT:
            raise RoostError(f"{path} has format {report['format']!r}, and this release reads format {FORMAT}")
        hosts = {
            name: {"status": host["status"], "findings": {finding["key"]: finding for finding in host["findings"]}}
            for name, host in report["hosts"].items()
        }
    except OSError as error:
        raise RoostError(f"{path} cannot be read: {error.strerror}") from error
    except ValueError as error:
        raise RoostError(f"{path} is not JSON: {error}") from error
    except (KeyError, TypeError, AttributeError) as error:
        raise RoostError(f"{path} is not a report of roost.htcondor: {error} is missing or misshapen") from error
    return {
        "generated_at": printable(str(report.get("generated_at"))),
        "playbook": report.get("playbook"),
        "hosts": hosts,
    }


def compare(host: dict[str, Any], before: dict[str, Any] | None) -> None:
    """A finding is new only if the host was seen whole then, and resolved only if it is seen whole now."""
    if before is None:
        return
    if before["status"] in SEEN:
        for finding in host["findings"]:
            finding["new"] = finding["key"] not in before["findings"]
    keys = {finding["key"] for finding in host["findings"]}
    if host["status"] in SEEN:
        unlisted = {key.removesuffix(":more") for key in keys if key.endswith(":more")}
        unlisted |= {rule.id for rule in unaudited.RULES}  # An audit does not look for these.
        host["resolved"] = [
            old for key, old in before["findings"].items() if key not in keys and old["rule"] not in unlisted
        ]
