"""The nodes of unfinished rollouts, in the report's folder. One that leaves the inventory cannot say so itself."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.rollout.machine import Phase
from .._base.staged import replacing

FILE = "rollout.json"
FORMAT = 1


class LastSeen(NamedTuple):
    stage: str
    """As in the table of progress."""
    closed: bool
    phase: Phase = Phase.ENLISTED
    groups: tuple[str, ...] = ()
    """Those of its groups that had a bound."""


def nodes_under_way(folder: Path) -> dict[str, LastSeen]:
    """By their names in the inventory. A verified node stays among them until its rollout is done."""
    path = folder / FILE
    try:
        data = json.loads(path.read_text(encoding="utf-8"))
        if data["format"] != FORMAT:
            raise RoostError(f"{path} has format {data['format']}, and not {FORMAT}: upgrade the collection")
        nodes = {}
        for name, node in data["nodes"].items():
            nodes[name] = LastSeen(node["stage"], node["closed"], Phase(node["phase"]), tuple(node["groups"]))
    except FileNotFoundError:
        return {}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise RoostError(f"{path} is damaged ({error!r}): restore it, or remove it") from error
    return nodes


def write_record(folder: Path, nodes: Mapping[str, LastSeen]) -> None:
    path = folder / FILE
    if not nodes:
        path.unlink(missing_ok=True)
        return
    folder.mkdir(parents=True, exist_ok=True)
    by_name = {name: nodes[name]._asdict() for name in sorted(nodes)}
    with replacing(path) as file:
        json.dump({"format": FORMAT, "nodes": by_name}, file, indent=1)
