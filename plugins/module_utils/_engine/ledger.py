"""What the collection has done to a node. docs/architecture.md describes the format."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from . import edits
from .edits import Edit
from .errors import UnreadableError
from .observe.files import read_text
from .state import HOME, home_file, staged

FORMAT = 1
PATH = f"{HOME}/ledger.json"


@dataclass
class Ledger:
    edits: dict[str, list[Edit]] = field(default_factory=dict)
    """By role, in the order in which they were made."""
    folders: list[str] = field(default_factory=list)
    """Those that were made for them."""
    refusals: dict[str, dict[str, str]] = field(default_factory=dict)
    """By role, a failed probe's reason, and a fingerprint of what was tried on what."""
    rollout: dict[str, Any] = field(default_factory=dict)
    proofs: dict[str, dict[str, str]] = field(default_factory=dict)
    """By role, the fingerprint of a passed probe, and as its reason what the site has accepted to change."""

    @classmethod
    def load(cls) -> Ledger:
        try:
            text = read_text(PATH)
            if text is None:
                return cls()
            data = json.loads(text)
            if data["format"] != FORMAT:
                raise UnreadableError(f"{PATH} has format {data['format']}, and this release reads {FORMAT}: upgrade")
            edits = edits_from_data(data["edits"])
            return cls(edits, data["folders"], data["refusals"], data["rollout"], data.get("proofs", {}))
        except OSError as error:
            raise UnreadableError(f"{PATH} cannot be read: {error.strerror}") from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise UnreadableError(
                f"{PATH} is damaged ({error!r}): restore it, or move it away and run revert"
            ) from error

    @contextlib.contextmanager
    def staged(self, turn: str = "") -> Iterator[Callable[[], None]]:
        """Yields what saves the ledger as it is now, which then needs no more space on the disk."""
        data = {
            "edits": edits_to_data(self.edits),
            "folders": self.folders,
            "refusals": self.refusals,
            "proofs": self.proofs,
            "rollout": self.rollout,
        }
        if not any(data.values()):
            yield _remove
            return
        text = json.dumps({"format": FORMAT, **data}, indent=1) + "\n"
        with staged(home_file("ledger.json"), text, 0o600, turn) as put_in_place:
            yield put_in_place

    def save(self) -> None:
        with self.staged() as put_in_place:
            put_in_place()


def _remove() -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(PATH)
    with contextlib.suppress(OSError):  # The record of repairs stays.
        os.rmdir(HOME)


def edits_to_data(by_role: dict[str, list[Edit]]) -> dict[str, Any]:
    return {role: [edits.to_data(edit) for edit in made] for role, made in by_role.items() if made}


def edits_from_data(data: dict[str, Any]) -> dict[str, list[Edit]]:
    return {role: [edits.from_data(edit) for edit in made] for role, made in data.items()}
