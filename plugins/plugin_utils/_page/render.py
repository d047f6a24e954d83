"""Puts the page together. Its script builds everything from data as text nodes, so a job's text stays text."""

from __future__ import annotations

import base64
import hashlib
import json
import sqlite3
import zlib
from collections.abc import Sequence
from pathlib import Path

from .data import pool_data, search_data

_HERE = Path(__file__).parent
_STYLES = ("vendor/uPlot.min.css", "page.css")
# They become one script. A file's constants may use only the files before it.
_PARTS = ("parts.js", "places.js", "tables.js", "pool.js", "hostlists.js", "listed.js", "commands.js", "columns.js")
_VIEWS = ("overview.js", "nodes.js", "findings.js", "work.js", "jobs.js", "rates.js", "accounts.js", "search.js")
_SCRIPTS = ("vendor/uPlot.iife.min.js", *_PARTS, "charts.js", *_VIEWS, "start.js")


def _read(*names: str) -> str:
    return "\n".join((_HERE / name).read_text(encoding="utf-8") for name in names)


def _allowed(source: str) -> str:
    digest = hashlib.sha256(source.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"


def _packed(value: object) -> str:
    text = json.dumps(value, separators=(",", ":"))
    return base64.b64encode(zlib.compress(text.encode())).decode()


def render_page(database: sqlite3.Connection, now: int, notices: Sequence[str], partial: str | None) -> str:
    style = _read(*_STYLES)
    script = f"/* uPlot:\n{_read('vendor/uPlot.LICENSE')}*/\n{_read(*_SCRIPTS)}"
    return _read("page.html").format(
        policy=f"default-src 'none'; img-src data:; style-src {_allowed(style)}; script-src {_allowed(script)}",
        style=style,
        script=script,
        pool=_packed(pool_data(database, now, notices, partial)),
        jobs=_packed(search_data(database)),
    )
