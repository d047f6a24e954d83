"""Writes report.json and report.html, one host at a time, so that memory does not grow with the jobs."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import IO

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.base.stored import REPORT_FORMAT, VERSION
from . import collector, earlier, terminal
from .collector import BothLists
from .earlier import EarlierReport
from .hosts import settle_status
from .page import page_row, render_page
from .parts import Header, HostPart
from .tally import Tally
from .waivers import Waiver, in_force, waive


@dataclass(frozen=True)
class Request:
    playbook: str
    folder: Path
    check_mode: bool = False
    waivers: Sequence[Waiver] = ()
    compare_with: Path | None = None
    lists: BothLists | None = None


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[IO[str]]:
    staged = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with staged.open("w", encoding="utf-8") as file:
            yield file
        staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)


def _baseline(request: Request, footer: list[str]) -> EarlierReport | None:
    """The report that was named, or else the last one in the folder. explain makes no findings to compare."""
    last = request.folder / "report.json"
    if request.playbook == "explain" or not (request.compare_with or last.exists()):
        return None
    try:
        report = earlier.read_report(request.compare_with or last)
    except RoostError as error:
        footer.append(f"Not compared: {error}")
        return None
    return None if report.playbook == "explain" else report


def _keep_dated_copy(path: Path, playbook: str, now: datetime) -> None:
    for attempt in range(1, 1000):
        copy = path.with_name(f"report-{now:%Y%m%dT%H%M%SZ}-{playbook}{f'-{attempt}' if attempt > 1 else ''}.json")
        with contextlib.suppress(FileExistsError), path.open("rb") as source, copy.open("xb") as target:
            shutil.copyfileobj(source, target)
            return


def write_report(request: Request, hosts: Iterable[tuple[str, HostPart]]) -> tuple[Tally, str]:
    """Returns the tally, and the summary for the terminal."""
    earlier.refuse_newer(request.folder / "report.json")
    now = datetime.now(timezone.utc)
    waivers = in_force(request.waivers, now.date())
    footer = [f"The waiver '{one.reason}' expired on {one.expires}." for one in request.waivers if one not in waivers]
    before = _baseline(request, footer)
    compared_with = before.generated_at if before else None
    header: Header = {
        "format": REPORT_FORMAT,
        "collection_version": VERSION,
        "playbook": request.playbook,
        "check_mode": request.check_mode,
        "generated_at": f"{now:%Y-%m-%dT%H:%M:%SZ}",
        "compared_with": compared_with,
    }
    tally = Tally()
    exemptions = earlier.exemptions_seen(request.folder)
    rows: list[dict[str, object]] = []
    request.folder.mkdir(parents=True, exist_ok=True)
    with _replacing(request.folder / "report.json") as file:
        file.write(json.dumps(header)[:-1] + ', "hosts": {')
        for name, host in hosts:
            waive(waivers, name, host["findings"])
            settle_status(host)
            earlier.compare(host, before.hosts.get(name) if before else None)
            host["jobs"] = host.pop("jobs")  # Last, where the next run's comparison can skip them.
            serialised = json.dumps(host, check_circular=False)
            file.write(f"{',' if rows else ''}\n{json.dumps(name)}: {serialised}")
            tally.add(name, host)
            exemptions.update(one["entry"] for one in host.get("exemptions", ()) if one["matches"])
            rows.append(page_row(name, host, serialised))
        execute_nodes = (str(row["name"]) for row in rows if row["status"] != "skipped")
        found = collector.disagreement(request.lists, execute_nodes) if request.lists else None
        last_line = {"summary": tally.as_data(), "collector": found, "exemptions_seen": sorted(exemptions)}
        file.write("\n}, " + json.dumps(last_line)[1:] + "\n")
    about_collector = collector.in_words(found) if found else []
    _keep_dated_copy(request.folder / "report.json", request.playbook, now)
    with _replacing(request.folder / "report.html") as file:
        file.write(render_page(header, tally, rows, about_collector))
    title = f"roost.htcondor.{request.playbook}{' (check mode)' if request.check_mode else ''}"
    footer += [*about_collector, f"Report: {request.folder}/report.json", f"Page:   {request.folder}/report.html"]
    return tally, terminal.summary(title, tally, compared_with, footer)
