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
    if match is None:
        return None
    stamp, pid = match.groups()
    moment = moment_of(stamp, written_by)
    if moment is None:
        return None
    return Line(moment, int(pid) if pid else None, text[match.end() :].rstrip())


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


def _updated(job: LoggedJob, message: str) -> LoggedJob:
    """With what one more line of its starter tells."""
    if message.startswith("Running job via singularity"):
        return job._replace(in_container=True)
    if job.user is None and (user := JOB_USER.match(message)):
        return job._replace(user=user[1])
    if (job.root_pid is None or job.payload_exited) and (created := JOB_PID.match(message)):
        return job._replace(root_pid=int(created[1]), payload_exited=False)
    if message.startswith(f"Process exited, pid={job.root_pid},"):
        return job._replace(payload_exited=True)
    if STARTER_EXIT.match(message):
        return job._replace(starter_exited=True)
    return job


def logged_jobs(lines: Iterable[Line]) -> tuple[LoggedJob, ...]:
    """The jobs of one StarterLog, oldest first. A later start by the same starter is a restart, or a helper."""
    jobs: list[LoggedJob] = []
    for line in _without_sshds(lines):
        starter_pid = line.pid or 0
        current = None
        if jobs and jobs[-1].starter_pid == starter_pid and not jobs[-1].starter_exited:
            current = jobs[-1]
        started = JOB_START.match(line.message)
        if started and (current is None or current.job_id != started[1]):
            jobs.append(LoggedJob(starter_pid, started[1], line.time))
        elif jobs and line.message.startswith(("Successfully moved procid", "Moved process")):
            # The starter's child can write this line, under its own pid.
            jobs[-1] = jobs[-1]._replace(in_cgroup=True)
        elif current:
            jobs[-1] = _updated(current, line.message)
    return tuple(jobs)
