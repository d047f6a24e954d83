"""Times as whole seconds since 1970, and as a report writes them."""

from __future__ import annotations

import time
from datetime import datetime, timezone

HOUR = 3600
DAY = 86400


def now() -> int:
    """By the controller's clock, which can be wrong."""
    return int(time.time())


def epoch(iso_time: str) -> int:
    return int(datetime.fromisoformat(iso_time.replace("Z", "+00:00")).timestamp())


def iso(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, timezone.utc):%Y-%m-%dT%H:%M:%SZ}"


def start_of(span: int, seconds: float) -> int:
    """When the hour or the day began."""
    return int(seconds // span) * span
