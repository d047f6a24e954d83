"""Tells the site what a limit that is not in force would mean for its running jobs."""

from __future__ import annotations

import contextlib

from ...base.errors import UnreadableError
from ...base.text import listed
from ...observe.memory import jobs_over_request
from ..run import RoleRun
from ..wants import Refusal, UnacceptedLimits


def _over_request(run: RoleRun) -> str:
    facts = run.facts
    if facts.jobs:
        with contextlib.suppress(UnreadableError):  # The count then says whose requests it does not know.
            busy_slots, _ = run.condor.read_slots(facts.config)
            facts = facts._replace(node=facts.node._replace(busy_slots=busy_slots))
    return jobs_over_request(facts, run.system.proc)


def decline_limits(run: RoleRun, want: UnacceptedLimits) -> None:
    limits = listed(limit.value for limit in want.limits)
    reason = f"left out {want.change}, which would start {limits}: {_over_request(run)}"
    remedy = "To accept that, set roost_accept_limits: true."
    run.refuse(Refusal(reason, remedy, about="limits", accepted_by="roost_accept_limits"))


def note_stricter_policy(run: RoleRun) -> None:
    run.report.notes.append(f"{_over_request(run)}. They run on, but from now on such jobs are held.")
