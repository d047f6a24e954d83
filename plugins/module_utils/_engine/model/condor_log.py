"""The lines of HTCondor's daemon logs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .log_times import STAMP, moment_of
from .node import LoggedJob

_PREFIX = re.compile(
    rf"({STAMP})(?::? +|(?=\())(?:\(fd:[0-9]+\) )?(?:\(pid:([0-9]{{1,9}})\) )?(?:\(D_[\w:|]+\) )?"
    r"(?:\([0-9]+\.[0-9]+\)  )?"
)
JOB_START = re.compile(r"Starting a \w+ universe job with ID: ([0-9]+\.[0-9]+)")
JOB_USER = re.compile(r"Running job (?:\w+ )*?as user (\S+)")
JOB_PID = re.compile(r"Create_Process succeeded, pid=([0-9]{1,9})")
SSHD_START = re.compile(r"(?:About|Using wrapper \S+) to exec \S+ -i -e -f \S+/\.condor_ssh_to_job_[0-9]+/sshd_config")
STARTER_EXIT = re.compile(r"\*\*\*\* .* EXITING WITH STATUS (-?[0-9]+)")
BEFORE_THE_START = re.compile(
    rb"STARTING UP|Got SIG(?:TERM|QUIT)|File transfer [cf]|Starting a "
    rb"|\bERROR[ :]|Abort|Failed to (?:transfer|initialize|start)"
)
"""The lines that starters_stopped_first needs, and no others."""


class Line(NamedTuple):
    time: float
    pid: int | None
    message: str


def parse_line(text: str, written_by: float) -> Line | None:
    match = _PREFIX.match(text)
    moment = match and moment_of(match[1], written_by)
    if match is None or moment is None:
        return None
    return Line(moment, int(match[2]) if match[2] else None, text[match.end() :].rstrip())


def _without_sshds(lines: Iterable[Line]) -> Iterator[Line]:
    """The sshd of condor_ssh_to_job is logged like a job, and can start after the job has ended."""
    about_to_start_one: set[int | None] = set()
    for line in lines:
        if SSHD_START.match(line.message):
            about_to_start_one.add(line.pid)
        elif line.pid in about_to_start_one and line.message.startswith("Create_Process"):
            about_to_start_one.remove(line.pid)
        else:
            yield line


def starters_stopped_first(lines: Iterable[Line]) -> list[tuple[float, bool]]:
    """When each starter of a slot began, and whether it was told to stop before its input had arrived or failed."""
    starters: list[tuple[float, bool]] = []
    is_new = False
    for line in lines:
        if line.message.startswith("** condor_starter"):
            starters.append((line.time, False))
        elif is_new and line.message.startswith("Got SIG"):
            starters[-1] = (starters[-1][0], True)
        is_new = line.message.startswith("** condor_starter")
    return starters


def logged_jobs(lines: Iterable[Line]) -> tuple[LoggedJob, ...]:
    """The jobs of one StarterLog, oldest first. A later start by the same starter is a restart, or a helper."""
    jobs: list[LoggedJob] = []
    for line in _without_sshds(lines):
        last = jobs[-1] if jobs and jobs[-1].starter_pid == (line.pid or 0) and not jobs[-1].starter_exited else None
        started, user, created = (pattern.match(line.message) for pattern in (JOB_START, JOB_USER, JOB_PID))
        if started and (last is None or last.job_id != started[1]):
            jobs.append(LoggedJob(line.pid or 0, started[1], line.time))
        elif last and line.message.startswith("Running job via singularity"):
            jobs[-1] = last._replace(in_container=True)
        elif jobs and line.message.startswith(("Successfully moved procid", "Moved process")):
            jobs[-1] = jobs[-1]._replace(in_cgroup=True)
        elif last and user and last.user is None:
            jobs[-1] = last._replace(user=user[1])
        elif last and created and (last.root_pid is None or last.payload_exited):
            jobs[-1] = last._replace(root_pid=int(created[1]), payload_exited=False)
        elif last and line.message.startswith(f"Process exited, pid={last.root_pid},"):
            jobs[-1] = last._replace(payload_exited=True)
        elif last and STARTER_EXIT.match(line.message):
            jobs[-1] = last._replace(starter_exited=True)
    return tuple(jobs)
