"""The times at the start of log lines: HTCondor's since 6.7, those of a site's DEBUG_TIME_FORMAT, and syslog's."""

from __future__ import annotations

import re
import time
from datetime import datetime, timezone
from functools import lru_cache

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = f"(?:{'|'.join(_MONTHS).title()})[a-z]*"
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
    """The pattern of a time. The group is how each of its parts opens, so that they are captured or not."""
    return (
        rf"\[?(?:{group}[0-9]{{9,10}}(?:\.[0-9]+)?)|(?:{_WEEKDAY})?{group}{'|'.join(_DATES)})(?: +|[T:_-])"
        rf"{group}{_CLOCK}){group}[.,][0-9]+)?{group} [AP]M)?{group}{_ZONE})?{group} 20[0-9]{{2}}(?![0-9]))?)\]?"
        # D_SUB_SECOND puts its digits after all of a site's format, also after a final space.
        rf"{group}[ :|-]{{0,3}}\.[0-9]{{3,6}})?"
    )


STAMP = _stamp("(?:")
_PARTS = re.compile(_stamp("("))


def _order_of(date: str) -> str:
    for pattern, order in _DATES.items():
        if re.fullmatch(pattern, date):
            return order
    raise ValueError(f"{date!r} is not a date")


@lru_cache(maxsize=64)
def _date(text: str) -> tuple[int | None, int, int]:
    """The year if there is one, the month and the day."""
    words = re.findall(r"[0-9]+|[A-Za-z]+", text)
    if text.isdigit():
        words = [text[:4], text[4:6], text[6:]]
    parts = {}
    for name, word in zip(_order_of(text), words):
        if word.isdigit():
            parts[name] = int(word)
        else:
            parts[name] = _MONTHS.index(word[:3].lower()) + 1
    year = None
    if "y" in parts:
        year = 2000 + parts["y"] % 100
    if parts["m"] > 12:  # The site puts the day first.
        return year, parts["d"], parts["m"]
    return year, parts["m"], parts["d"]


def _time_of_day(clock: str, am_or_pm: str | None) -> tuple[int, int, int]:
    digits = clock.replace(":", "")
    hour = int(digits[:-4])
    if am_or_pm == " AM":
        hour %= 12
    elif am_or_pm == " PM":
        hour = hour % 12 + 12
    return hour, int(digits[-4:-2]), int(digits[-2:])


def _seconds_east(zone: str | None) -> int | None:
    """None for local time."""
    if zone is None:
        return None
    if zone in ("Z", " UTC", " GMT"):
        return 0
    digits = re.sub("[^0-9]", "", zone)
    if not digits:
        return None
    seconds = int(digits[:2]) * 3600 + int(digits[2:]) * 60
    if "-" in zone:
        return -seconds
    return seconds


def _at(year: int, rest: tuple[int, int, int, int, int], zone: str | None) -> float:
    local = datetime(year, *rest)
    east = _seconds_east(zone)
    if east is None:
        return local.timestamp()
    return local.replace(tzinfo=timezone.utc).timestamp() - east


def _in_latest_year(rest: tuple[int, int, int, int, int], zone: str | None, written_by: float) -> float:
    year = time.localtime(written_by).tm_year
    moment = _at(year, rest, zone)
    if moment > written_by + 86400:
        return _at(year - 1, rest, zone)
    return moment


@lru_cache(maxsize=64)
def _moment(stamp: str, written_by: float, _local_zone: object) -> float | None:
    """The local zone is given only so that the cache tells the zones apart."""
    match = _PARTS.fullmatch(stamp)
    if match is None:
        return None
    epoch, date, clock, fraction, am_or_pm, zone, late_year, late_fraction = match.groups()
    part_of_second = float("0." + re.sub("[^0-9]", "", fraction or late_fraction or "0"))
    if epoch:
        return float(epoch) + part_of_second
    year, month, day = _date(date)
    if year is None and late_year:
        year = int(late_year)
    rest = (month, day, *_time_of_day(clock, am_or_pm))
    try:
        if year is None:
            return _in_latest_year(rest, zone, written_by) + part_of_second
        return _at(year, rest, zone) + part_of_second
    except (ValueError, OverflowError):
        return None


def moment_of(stamp: str, written_by: float) -> float | None:
    """Without a zone a time is local. Without a year it is the last such time before the file was last written."""
    return _moment(stamp, written_by, time.tzname)
