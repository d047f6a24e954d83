"""Reads and writes the JSON of a report. Its layout and the order of its keys mean nothing."""

from __future__ import annotations

import hashlib
import json
import marshal
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from ...module_utils._engine.base.harmless import without_old_commands
from ...module_utils._engine.base.stored import REPORT_FORMAT
from .._model.parts import Disagreement, Header, HostPart
from .._pool.outcomes import Outcome
from .._pool.schedds import PoolAnswer
from .._rollout.progress import Progress
from .lost import LostNode

UNREADABLE = (OSError, ValueError, KeyError, TypeError, AttributeError)
"""What reading a file that is no report can raise, also when its parts are used."""
_AT_ONCE = 1 << 20
"""Characters. To read or write a report in one call takes twice its size: as text, and as bytes."""


class OtherFormatError(ValueError):
    def __init__(self, found: object) -> None:
        super().__init__(f"it has format {found!r}")
        self.found = found


@dataclass(frozen=True)
class PackedHost:
    """A host's part with its jobs as bytes. As objects, the jobs of a large pool would take a gigabyte."""

    without_jobs: HostPart
    jobs: bytes

    @classmethod
    def of(cls, host: HostPart) -> PackedHost:
        without_jobs = host.copy()
        jobs = without_jobs.pop("jobs")
        return cls(without_jobs, marshal.dumps(jobs))

    def unpacked(self) -> HostPart:
        return {**self.without_jobs, "jobs": marshal.loads(self.jobs)}


class AboutPool(TypedDict, total=False):
    """What a run has learnt about the pool as a whole."""

    progress: Progress
    outcomes: list[Outcome]
    pool: PoolAnswer


class Report(Header, AboutPool, total=False):
    hosts: dict[str, PackedHost]
    summary: dict[str, object]
    collector: Disagreement | None
    lost: list[LostNode]
    exemptions_seen: list[str]
    node_lists: dict[str, dict[str, str]]


def _text_of(path: Path) -> str:
    text = ""
    with path.open(encoding="utf-8") as file:
        while piece := file.read(_AT_ONCE):
            text += piece
    return text


def read(path: Path, keep_jobs: bool = True) -> Report:
    """Raises one of UNREADABLE."""

    def pack_jobs(item: dict[str, Any]) -> dict[str, Any]:
        """Called for each object as it is parsed, so only one host's jobs are objects at a time."""
        if "findings" in item and isinstance(item.get("jobs"), list):
            item["jobs"] = marshal.dumps(item["jobs"] if keep_jobs else [])
        return item

    stored = json.loads(_text_of(path), object_hook=pack_jobs)
    if stored["format"] != REPORT_FORMAT:
        raise OtherFormatError(stored["format"])
    for name, host in stored["hosts"].items():
        jobs = host.pop("jobs", None)
        stored["hosts"][name] = PackedHost(host, jobs)
    report: Report = stored
    return report


def hosts_of(report: Report) -> Iterator[tuple[str, HostPart]]:
    """One at a time. The first release, which did not name its version, showed commands that are now hidden."""
    for name, packed in report["hosts"].items():
        host = packed.unpacked()
        if "collection_version" not in report:
            without_old_commands(host)
        yield name, host


def identity(report: Report) -> str:
    """The same for each copy. The reports of earlier releases have no id of their own."""
    if "run_id" in report:
        return str(report["run_id"])
    about = [report["generated_at"], report["playbook"], report["check_mode"]]
    for name in sorted(report["hosts"]):
        about.append(json.dumps([name, report["hosts"][name].without_jobs], sort_keys=True))
    return hashlib.sha256(ascii(about).encode()).hexdigest()


def is_smaller_than(report: Report, most_bytes: int) -> bool:
    """As we would write its hosts. The size of its file depends on the layout."""
    size = 0
    for packed in report["hosts"].values():
        size += len(json.dumps(packed.unpacked()))
        if size >= most_bytes:
            return False
    return True


def write(path: Path, report: Report) -> None:
    text = json.dumps(report, default=PackedHost.unpacked, check_circular=False)
    with path.open("w", encoding="utf-8") as file:
        for start in range(0, len(text), _AT_ONCE):
            file.write(text[start : start + _AT_ONCE])
        file.write("\n")
