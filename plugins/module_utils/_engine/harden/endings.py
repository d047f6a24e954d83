"""How the probe's jobs ended, and what a difference between two probes means."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from ..base.errors import RoostError
from ..base.text import listed
from ..model.ledger import Judgement

BREAKS, CHANGES, USELESS, PASSES = "breaks", "changes", "useless", "passes"
WITHOUT_CGROUP = "this release of HTCondor cannot give a probe job a cgroup"


class CouldNotProbeError(RoostError):
    """Says nothing about the settings that were to be tried."""


class Ending(NamedTuple):
    ran: bool
    exit_code: int | None
    told: str
    """What the job's owner would be told."""

    def __str__(self) -> str:
        return self.told + (" without having run" if self.exit_code is not None and not self.ran else "")


class ProbeResult(NamedTuple):
    ran: bool
    complaint: str = ""
    endings: Mapping[str, Ending] = {}
    """By the job, in words."""
    cgroup: str | None = None
    in_job_cgroup: bool = False
    controllers: tuple[str, ...] = ()
    memory_limit: int | None = None
    pid_namespace: bool = False
    own_process_group: bool = False
    daemon_cleaned_up: bool = False
    cgroup_was_off: bool = False
    """This release cannot give a probe job a cgroup."""


def parse_ending(output: str, ad: str, starter_status: str) -> Ending:
    """From what the job wrote, the ad that the starter would send to the schedd, and the starter's exit status."""
    ran = "ran=yes" in output
    told = dict(re.findall(r"^(Exit\w+) = (\w+)$", ad, re.MULTILINE))
    if starter_status.strip() != "0":
        return Ending(ran, None, "its starter fails")
    if told.get("ExitBySignal") == "true" and "ExitSignal" in told:
        return Ending(ran, None, f"signal {told['ExitSignal']}")
    if "ExitCode" in told:
        return Ending(ran, int(told["ExitCode"]), f"exit code {told['ExitCode']}")
    return Ending(ran, None, "no result" if ran else "a failure to start")


def _would_fail(before: Ending, after: Ending) -> bool:
    has_result = after.exit_code is not None or after.told.startswith("signal")
    return before.ran and (not after.ran or not has_result or (before.exit_code == 0 and after.exit_code != 0))


def compare(before: ProbeResult, after: ProbeResult) -> Judgement:
    if not before.ran:
        raise CouldNotProbeError(f"the probe job does not run with the site's own settings: {before.complaint}")
    if not after.ran:
        return Judgement(BREAKS, f"the probe job did not run: {after.complaint}")
    pairs = {job: (old, after.endings[job]) for job, old in before.endings.items() if old != after.endings[job]}
    if not pairs:
        return Judgement(PASSES, WITHOUT_CGROUP if after.cgroup_was_off else "")
    changes = listed(f"{job} would end with {new}, not with {old}" for job, (old, new) in pairs.items())
    return Judgement(BREAKS if any(_would_fail(*pair) for pair in pairs.values()) else CHANGES, changes)
