"""The startd's history: its own record of each run, written when the starter has exited."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ..model.startd_history import RESCHEDULE, exit_of, has_run, number_in, was_evicted
from .record import Exit, Origin, Run
from .start_log import StarterEnd
from .starter_log import Kind

TELLING = re.compile(
    rb"\*\*\* |(?:Exit(?:BySignal|Signal|Code)|Job(?:Pid|Duration|State)|Remote(?:Host|WallClockTime)"
    rb"|StarterExitStatus|VacateReasonCode|BadputCausedBy\w+|InteractiveJob|GlobalJobId) ="
)
_BANNER = re.compile(
    r'\*\*\* .*ClusterId = ([0-9]+) ProcId = ([0-9]+) (?:Owner = "([^"]*)" )?.*?CompletionDate = ([0-9]{1,10})'
)
_LOG = "startd_history"


class HistoryEntry(NamedTuple):
    began: float
    time: float
    job: str
    owner: str | None
    submitter: str | None
    slot: str | None
    pid: int | None
    signal: int | None
    code: int | None
    starter_wait_status: int
    vacate_code: int | None
    """0 where it was evicted by a release that has no such codes."""
    is_interactive: bool

    def exit_at(self, moment: float) -> Exit:
        if self.signal:
            return Exit(moment, self.signal, self.code, f"{_LOG}: ExitSignal = {self.signal}")
        return Exit(moment, self.signal, self.code, f"{_LOG}: ExitCode = {self.code}")

    @property
    def failed_starter(self) -> StarterEnd | None:
        status, signal_and_core_flag = divmod(self.starter_wait_status, 256)
        if not signal_and_core_flag and status in (0, RESCHEDULE):
            return None
        signal = signal_and_core_flag % 128
        text = f"StarterExitStatus = {self.starter_wait_status}"
        return StarterEnd(self.time, pid=0, signal=signal or None, status=status or None, log=_LOG, text=text)


def history_time(text: str, written_by: float) -> float | None:
    match = _BANNER.match(text)
    if match is None:
        return None
    return int(match[4]) or None


def _vacate_code(ad: Mapping[str, str]) -> int | None:
    code = number_in(ad, "VacateReasonCode")
    if code or was_evicted(ad):
        return code
    return None


def _submit_host(ad: Mapping[str, str]) -> str | None:
    schedd = ad.get("GlobalJobId", "").partition("#")[0]
    return schedd.rpartition("@")[2] or None


def _entry(banner: re.Match[str], ad: Mapping[str, str]) -> HistoryEntry:
    ended = int(banner[4])
    signal = code = None
    if has_run(ad) and ad.get("JobState") != "Running":
        signal, code = exit_of(ad)
    return HistoryEntry(
        began=ended - number_in(ad, "RemoteWallClockTime"),
        time=ended,
        job=f"{banner[1]}.{banner[2]}",
        owner=banner[3],
        submitter=_submit_host(ad),
        slot=ad.get("RemoteHost", "").partition("@")[0] or None,
        pid=number_in(ad, "JobPid") or None,
        signal=signal,
        code=code,
        starter_wait_status=number_in(ad, "StarterExitStatus"),
        vacate_code=_vacate_code(ad),
        is_interactive=ad.get("InteractiveJob") == "true",
    )


def history_entries(lines: Iterable[str], written_by: float) -> Iterator[HistoryEntry]:
    """A banner ends each job's ad. A schedd's history has the same form, and no pid or starter."""
    ad: dict[str, str] = {}
    for text in lines:
        banner = _BANNER.match(text)
        if banner is None:
            name, _, value = text.partition(" = ")
            ad[name] = value.strip('"')
            continue
        if "JobPid" in ad or "StarterExitStatus" in ad:
            yield _entry(banner, ad)
        ad = {}


def correct(run: Run, entry: HistoryEntry) -> None:
    """Adds what the run's log could not know, or has lost."""
    if entry.is_interactive:  # Its record has the exit of an sshd.
        run.end_as_interactive()
    elif run.status == 0 and (entry.signal or entry.code):
        # With USE_PID_NAMESPACES the log has the exit of HTCondor's init, which is 0 however the job ended.
        run.set_exit(entry.exit_at(run.ended))
    elif run.exited is None and entry.signal:
        run.set_exit(entry.exit_at(max(run.last_seen, entry.time)))


def run_of(entry: HistoryEntry) -> Run:
    """A run that no StarterLog has. The record does not say whether its output was sent."""
    run = Run(_LOG, entry.slot, entry.began, entry.time, origin=Origin.HISTORY, job=entry.job, pid=entry.pid)
    run.user = entry.owner
    run.submitter = entry.submitter
    run.last_line = f"ClusterId.ProcId = {entry.job}, CompletionDate = {entry.time:.0f}"
    run.recorded_end = entry.failed_starter
    if not entry.failed_starter:
        run.starter_status = 0
    if entry.vacate_code is not None and entry.code != 0:
        run.mark(Kind.VACATED, f"{_LOG}: VacateReasonCode = {entry.vacate_code}", vacate_code=entry.vacate_code)
    if entry.is_interactive and entry.pid:
        run.exited = entry.time
        run.was_interactive = True
    elif entry.signal or entry.code is not None:
        run.set_exit(entry.exit_at(entry.time))
    return run
