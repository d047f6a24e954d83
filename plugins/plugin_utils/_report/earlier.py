"""Reads a report that was stored earlier."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.base.harmless import without_old_commands
from ...module_utils._engine.base.stored import REPORT_FORMAT
from ...module_utils._engine.base.text import as_json, printable
from ...module_utils._engine.rules import processes, unaudited
from .._model.parts import HostPart, OldFinding

_LONGEST_LAST_LINE = 1 << 20
SEEN = ("clean", "findings")
"""The statuses of a host that was seen whole."""


class EarlierHost(NamedTuple):
    status: str
    findings: Mapping[str, OldFinding]
    """By key."""


class EarlierReport(NamedTuple):
    generated_at: str
    playbook: str | None
    hosts: Mapping[str, EarlierHost]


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
        found = (
            REPORT_FORMAT
            if start.startswith(b'{"format": %d,' % REPORT_FORMAT)
            else json.loads(start + file.read())["format"]
        )
        if found != REPORT_FORMAT:
            raise RoostError(
                f"{path} has format {found!r}, and this release writes format {REPORT_FORMAT}. It is left as it is: "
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


def read_report(path: Path) -> EarlierReport:
    try:
        with path.open("rb") as file:
            report = json.loads(b"".join(map(_without_jobs, file)), object_hook=_only_findings)
        if report["format"] != REPORT_FORMAT:
            raise RoostError(f"{path} has format {report['format']!r}, and this release reads format {REPORT_FORMAT}")
        hosts = {
            name: EarlierHost(host["status"], {finding["key"]: finding for finding in host["findings"]})
            for name, host in report["hosts"].items()
        }
    except OSError as error:
        raise RoostError(f"{path} cannot be read: {error.strerror}") from error
    except ValueError as error:
        raise RoostError(f"{path} is not JSON: {error}") from error
    except (KeyError, TypeError, AttributeError) as error:
        raise RoostError(f"{path} is not a report of roost.htcondor: {error} is missing or misshapen") from error
    return EarlierReport(printable(str(report.get("generated_at"))), report.get("playbook"), hosts)


def rules_that_could_not_look(host: HostPart) -> tuple[str, ...]:
    is_blind = any(finding["rule"] == processes.job_accounts_unknown.id for finding in host["findings"])
    return processes.NEED_JOB_ACCOUNTS if is_blind else ()


def compare(host: HostPart, before: EarlierHost | None) -> None:
    """A finding is new only if the host was seen whole then, and resolved only if it is seen whole now."""
    if before is None:
        return
    if before.status in SEEN:
        for finding in host["findings"]:
            finding["new"] = finding["key"] not in before.findings
    keys = {finding["key"] for finding in host["findings"]}
    if host["status"] in SEEN:
        unlisted = {key.removesuffix(":more") for key in keys if key.endswith(":more")}
        unlisted |= {rule.id for rule in unaudited.RULES}  # An audit does not look for these.
        unlisted.update(rules_that_could_not_look(host))
        resolved = [old for key, old in before.findings.items() if key not in keys and old["rule"] not in unlisted]
        # The earlier run may have shown what this one hides.
        host["resolved"] = as_json(without_old_commands(resolved))
