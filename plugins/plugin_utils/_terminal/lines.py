"""The lines of a summary, each with the weight that gives it its colour."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import NamedTuple


class Line(NamedTuple):
    text: str = ""
    weight: str | None = None
    """A severity, or "waived" or "pending"."""


Section = list[Line]


def plain_lines(texts: Iterable[str]) -> list[Line]:
    return [Line(text) for text in texts]


def headed(heading: str, texts: Iterable[str]) -> Section:
    body = list(texts)
    return plain_lines([heading, *body]) if body else []


def to_json(lines: Iterable[Line]) -> str:
    """For the way from one task to the next. Without braces, no templar can take a job's text for a template."""
    return json.dumps(list(lines)).replace("{", "\\u007b")


def from_json(text: str) -> list[Line]:
    return [Line(*fields) for fields in json.loads(text)]
