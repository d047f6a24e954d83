"""What the commands answer, besides the results that they share with the modules."""

from __future__ import annotations

from typing import Literal, TypedDict

from ..model.results import JobEntry, NodeResult, Repair, Repairs, UnknownPart

OwnerVerdict = Literal["job", "orphan", "suspect", "other", "unknown"]


class Tick(NodeResult, total=False):
    repairs: list[Repair]
    refusal: str | None


class BothRepairs(Repairs):
    dry_run: bool


class JobList(TypedDict):
    jobs: list[JobEntry]
    unknowns: list[UnknownPart]


class Owner(TypedDict):
    pid: int
    user: str
    command: str
    cgroup: str | None
    verdict: OwnerVerdict
    reason: str
    job: JobEntry | None
    unknowns: list[UnknownPart]
