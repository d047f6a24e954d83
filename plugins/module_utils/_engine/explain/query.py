"""Which jobs are asked about."""

from __future__ import annotations

import re
from datetime import datetime
from typing import NamedTuple

from ..base.durations import in_units
from ..base.errors import OptionError
from ..system import clock

_JOB = re.compile(r"(?:(?P<schedd>[^#\s]+)#)?(?P<id>[0-9]+(?:\.[0-9]+)?)(?(schedd)#(?P<queued>[0-9]+))")
EVER = float("inf")
NOT_FOUND = "job"
"""The part that is unknown where no log has the job."""
_DAY = 86400


def show_time(moment: float) -> str:
    return datetime.fromtimestamp(moment).astimezone().isoformat(timespec="seconds")


def parse_time(option: str, text: str) -> float:
    age = in_units(text)
    if age is not None:
        return clock.now() - age
    try:
        return datetime.fromisoformat(text.strip().replace("Z", "+00:00")).timestamp()
    except (ValueError, OverflowError):
        raise OptionError(f"{option}: {text!r} is not a time such as 2026-03-01 14:30, or an age such as 6h") from None


def _short_name(host: str) -> str:
    return host.partition(".")[0].lower()


class Query(NamedTuple):
    job: str | None = None
    """A job's id, or a cluster's number."""
    schedd: str | None = None
    since: float = -EVER
    until: float = EVER

    @classmethod
    def parse(cls, job: object, since: str | None, until: str | None, zone: str | None = None) -> Query:
        if zone:
            clock.use_timezone(zone)
        start = parse_time("since", since) if since else -EVER
        end = parse_time("until", until) if until else EVER
        if start > end:
            raise OptionError(f"since ({since}) is later than until ({until})")
        if job is None:
            return cls(since=start, until=end)
        if isinstance(job, float):
            raise OptionError(f"job: put the id in quotes. As the number {job}, it may have lost a final 0")
        match = _JOB.fullmatch(str(job).strip())
        if match is None:
            raise OptionError(f"job: {job!r} is not an id such as 12.0, or a GlobalJobId such as ap1#12.0#1772371800")
        if match["queued"]:
            # A job cannot have run before it was queued, but the two hosts' clocks or zones may differ.
            start = max(start, int(match["queued"]) - _DAY)
        return cls(match["id"], match["schedd"], start, end)

    def with_window(self) -> Query:
        """Without a job or a start, it is about the last day."""
        if self.job is None and self.since == -EVER:
            return self._replace(since=min(clock.now(), self.until) - _DAY)
        return self

    def names(self, job: str | None) -> bool:
        if self.job is None:
            return True
        if job is None:
            return False
        cluster = job.partition(".")[0]
        return self.job in (job, cluster)

    def is_from_schedd(self, submitter: str | None) -> bool:
        """A log that names no host, or only an address, rules nothing out."""
        if not self.schedd or not submitter or re.fullmatch(r"[0-9.]+|.*:.*", submitter):
            return True
        schedds_host = self.schedd.rpartition("@")[2]
        return _short_name(schedds_host) == _short_name(submitter)
