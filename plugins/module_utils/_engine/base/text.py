"""Makes a job's text safe to show, and figures easy to read."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .secrets import hide, hide_quotations, without_marks


def decode(raw: bytes) -> str:
    """Lossless, so that a name read from the kernel can be given back to it."""
    return raw.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def _escaped(character: str) -> str:
    if character.isprintable():
        return character
    code = ord(character)
    if 0xDC80 <= code <= 0xDCFF:  # How decode() keeps a byte that is not UTF-8.
        return f"\\x{code - 0xDC00:02x}"
    return character.encode("unicode_escape").decode("ascii")


def printable(text: str) -> str:
    """One line of valid UTF-8 with no control characters. What it quotes loses its secrets."""
    if text.isprintable():
        return text
    return "".join(_escaped(character) for character in hide_quotations(text))


def as_json(value: Any, whole_commands: bool = False, field: str = "msg") -> Any:
    """The one way in which a result leaves the engine: as JSON's types, with secrets hidden and all text escaped."""
    if isinstance(value, str):
        if whole_commands:
            return printable(without_marks(value))
        return printable(hide(field, value))
    if isinstance(value, dict):
        return {printable(key): as_json(item, whole_commands, key) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [as_json(item, whole_commands, field) for item in value]
    return value


def counted(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    if noun.endswith("s"):
        return f"{count:,} {noun}es"
    return f"{count:,} {noun}s"


def listed(items: Iterable[object], most: int = 5) -> str:
    words = [str(item) for item in items]
    text = ", ".join(words[:most])
    if len(words) > most:
        text += f" and {len(words) - most:,} more"
    return text


def duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"
