"""The time, and waiting."""

from __future__ import annotations

import os
import time
from collections.abc import Callable

from ..base.errors import OptionError, UnreadableError

now = time.time
monotonic = time.monotonic
sleep = time.sleep


def booted() -> float:
    """By the clock as it is set now."""
    return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)


def wait_for(condition: Callable[[], object], seconds: float) -> bool:
    """What cannot be read is asked again, until the time is over."""
    until = monotonic() + seconds
    pause = 0.02
    while True:
        try:
            if condition():
                return True
        except UnreadableError:
            if monotonic() > until:
                raise
        if monotonic() > until:
            return False
        sleep(pause)
        pause = min(2 * pause, 0.5)


def use_timezone(name: str) -> None:
    """HTCondor logs local time with no zone, so logs from elsewhere need theirs named."""
    import zoneinfo  # It is slow to load, and seldom needed.

    try:
        zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise OptionError(f"timezone: {name!r} is not a zone that this machine knows, such as Europe/Paris") from None
    os.environ["TZ"] = name
    time.tzset()
