"""The lines of HTCondor's daemon logs, in every format since 6.7."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable
from typing import NamedTuple

from .node import LoggedJob

_PREFIX = re.compile(
    r"(?:(?P<epoch>[0-9]{9,10})"
    r"|(?:(?P<iso_year>[0-9]{4})[-/](?P<iso_month>[0-9]{2})[-/](?P<iso_day>[0-9]{2})[ T]"
    r"|(?P<month>[0-9]{1,2})/(?P<day>[0-9]{1,2})(?:/(?P<year>[0-9]{4}|[0-9]{2}))? +)"
    r"(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2}):(?P<second>[0-9]{2}))"
    r"(?P<fraction>\.[0-9]+)? +(?:\(fd:[0-9]+\) )?(?:\(pid:(?P<pid>[0-9]{1,9})\) )?(?:\(D_[\w:|]+\) )?"
    r"(?:\([0-9]+\.[0-9]+\)  )?"
)
JOB_START = re.compile(r"Starting a \w+ universe job with ID: ([0-9]+\.[0-9]+)")
JOB_USER = re.compile(r"Running job (?:\w+ )*?as user (\S+)")
JOB_PID = re.compile(r"Create_Process succeeded, pid=([0-9]{1,9})")
STARTER_EXIT = re.compile(r"\*\*\*\* .* EXITING WITH STATUS (-?[0-9]+)")


class Line(NamedTuple):
    time: float
    pid: int | None
    message: str


def _moment(match: re.Match[str], written_by: float) -> float:
    if match["epoch"]:
        return int(match["epoch"])
    month, day = int(match["month"] or match["iso_month"]), int(match["day"] or match["iso_day"])
    rest = (month, day, int(match["hour"]), int(match["minute"]), int(match["second"]), 0, 0, -1)
    year = match["year"] or match["iso_year"]
    if year:
        return time.mktime((int(year) + (2000 if len(year) == 2 else 0), *rest))
    latest = time.localtime(written_by).tm_year
    moment = time.mktime((latest, *rest))
    return moment if moment <= written_by + 86400 else time.mktime((latest - 1, *rest))


def parse_line(text: str, written_by: float) -> Line | None:
    """Times are local. One without a year is the last such time before the file was last written."""
    match = _PREFIX.match(text)
    if match is None:
        return None
    moment = _moment(match, written_by) + float(match["fraction"] or 0)
    return Line(moment, int(match["pid"]) if match["pid"] else None, text[match.end() :].rstrip())


def logged_jobs(lines: Iterable[Line]) -> tuple[LoggedJob, ...]:
    """The jobs of one StarterLog, oldest first. Later starts by the same starter are ssh sessions or restarts."""
    jobs: list[LoggedJob] = []
    for line in lines:
        last = jobs[-1] if jobs and jobs[-1].starter_pid == (line.pid or 0) and not jobs[-1].starter_exited else None
        started, user, created = (pattern.match(line.message) for pattern in (JOB_START, JOB_USER, JOB_PID))
        if started and (last is None or last.job_id != started[1]):
            jobs.append(LoggedJob(line.pid or 0, started[1], line.time))
        elif last and line.message.startswith("Running job via singularity"):
            jobs[-1] = last._replace(in_container=True)
        elif last and user and last.user is None:
            jobs[-1] = last._replace(user=user[1])
        elif last and created and (last.root_pid is None or last.payload_exited):
            jobs[-1] = last._replace(root_pid=int(created[1]), payload_exited=False)
        elif last and line.message.startswith(f"Process exited, pid={last.root_pid},"):
            jobs[-1] = last._replace(payload_exited=True)
        elif last and STARTER_EXIT.match(line.message):
            jobs[-1] = last._replace(starter_exited=True)
    return tuple(jobs)
