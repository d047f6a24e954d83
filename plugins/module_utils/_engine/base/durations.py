"""Lengths of time, as people write them."""

from __future__ import annotations

import re

from .errors import OptionError

_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
    **dict.fromkeys(("w", "week", "weeks"), 604800),
}
_NUMBER = r"(?:[0-9]{1,12}(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]{1,2})?"
_PART = re.compile(rf"({_NUMBER}) *([A-Za-z]+) *")


def in_units(text: str) -> float | None:
    """The seconds in a text such as 10m or 1h 30min. A capital M is no unit, since to systemd it means months."""
    parts = _PART.findall(text)
    rest = _PART.sub("", text).strip()
    if not parts or rest:
        return None
    total = 0.0
    for amount, unit in parts:
        if unit == "M" or unit.lower() not in _SECONDS:
            return None
        total += float(amount) * _SECONDS[unit.lower()]
    return total


def seconds(option: str, value: object) -> float:
    """A plain number is seconds."""
    text = str(value).strip()
    if re.fullmatch(rf"[+-]?{_NUMBER}", text):
        return float(text)
    total = in_units(text)
    if total is None:
        raise OptionError(f"{option}: {text[:40]!r} is not a length of time, such as 90, 90s, 10m, 1h30m or 2d")
    return total
