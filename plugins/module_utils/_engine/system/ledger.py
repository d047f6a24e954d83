"""The client for the ledger, which docs/architecture.md describes."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ..base.errors import UnreadableError
from ..base.stored import HOME, LEDGER, LEDGER_FORMAT
from ..model import edits
from ..model.edits import Edit
from ..model.ledger import JobsBefore, Judgement, Ledger, Maintenance, RolloutNotes
from .files import Files

_NESTED: dict[str, Any] = {"jobs_before": JobsBefore, "maintenance": Maintenance}


def _edits_to_json(by_role: Mapping[str, Sequence[Edit]]) -> dict[str, Any]:
    return {role: [edits.to_data(edit) for edit in made] for role, made in by_role.items() if made}


def _edits_from_json(data: dict[str, Any]) -> dict[str, list[Edit]]:
    return {role: [edits.from_data(edit) for edit in made] for role, made in data.items()}


def _to_json(ledger: Ledger) -> dict[str, Any]:
    notes = {name: value for name, value in ledger.rollout._asdict().items() if value is not None}
    notes.update({name: notes[name]._asdict() for name in _NESTED if name in notes})
    return {
        "edits": _edits_to_json(ledger.edits),
        "folders": ledger.folders,
        "refusals": {role: judgement._asdict() for role, judgement in ledger.refusals.items()},
        "proofs": {role: judgement._asdict() for role, judgement in ledger.proofs.items()},
        "rollout": {**notes, "checkpoint": _edits_to_json(notes["checkpoint"])} if "checkpoint" in notes else notes,
    }


def _from_json(data: dict[str, Any]) -> Ledger:
    def judgements(name: str) -> dict[str, Judgement]:
        # The first release stored no proofs, and no outcome with a refusal.
        return {role: Judgement(**{"outcome": "", **one}) for role, one in data.get(name, {}).items()}

    ledger = Ledger()
    ledger.edits, ledger.folders = _edits_from_json(data["edits"]), data["folders"]
    ledger.refusals, ledger.proofs = judgements("refusals"), judgements("proofs")
    ledger.rollout = RolloutNotes(**{k: _NESTED[k](**v) if k in _NESTED else v for k, v in data["rollout"].items()})
    if ledger.rollout.checkpoint:
        ledger.rollout = ledger.rollout._replace(checkpoint=_edits_from_json(data["rollout"]["checkpoint"]))
    return ledger


class LedgerFile:
    def __init__(self, files: Files) -> None:
        self._files = files

    def load(self) -> Ledger:
        try:
            text = self._files.read(LEDGER)
            if text is None:
                return Ledger()
            data = json.loads(text)
            if data["format"] != LEDGER_FORMAT:
                raise UnreadableError(f"{LEDGER} has format {data['format']}, and not {LEDGER_FORMAT}: upgrade")
            return _from_json(data)
        except OSError as error:
            raise UnreadableError(f"{LEDGER} cannot be read: {error.strerror}") from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise UnreadableError(f"{LEDGER} is damaged ({error!r}): restore it, or remove it and revert") from error

    @contextlib.contextmanager
    def staged(self, ledger: Ledger, turn: str = "") -> Iterator[Callable[[], None]]:
        """Yields what saves the ledger as it is now, which then needs no more space on the disk."""
        data = _to_json(ledger)
        if not any(data.values()):
            yield self._remove
            return
        self._files.make_folder(HOME, 0o700)
        text = json.dumps({"format": LEDGER_FORMAT, **data}, indent=1) + "\n"
        with self._files.staged(LEDGER, text, 0o600, turn) as put_in_place:
            yield put_in_place

    def save(self, ledger: Ledger) -> None:
        with self.staged(ledger) as put_in_place:
            put_in_place()

    def _remove(self) -> None:
        self._files.remove(LEDGER)
        self._files.remove_if_empty(HOME)  # The record of repairs stays.
