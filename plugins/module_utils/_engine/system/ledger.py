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
from ..model.ledger import JobsBefore, Judgement, Ledger, Maintenance, PersonsHold, RolloutNotes, SoakTerms
from ..model.purpose import Purpose
from .files import Files

_NESTED: dict[str, Any] = {
    "jobs_before": JobsBefore,
    "maintenance": Maintenance,
    "purpose": Purpose,
    "soak_terms": SoakTerms,
}
_STORED_AS = {"boot_and_master": "life"}


def _edits_to_json(by_role: Mapping[str, Sequence[Edit]]) -> dict[str, Any]:
    data = {}
    for role, made in by_role.items():
        if made:
            data[role] = [edits.to_data(edit) for edit in made]
    return data


def _edits_from_json(data: dict[str, Any]) -> dict[str, list[Edit]]:
    by_role = {}
    for role, made in data.items():
        by_role[role] = [edits.from_data(edit) for edit in made]
    return by_role


def _notes_to_json(notes: RolloutNotes) -> dict[str, Any]:
    data = {}
    for name, value in notes._asdict().items():
        if value is None:
            continue
        if name == "checkpoint":
            data[name] = _edits_to_json(value)
        elif name in _NESTED:
            data[name] = value._asdict()
        else:
            data[_STORED_AS.get(name, name)] = value
    return data


def _notes_from_json(data: dict[str, Any]) -> RolloutNotes:
    fields = dict(data)
    for name, value in data.items():
        if name == "checkpoint" and value:
            fields[name] = _edits_from_json(value)
        elif name in _NESTED:
            fields[name] = _NESTED[name](**value)
    for name, stored_as in _STORED_AS.items():
        fields[name] = fields.pop(stored_as, None)
    return RolloutNotes(**fields)


def _judgements_from_json(data: dict[str, Any]) -> dict[str, Judgement]:
    """The first release stored no outcome with a refusal."""
    return {role: Judgement(**{"outcome": "", **fields}) for role, fields in data.items()}


def _to_json(ledger: Ledger) -> dict[str, Any]:
    data = {
        "edits": _edits_to_json(ledger.edits),
        "folders": ledger.folders,
        "refusals": {role: judgement._asdict() for role, judgement in ledger.refusals.items()},
        "proofs": {role: judgement._asdict() for role, judgement in ledger.proofs.items()},
        "rollout": _notes_to_json(ledger.rollout),
    }
    if ledger.hold:
        data["hold"] = ledger.hold._asdict()
    return data


def _from_json(data: dict[str, Any]) -> Ledger:
    ledger = Ledger()
    ledger.edits = _edits_from_json(data["edits"])
    ledger.folders = data["folders"]
    ledger.refusals = _judgements_from_json(data.get("refusals", {}))
    ledger.proofs = _judgements_from_json(data.get("proofs", {}))  # The first release stored none.
    ledger.rollout = _notes_from_json(data["rollout"])
    if "hold" in data:
        ledger.hold = PersonsHold(**data["hold"])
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
