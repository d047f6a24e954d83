"""The client for the quarantine's state and for the record of its steps. docs/architecture.md describes them."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress

from ..base.errors import UnreadableError
from ..base.stored import HOME, QUARANTINE, QUARANTINE_FORMAT, QUARANTINE_STEPS
from ..base.text import as_json
from ..model.judge import Tally
from ..model.quarantine import Case, Move, State
from .files import Files

_LARGEST_RECORD = 1 << 20


def load_state(files: Files) -> State:
    """With a damaged file the node is open, and its jobs are judged anew."""
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        stored = json.loads(files.read(QUARANTINE) or "")
        if stored["format"] != QUARANTINE_FORMAT:
            raise UnreadableError(f"{QUARANTINE} is of a later release")
        cases = {}
        for account, fields in stored["cases"].items():
            cases[account] = Case(**fields)._replace(baseline=Tally(*fields["baseline"]))
        return State(cases, dict(stored["steps"]))
    return State()


def save_state(files: Files, state: State) -> None:
    cases = {account: case._asdict() for account, case in state.cases.items()}
    files.make_folder(HOME, 0o700)
    files.write(QUARANTINE, json.dumps({"format": QUARANTINE_FORMAT, "cases": cases, "steps": state.steps}), 0o600)


def record_moves(files: Files, moves: Mapping[str, Move]) -> None:
    lines = []
    for account, (case, step) in moves.items():
        entry = {"time": round(case.changed_at, 1), "step": step, "user": account, "reason": case.reason}
        lines.append(json.dumps({"format": QUARANTINE_FORMAT, **as_json(entry), "pause": case.pause}) + "\n")
    files.append(QUARANTINE_STEPS, lines, _LARGEST_RECORD)
