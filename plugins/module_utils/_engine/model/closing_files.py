"""The files that close one node, also where many nodes share config.d.

The settings lie beside the node's ledger. config.d gets only a line that includes them, which is void on other nodes.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from posixpath import basename

from ..base.stored import HOME
from .condor_files import CLOSED_FILE, HEADER, render
from .edits import Edit, OwnFile

SETTINGS = f"{HOME}/{CLOSED_FILE}"
_STEM = CLOSED_FILE.removesuffix(".conf")


def pointer(folder: str, host: str) -> str:
    """Each node has its own, so that opening one takes nothing from another."""
    return f"{folder}/{_STEM}-{re.sub(r'[^A-Za-z0-9.-]', '_', host)}.conf"


def for_all_nodes(folder: str) -> str:
    """Earlier releases put the settings themselves in config.d, where they close each node that reads them."""
    return f"{folder}/{CLOSED_FILE}"


def edits(folder: str, host: str, settings: Mapping[str, str]) -> list[Edit]:
    include = f"{HEADER}include ifexist : {SETTINGS}\n"
    return [OwnFile(SETTINGS, render(settings)), OwnFile(pointer(folder, host), include)]


def is_one(path: str) -> bool:
    """Of any node, and of any release."""
    return basename(path).startswith(_STEM)
