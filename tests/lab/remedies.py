"""Follows a finding's remedy to the letter, with the commands that the page offers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from _engine.model.remedies import commands_of

from . import engine, playbooks
from .host import LabError, wait_for
from .node import Node


def follow(node: Node, *rules: str, by_hand: str | Callable[[], object] = "", **site: Any) -> None:
    """by_hand is what the remedy leaves to a person. The site's variables are those that it asks to be given."""
    accounts = {name: value for name, value in site.items() if name.endswith("accounts")}

    def standing() -> list[dict[str, Any]]:
        return engine.findings(engine.audit(node, timeout=60, **accounts), *rules)

    found = standing()
    if {one["rule"] for one in found} != set(rules):
        raise LabError(f"of {rules}, the node has only {[one['rule'] for one in found]}")
    runs = dict.fromkeys(tuple(words) for one in found for words in commands_of(one["fix"]))
    if not runs and not by_hand:
        raise LabError(f"nothing follows {[one['remedy'] for one in found]}")
    node.run(by_hand) if isinstance(by_hand, str) else by_hand()
    for playbook, *arguments in runs:
        playbooks.run(playbook.rpartition(".")[2], "-l", node.name, *arguments, **{"min_age": 0, **site})
    try:
        wait_for(f"the end of {rules}", lambda: not standing(), timeout=20)
    except LabError as error:
        raise LabError(f"after its remedy, there is still {standing()}") from error
