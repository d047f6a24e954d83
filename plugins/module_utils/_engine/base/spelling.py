"""Tells a mistyped name from another name."""

from __future__ import annotations

import re
from collections.abc import Iterable

_SHORTEST = 4
_LONG = 8


def is_typo(typed: str, real: str) -> bool:
    """A letter off, two in a long name, or letters swapped. Names that differ only in their numbers are two names."""
    import difflib  # It is slow to load, and seldom needed.

    longest = max(len(typed), len(real))
    if longest < _SHORTEST or re.sub("[0-9]+", "0", typed) == re.sub("[0-9]+", "0", real):
        return False
    if sorted(typed) == sorted(real):
        return True
    edits = 0
    for action, typed_from, typed_to, real_from, real_to in difflib.SequenceMatcher(None, typed, real).get_opcodes():
        if action != "equal":
            edits += max(typed_to - typed_from, real_to - real_from)
    if longest >= _LONG:
        return edits <= 2
    return edits <= 1


def closest(entry: str, words: Iterable[str]) -> str:
    """The account or @group that a mistyped entry may stand for, or nothing."""
    import difflib

    by_lower = {word.lower(): word for word in words}
    bare = entry.lower().lstrip("@")
    for word in (entry.lower(), bare, f"@{bare}"):
        if word in by_lower:
            return by_lower[word]
    close = difflib.get_close_matches(entry.lower(), by_lower, n=1, cutoff=0.7)
    if close:
        return by_lower[close[0]]
    return ""
