"""The files that close one node, also where many nodes share config.d.

The settings lie beside the node's ledger. config.d gets only a line that includes them, which is void on other nodes.
A person and a rollout each have their own pair of files, so that either closes the node without the other.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from posixpath import basename

from ..base.stored import HOME
from ..base.text import as_json
from .condor_files import CLOSED_FILE, CLOSED_REASON, HEADER, PUBLISHED, as_string, render
from .edits import Edit, OwnFile
from .holds import Hold, Owner

_STEM = CLOSED_FILE.removesuffix(".conf")
# A person's files are read last, so that the machine's ad has that reason.
_STEMS: dict[Owner, str] = {"rollout": _STEM, "person": f"{_STEM}_by-hand"}


def settings_file(owner: Owner) -> str:
    return f"{HOME}/{_STEMS[owner]}.conf"


def pointer(folder: str, host: str, owner: Owner) -> str:
    """Each node has its own, so that opening one takes nothing from another."""
    return f"{folder}/{_STEMS[owner]}-{re.sub(r'[^A-Za-z0-9.-]', '_', host)}.conf"


def for_all_nodes(folder: str) -> str:
    """Earlier releases put the settings themselves in config.d, where they close each node that reads them."""
    return f"{folder}/{CLOSED_FILE}"


def edits(folder: str, host: str, hold: Hold, settings: Mapping[str, str]) -> list[Edit]:
    told = {CLOSED_REASON: as_string(as_json(hold.text)), PUBLISHED: f"$({PUBLISHED}) {CLOSED_REASON}"}
    path = settings_file(hold.owner)
    include = f"{HEADER}include ifexist : {path}\n"
    return [OwnFile(path, render({**settings, **told})), OwnFile(pointer(folder, host, hold.owner), include)]


def is_one(path: str) -> bool:
    """Of any node, and of any release."""
    return basename(path).startswith(_STEM)
