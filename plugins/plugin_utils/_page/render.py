"""Puts the page together. Its script builds everything from data as text nodes, so a job's text stays text."""

from __future__ import annotations

import base64
import hashlib
import json
import sqlite3
import zlib
from collections.abc import Sequence
from pathlib import Path

from .._history.database import epoch
from .._model.parts import Header
from .data import job_lists, pool_data

_HERE = Path(__file__).parent
_STYLES = ("vendor/uPlot.min.css", "page.css")
_SCRIPTS = ("vendor/uPlot.iife.min.js", "parts.js", "pool.js", "charts.js", "nodes.js", "views.js", "start.js")


def _read(*names: str) -> str:
    return "\n".join((_HERE / name).read_text(encoding="utf-8") for name in names)


def _allowed(source: str) -> str:
    digest = hashlib.sha256(source.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"


def _packed(value: object) -> str:
    text = json.dumps(value, separators=(",", ":"))
    return base64.b64encode(zlib.compress(text.encode())).decode()


def render_page(database: sqlite3.Connection, header: Header, inventory: Sequence[str], notices: list[str]) -> str:
    now = epoch(header["generated_at"])
    about = {"time": now, "version": header["collection_version"], "inventory": inventory, "notices": notices}
    style = _read(*_STYLES)
    script = f"/* uPlot:\n{_read('vendor/uPlot.LICENSE')}*/\n{_read(*_SCRIPTS)}"
    return _read("page.html").format(
        policy=f"default-src 'none'; img-src data:; style-src {_allowed(style)}; script-src {_allowed(script)}",
        style=style,
        script=script,
        pool=_packed({**about, **pool_data(database, now)}),
        jobs=_packed(job_lists(database)),
    )
