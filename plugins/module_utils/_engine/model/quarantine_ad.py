"""How the quarantine reaches the startd: attributes from a cron job, and a clause in START that reads them."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..base.text import as_json
from .condor_files import CLOSED_REASON, PUBLISHED
from .quarantine import State

FILE = "/run/condor/roost-quarantine.classad"
"""Under SELinux, the startd may read only in folders of its own."""
CRON_JOB = "ROOST_QUARANTINE"
CLAUSE = "ROOST_NOT_IN_QUARANTINE"
REFUSED, FAILING = "RoostRefusedAccounts", "RoostFailingAccounts"
LIFETIME = 90
"""Seconds for which a refusal holds unless it is renewed, so that a dead watch leaves the node open."""
_UNTIL, _REASON = "RoostRefusedUntil", "RoostRefusedReason"
_FARTHEST = 10 * LIFETIME  # For a clock that has been set back.
_IS_FRESH = f"MY.{_UNTIL} > time() && MY.{_UNTIL} < time() + {_FARTHEST}"
# A slot that runs a job is never refused, so that no PREEMPT or SUSPEND which refers to START can hit that job.
_REFUSES = f'{_IS_FRESH} && MY.Activity == "Idle" && stringListMember(TARGET.Owner, MY.{REFUSED}, ",")'


def settings(slot_types: Iterable[int]) -> str:
    """The site's forms of START for the startd and for a type of slot win over the plain one, and so get it too."""
    text = f"{CLAUSE} = (({_REFUSES}) =!= true)\nSTART = ($(START)) && $({CLAUSE})\n"
    for name in ("STARTD.START", *(f"SLOT_TYPE_{number}_START" for number in slot_types)):
        text += f"if defined {name}\n  {name} = ($({name})) && $({CLAUSE})\nendif\n"
    text += f"{CLOSED_REASON} = ifThenElse(({_IS_FRESH}) =?= true, MY.{_REASON}, undefined)\n"
    return f"{text}{PUBLISHED} = $({PUBLISHED}) {CLOSED_REASON}\n"


def has_clause(start: str) -> bool:
    return REFUSED.upper() in start.upper()


def refuses(published: str, now: float) -> bool:
    match = re.search(rf"^{_UNTIL} = ([0-9]+)$", published, re.MULTILINE)
    return match is not None and now < int(match[1]) < now + _FARTHEST


def _string(text: str) -> str:
    return '"' + text.replace('"', '\\"') + '"'


def render(state: State, now: float) -> str:
    """Always every attribute, since the startd keeps one until it is given anew."""
    hold = state.as_hold()
    failing = sorted(account for account, case in state.cases.items() if case.is_failing(now))
    attributes = {
        REFUSED: _string(",".join(state.accounts("refused"))),
        FAILING: _string(",".join(failing)),
        _REASON: _string(as_json(hold.text) if hold else ""),
        _UNTIL: round(now + LIFETIME) if hold else 0,
    }
    return "".join(f"{name} = {value}\n" for name, value in attributes.items())
