"""Writes report.json one host at a time, so that memory does not grow with the jobs."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from itertools import count
from pathlib import Path
from typing import IO

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.base.stored import REPORT_FORMAT, VERSION
from .._base.staged import staging
from .._history import database
from .._model.exemptions import PoolExemptions
from .._model.parts import Header, HostPart
from .._pool.schedds import PoolHistory
from .._report import collector, earlier, terminal
from .._report.collector import BothLists
from .._report.earlier import EarlierReport
from .._report.hosts import settle_status
from .._report.story import join_runs
from .._report.tally import Tally
from .._report.waivers import Waiver, in_force, waive
from .._rollout.progress import Progress
from .update import HistoryOptions, keep_last_report, update_history


@dataclass(frozen=True)
class Request:
    playbook: str
    folder: Path
    check_mode: bool = False
    waivers: Sequence[Waiver] = ()
    compare_with: Path | None = None
    lists: BothLists | None = None
    schedds: PoolHistory | None = None
    progress: Progress | None = None
    history: HistoryOptions = field(default_factory=HistoryOptions)


def refuse_newer(folder: Path) -> None:
    earlier.refuse_newer(folder / "report.json")
    database.refuse_newer(folder)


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


def _about_pool(request: Request) -> dict[str, object]:
    about: dict[str, object] = {"progress": request.progress} if request.progress else {}
    if request.schedds:
        about["outcomes"] = request.schedds["outcomes"]
        about["pool"] = {name: value for name, value in request.schedds.items() if name != "outcomes"}
    return about


def _write_hosts(
    file: IO[str],
    request: Request,
    hosts: Iterable[tuple[str, HostPart]],
    waivers: Sequence[Waiver],
    before: EarlierReport | None,
) -> tuple[Tally, list[str]]:
    """Also returns what is to be said about the exemptions and the collector."""
    tally = Tally(request.schedds, request.progress)
    exemptions = PoolExemptions(earlier.exemptions_seen(request.folder))
    execute_nodes = []
    for number, (name, host) in enumerate(hosts):
        tally.joined += join_runs(name, host, request.schedds["runs"]) if request.schedds else []
        waive(waivers, name, host["findings"])
        settle_status(host)
        earlier.compare(host, before.hosts.get(name) if before else None)
        host["jobs"] = host.pop("jobs")  # Last, where the next run's comparison can skip them.
        file.write(f"{',' if number else ''}\n{json.dumps(name)}: {json.dumps(host, check_circular=False)}")
        tally.add(name, host)
        exemptions.add(name, host.get("exemptions", ()))
        execute_nodes += [name] if host["status"] != "skipped" else []
    found = collector.disagreement(request.lists, execute_nodes) if request.lists else None
    last_line = {"summary": tally.as_data(), "collector": found, "exemptions_seen": exemptions.accounts_seen}
    file.write("\n}, " + json.dumps(last_line)[1:] + "\n")
    notices = [f"Exemptions: {line}" for line in exemptions.mistakes() + exemptions.idle()]
    return tally, notices + (collector.in_words(found) if found else [])


def _publish(staged: Path, playbook: str, now: datetime) -> Path:
    """The dated copy comes first, since the pool's state is made from those. It is returned."""
    names = (f"report-{now:%Y%m%dT%H%M%SZ}-{playbook}{f'-{n}' if n > 1 else ''}.json" for n in count(1))
    with staged.open("rb") as file:
        os.fsync(file.fileno())
    for dated in map(staged.with_name, names):
        with contextlib.suppress(FileExistsError):
            os.link(staged, dated)
            break
    with staging(dated) as copy:
        shutil.copyfile(dated, copy)
        copy.replace(staged.with_name("report.json"))
    return dated


def write_report(request: Request, hosts: Iterable[tuple[str, HostPart]]) -> tuple[Tally, str]:
    """Returns the tally, and the summary for the terminal."""
    refuse_newer(request.folder)
    keep_last_report(request.folder)
    now = datetime.now(timezone.utc)
    waivers = in_force(request.waivers, now.date())
    footer = [f"The waiver '{one.reason}' expired on {one.expires}." for one in request.waivers if one not in waivers]
    before = _baseline(request, footer)
    header: Header = {
        "format": REPORT_FORMAT,
        "collection_version": VERSION,
        "playbook": request.playbook,
        "check_mode": request.check_mode,
        "generated_at": f"{now:%Y-%m-%dT%H:%M:%SZ}",
        "compared_with": before.generated_at if before else None,
    }
    request.folder.mkdir(parents=True, exist_ok=True)
    with staging(request.folder / "report.json") as staged:
        with staged.open("w", encoding="utf-8") as file:
            file.write(json.dumps({**header, **_about_pool(request)})[:-1] + ', "hosts": {')
            tally, notices = _write_hosts(file, request, hosts, waivers, before)
        dated = _publish(staged, request.playbook, now)
    footer += notices + update_history(dated, header, request.history, notices)
    title = f"roost.htcondor.{request.playbook}{' (check mode)' if request.check_mode else ''}"
    footer += [f"Report: {request.folder}/report.json", f"Page:   {request.folder}/report.html"]
    return tally, terminal.summary(title, tally, header["compared_with"], footer)
