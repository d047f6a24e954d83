"""The times at the start of log lines: HTCondor's since 6.7, those of a site's DEBUG_TIME_FORMAT, and syslog's."""

from __future__ import annotations

import re
import time
from datetime import datetime, timezone
from functools import lru_cache

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = f"(?:{'|'.join(map(str.title, _MONTHS))})[a-z]*"
_WEEKDAY = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? "
# By each way to write a date, the order of its parts.
_DATES = {
    r"[0-9]{1,2}/[0-9]{1,2}(?:/(?:[0-9]{4}|[0-9]{2}))?": "mdy",
    r"[0-9]{4}[-/.][0-9]{2}[-/.][0-9]{2}|20[0-9]{6}": "ymd",
    r"[0-9]{1,2}\.[0-9]{1,2}\.(?:[0-9]{4}|[0-9]{2})|[0-9]{2}-[0-9]{2}-[0-9]{4}": "dmy",
    r"[0-9]{2}-[0-9]{2}-[0-9]{2}": "ymd",
    rf"[0-9]{{1,2}}[ /-]{_MONTH}(?:[ /-][0-9]{{4}})?": "dmy",
    rf"{_MONTH} +[0-9]{{1,2}}(?:,? [0-9]{{4}})?": "mdy",
}
_CLOCK = r"[0-9]{1,2}:[0-9]{2}:[0-9]{2}|(?<=T)[0-9]{6}"
# A zone's name is ambiguous, so any but UTC's stands for the zone that was asked for.
_ZONE = r" ?[+-][0-9]{2}:?[0-9]{2}|Z| (?:UTC|GMT|[A-Z]{1,2}[SD]T|[CEW]ET)"


def _stamp(group: str) -> str:
    return (
        rf"\[?(?:{group}[0-9]{{9,10}}(?:\.[0-9]+)?)|(?:{_WEEKDAY})?{group}{'|'.join(_DATES)})(?: +|[T:_-])"
        rf"{group}{_CLOCK}){group}[.,][0-9]+)?{group} [AP]M)?{group}{_ZONE})?{group} 20[0-9]{{2}}(?![0-9]))?)\]?"
        # D_SUB_SECOND puts its digits after all of a site's format, also after a final space.
        rf"{group}[ :|-]{{0,3}}\.[0-9]{{3,6}})?"
    )


STAMP = _stamp("(?:")
_PARTS = re.compile(_stamp("("))


@lru_cache(maxsize=64)
def _date(text: str) -> tuple[int | None, int, int]:
    order = next(order for pattern, order in _DATES.items() if re.fullmatch(pattern, text))
    words = [text[:4], text[4:6], text[6:]] if text.isdigit() else re.findall(r"[0-9]+|[A-Za-z]+", text)
    parts = dict(zip(order, (int(word) if word.isdigit() else _MONTHS.index(word[:3].lower()) + 1 for word in words)))
    month, day = (parts["d"], parts["m"]) if parts["m"] > 12 else (parts["m"], parts["d"])
    return (parts["y"] % 100 + 2000 if "y" in parts else None), month, day


def _at(year: int, rest: tuple[int, int, int, int, int], zone: str | None) -> float:
    local = datetime(year, *rest)
    digits = re.sub("[^0-9]", "", zone or "")
    if not digits and zone not in ("Z", " UTC", " GMT"):
        return local.timestamp()
    east = (int(digits[:2]) * 3600 + int(digits[2:]) * 60) * (-1 if "-" in (zone or "") else 1) if digits else 0
    return local.replace(tzinfo=timezone.utc).timestamp() - east


@lru_cache(maxsize=64)
def _moment(stamp: str, written_by: float, _zone: object) -> float | None:
    match = _PARTS.fullmatch(stamp)
    if match is None:
        return None
    epoch, date, clock, fraction, half, zone, late_year, late_fraction = match.groups()
    fraction = float("0." + re.sub("[^0-9]", "", fraction or late_fraction or "0"))
    if epoch:
        return float(epoch) + fraction
    year, month, day = _date(date)
    hour, minute, second = map(int, clock.split(":") if ":" in clock else (clock[:2], clock[2:4], clock[4:]))
    rest = (month, day, hour % 12 + 12 * (half == " PM") if half else hour, minute, second)
    year, latest = year or int(late_year or 0), time.localtime(written_by).tm_year
    try:
        moment = _at(year or latest, rest, zone)
        moment = moment if year or moment <= written_by + 86400 else _at(latest - 1, rest, zone)
    except (ValueError, OverflowError):
        return None
    return moment + fraction


def moment_of(stamp: str, written_by: float) -> float | None:
    """Without a zone a time is local. Without a year it is the last such time before the file was last written."""
    return _moment(stamp, written_by, time.tzname)
