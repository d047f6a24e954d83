"""How the probe's jobs ended, and what a difference between two probes means."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from ..base.errors import RoostError
from ..base.text import listed
from ..model.ledger import Judgement

Outcome = Literal["breaks", "changes", "useless", "passes"]
BREAKS: Outcome = "breaks"
CHANGES: Outcome = "changes"
USELESS: Outcome = "useless"
PASSES: Outcome = "passes"
WITHOUT_CGROUP = "this release of HTCondor cannot give a probe job a cgroup"


class CouldNotProbeError(RoostError):
    """Says nothing about the settings that were to be tried."""


class Ending(NamedTuple):
    """What the job's owner would be told. With none of the last three, the starter has no result for the job."""

    ran: bool
    exit_code: int | None = None
    signal: int | None = None
    starter_failed: bool = False

    def __str__(self) -> str:
        if self.starter_failed:
            return "its starter fails"
        if self.signal is not None:
            return f"signal {self.signal}"
        if self.exit_code is not None and self.ran:
            return f"exit code {self.exit_code}"
        if self.exit_code is not None:
            return f"exit code {self.exit_code} without having run"
        return "no result" if self.ran else "a failure to start"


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
        return Ending(ran, starter_failed=True)
    if told.get("ExitBySignal") == "true" and told.get("ExitSignal", "").isdigit():
        return Ending(ran, signal=int(told["ExitSignal"]))
    if "ExitCode" in told:
        return Ending(ran, exit_code=int(told["ExitCode"]))
    return Ending(ran)


def _would_fail(before: Ending, after: Ending) -> bool:
    """Whether a job that ran would no longer run, would have no result, or would no longer succeed."""
    if not before.ran:
        return False
    if not after.ran or (after.exit_code is None and after.signal is None):
        return True
    return before.exit_code == 0 and after.exit_code != 0


def compare(before: ProbeResult, after: ProbeResult) -> Judgement:
    if not before.ran:
        raise CouldNotProbeError(f"the probe job does not run with the site's own settings: {before.complaint}")
    if not after.ran:
        return Judgement(BREAKS, f"the probe job did not run: {after.complaint}")
    outcome = CHANGES
    differences = []
    for job, old in before.endings.items():
        new = after.endings[job]
        if new != old:
            differences.append(f"{job} would end with {new}, not with {old}")
            if _would_fail(old, new):
                outcome = BREAKS
    if differences:
        return Judgement(outcome, listed(differences))
    if after.cgroup_was_off:
        return Judgement(PASSES, WITHOUT_CGROUP)
    return Judgement(PASSES)


def awaits_real_job(judgement: Judgement) -> bool:
    """A pass has a reason only if the probe job could get no cgroup."""
    return judgement.outcome == PASSES and bool(judgement.reason)
