"""Reads a report that was stored earlier."""

from __future__ import annotations

import contextlib
import json
import os
from pathlib import Path
from typing import Any

from ...module_utils._engine.errors import RoostError
from ...module_utils._engine.rules import unaudited
from ...module_utils._engine.text import printable

FORMAT = 1
_LONGEST_LAST_LINE = 1 << 20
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


def refuse_newer(path: Path) -> None:
    """A damaged report is written anew, and one of a later release is not. Ours is known by its first bytes."""
    with contextlib.suppress(FileNotFoundError, ValueError, KeyError, TypeError), path.open("rb") as file:
        start = file.read(20)
        found = FORMAT if start.startswith(b'{"format": %d,' % FORMAT) else json.loads(start + file.read())["format"]
        if found != FORMAT:
            raise RoostError(
                f"{path} has format {found!r}, and this release writes format {FORMAT}. It is left as it is: "
                "upgrade the collection, or choose another roost_report_dir"
            )


def exemptions_seen(folder: Path) -> set[str]:
    """Those that have matched an account in an earlier run. We write them on the report's last line."""
    try:
        with (folder / "report.json").open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _LONGEST_LAST_LINE))
            last_line = file.read().rstrip().rpartition(b"\n")[2]
        return set(json.loads(b"{" + last_line.removeprefix(b"},"))["exemptions_seen"])
    except (OSError, ValueError, KeyError, TypeError):
        return set()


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
