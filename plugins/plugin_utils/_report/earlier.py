"""What a run needs of a report that was stored earlier: its findings, and the exemptions that have matched."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, cast

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.base.stored import REPORT_FORMAT
from ...module_utils._engine.base.text import printable
from .._base.times import epoch, iso
from .._model.parts import HostPart
from .._model.playbooks import Playbook, playbook_named
from . import report_file
from .comparison import Known, compare
from .observation import Observation
from .order import Arrival
from .report_file import OtherFormatError, Report

LAST_REPORT = "report.json"


class EarlierReport(NamedTuple):
    generated_at: str
    playbook: Playbook
    hosts: Mapping[str, Known]
    exemptions_seen: set[str]


class LastReport(NamedTuple):
    """A folder's report.json. Both are None if it has none."""

    report: EarlierReport | None = None
    damage: str | None = None

    @property
    def exemptions_seen(self) -> set[str]:
        if self.report is None:
            return set()
        return self.report.exemptions_seen


def _why_unreadable(path: Path, error: Exception) -> str:
    if isinstance(error, OtherFormatError):
        return f"{path} has format {error.found!r}, and this release reads format {REPORT_FORMAT}"
    if isinstance(error, OSError):
        return f"{path} cannot be read: {error.strerror}"
    if isinstance(error, ValueError):
        return f"{path} is not JSON: {error}"
    return f"{path} is not a report of roost.htcondor: {error} is missing or misshapen"


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns what a file that is no report raises into an error that says why."""
    try:
        yield
    except report_file.UNREADABLE as error:
        raise RoostError(_why_unreadable(path, error)) from error


def _known(report: Report, host: HostPart) -> Known:
    """A report that was reviewed may have been trimmed to its keys."""
    for finding in host["findings"]:
        for name, blank in (("severity", ""), ("summary", ""), ("pids", []), ("pid_count", 0), ("cgroup", None)):
            cast(dict[str, object], finding).setdefault(name, blank)
        finding.setdefault("evidence", {})
        finding["key"] = printable(str(finding["key"]))
    host.setdefault("unknowns", [])
    return compare(Known(), Observation.of(report, host, Arrival(0)).sight()).known


def _read(path: Path) -> EarlierReport:
    report = report_file.read(path, keep_jobs=False)
    report["generated_at"] = iso(epoch(report.get("generated_at", iso(0))))
    report["playbook"] = str(report.get("playbook"))
    report.setdefault("check_mode", False)
    return EarlierReport(
        generated_at=report["generated_at"],
        playbook=playbook_named(report["playbook"]),
        hosts={name: _known(report, host.without_jobs) for name, host in report["hosts"].items()},
        exemptions_seen=set(report.get("exemptions_seen", ())),
    )


def read_report(path: Path) -> EarlierReport:
    with reading(path):
        return _read(path)


def last_report(folder: Path) -> LastReport:
    """A damaged report is written anew. One of a later release is not, so that is an error."""
    path = folder / LAST_REPORT
    if not path.exists():
        return LastReport()
    try:
        return LastReport(report=_read(path))
    except OtherFormatError as error:
        raise RoostError(
            f"{path} has format {error.found!r}, and this release writes format {REPORT_FORMAT}. It is left as it is: "
            "upgrade the collection, or choose another roost_report_dir"
        ) from error
    except OSError:
        raise  # Its format is not known, so it must not be replaced.
    except report_file.UNREADABLE as error:
        return LastReport(damage=_why_unreadable(path, error))


def exemptions_seen(folder: Path) -> set[str]:
    """Those that have matched an account in an earlier run."""
    try:
        return last_report(folder).exemptions_seen
    except (RoostError, OSError):
        return set()
