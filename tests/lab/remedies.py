"""Follows a finding's remedy to the letter: the commands that an audit prints under it are pasted into a shell."""

from __future__ import annotations

import json
import re
import subprocess
from collections.abc import Callable, Collection
from typing import Any

from . import engine, playbooks
from .host import LabError, state_dir, wait_for
from .node import Node

_FINDINGS_AND_ADVICE = re.compile(
    r"^((?:(?:critical|warning|info|pending) +\S+.* on .*\n)+)((?: {10}.*\n)*)", re.MULTILINE
)


def advised(output: str, names: Collection[str]) -> list[str]:
    """The commands under the lines of these rules or pending steps."""
    commands = []
    for findings, advice in _FINDINGS_AND_ADVICE.findall(output):
        named = re.findall(r"[\w-]+", " ".join(line.partition(" on ")[0] for line in findings.splitlines()))
        if set(named).intersection(names):
            commands += re.findall(r"^ +(ansible-playbook .*)$", advice, re.MULTILINE)
    return list(dict.fromkeys(commands))


def paste(command: str) -> str:
    done = subprocess.run(["sh", "-c", command], stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if done.returncode:
        raise LabError(f"{command} exited with {done.returncode}:\n{done.stdout[-6000:]}{done.stderr[-2000:]}")
    return done.stdout


def _commands_for(node: Node, rules: Collection[str], site: dict[str, Any]) -> list[str]:
    variables = state_dir() / "site.json"
    variables.write_text(json.dumps({f"roost_{name}": value for name, value in {"min_age": 0, **site}.items()}))
    return advised(playbooks.run("audit", "-v", "-l", node.name, "-e", f"@{variables}").output, rules)


def follow(node: Node, *rules: str, by_hand: str | Callable[[], object] = "", **site: Any) -> None:
    """by_hand is what the remedy leaves to a person. The site's variables are those that it asks to be given."""
    accounts = {name: value for name, value in site.items() if name.endswith("accounts")}

    def standing() -> list[dict[str, Any]]:
        return engine.findings(engine.audit(node, timeout=60, **accounts), *rules)

    found = standing()
    if {one["rule"] for one in found} != set(rules):
        raise LabError(f"of {rules}, the node has only {[one['rule'] for one in found]}")
    commands = []
    if any("playbooks" in one["fix"] for one in found):
        commands = _commands_for(node, rules, site)
    if not commands and not by_hand:
        raise LabError(f"nothing follows {[one['remedy'] for one in found]}")
    node.run(by_hand) if isinstance(by_hand, str) else by_hand()
    for command in commands:
        paste(command)
    try:
        wait_for(f"the end of {rules}", lambda: not standing(), timeout=20)
    except LabError as error:
        raise LabError(f"after its remedy, there is still {standing()}") from error
