"""Groups deaths by their sender."""

from __future__ import annotations

from posixpath import basename

from ..base.secrets import quoted_command
from ..model.results import Killer
from .diagnosis import Diagnosis
from .patterns import Diagnosed

MOST_KILLERS = 50
_OTHERS = "other senders"


def _group_of(diagnosis: Diagnosis) -> str | None:
    """HTCondor sends the signal of an eviction, but somebody else has wanted it."""
    sender = diagnosis.sender
    if sender is None or diagnosis.cause in ("removed-or-evicted", "held"):
        return None
    return sender.killer or quoted_command(basename(sender.exe))


def find_killers(diagnosed: Diagnosed) -> list[Killer]:
    """Over all exits, the most frequent first, each with the remedy for its last."""
    by_group: dict[str, list[Diagnosis]] = {}
    for _, diagnosis in diagnosed:
        if group := _group_of(diagnosis):
            by_group.setdefault(group, []).append(diagnosis)
    killers: list[Killer] = []
    for group, diagnoses in sorted(by_group.items(), key=lambda pair: -len(pair[1])):
        remedy = diagnoses[-1].remedy
        killers.append({"killer": group, "count": len(diagnoses), "remedy": remedy.text, "fix": remedy.as_fix()})
    if len(killers) <= MOST_KILLERS:
        return killers
    rest = sum(one["count"] for one in killers[MOST_KILLERS:])
    remedy_for_rest = "Ask about a shorter window."
    return [
        *killers[:MOST_KILLERS],
        {"killer": _OTHERS, "count": rest, "remedy": remedy_for_rest, "fix": {"by": "administrator"}},
    ]
