"""Lengths of time, as people write them."""

from __future__ import annotations

import re

from .errors import OptionError

_UNITS = {
    1: "s sec secs second seconds",
    60: "m min mins minute minutes",
    3600: "h hr hrs hour hours",
    86400: "d day days",
    604800: "w week weeks",
}
_SECONDS = {name: size for size, spellings in _UNITS.items() for name in spellings.split()}
_NUMBER = r"(?:[0-9]{1,12}(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]{1,2})?"
_PART = re.compile(rf"({_NUMBER}) *([A-Za-z]+) *")


def in_units(text: str) -> float | None:
    """The seconds in a text such as 10m or 1h 30min. A capital M is no unit, since to systemd it means months."""
    parts = _PART.findall(text)
    if (
        not parts
        or _PART.sub("", text).strip()
        or any(unit == "M" or unit.lower() not in _SECONDS for _, unit in parts)
    ):
        return None
    return sum(float(amount) * _SECONDS[unit.lower()] for amount, unit in parts)


def seconds(option: str, value: object) -> float:
    """A plain number is seconds."""
    text = str(value).strip()
    total = float(text) if re.fullmatch(rf"[+-]?{_NUMBER}", text) else in_units(text)
    if total is None:
        raise OptionError(f"{option}: {text[:40]!r} is not a length of time, such as 90, 90s, 10m, 1h30m or 2d")
    return total
