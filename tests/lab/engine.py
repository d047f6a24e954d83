"""Runs the engine on a node without Ansible, which is ten times faster where a test needs many looks."""

from __future__ import annotations

import json
from typing import Any

from .host import CHECKOUT
from .node import Node

FOLDER = "/opt/engine"
PRELUDE = f"""
import json, sys
sys.path.insert(0, {FOLDER!r})
from _engine.deadline import Deadline
from _engine.policy import Accounts, Policy

def policy(**options):
    accounts = {{name: Accounts(tuple(value)) for name, value in options.items() if name.endswith("accounts")}}
    return Policy(**{{"min_age": 0, **options, **accounts}})

def repair(kind, options={{}}, check_mode=False, **site):
    from _engine.repair import cgroups, orphans, plan, run
    if kind == "orphans":
        options = plan.OrphanOptions(**{{"grace": 1, **options}})
        return run.run_repair(orphans.repair_orphans, options, policy(**site), 180, check_mode)
    return run.run_repair(cgroups.repair_cgroups, plan.CgroupOptions(**options), policy(**site), 180, check_mode)
"""


def install(node: Node) -> None:
    mark = node.folder / "engine-installed"
    if not mark.exists():
        node.put_folder(CHECKOUT / "plugins/module_utils", FOLDER, "_engine")
        mark.touch()


def call(node: Node, source: str, prefix: str = "") -> Any:
    """Run Python source that sets 'result'."""
    install(node)
    return json.loads(node.run(f"cd /; {prefix} python3 -", f"{PRELUDE}\n{source}\nprint(json.dumps(result))"))


def audit(node: Node, timeout: float = 180, prefix: str = "", **site: Any) -> dict[str, Any]:
    source = f"from _engine.audit import audit\nresult = audit(policy(**{site!r}), Deadline({timeout}))"
    result: dict[str, Any] = call(node, source, prefix)
    return result


def repair(node: Node, kind: str, options: dict[str, Any] | None = None, **site: Any) -> dict[str, Any]:
    """'orphans' or 'cgroups', with a minimum age of 0."""
    result: dict[str, Any] = call(node, f"result = repair({kind!r}, {options or {}!r}, **{site!r})")
    return result


def explain(node: Node, **options: Any) -> dict[str, Any]:
    result: dict[str, Any] = call(
        node, f"from _engine.explain.explain import explain\nresult = explain({options!r}, Deadline(180))"
    )
    return result


def findings(part: dict[str, Any], *rules: str) -> list[dict[str, Any]]:
    return [finding for finding in part["findings"] if finding["rule"] in rules]


def record_snapshot(node: Node) -> Any:
    """What the audit sees, in the form that tests/unit/engine/scenes.py reads."""
    return call(
        node,
        """
import dataclasses
from _engine.audit import look

def encode(value):
    if dataclasses.is_dataclass(value) or hasattr(value, "_asdict"):
        fields = value._asdict() if hasattr(value, "_asdict") else vars(value)
        return {"is": type(value).__name__, **{name: encode(item) for name, item in fields.items()}}
    if isinstance(value, dict):
        return {"is": "dict", "items": [[key, encode(item)] for key, item in value.items()]}
    return [encode(item) for item in value] if isinstance(value, (list, tuple)) else value

scene = look(policy(), Deadline(180))
result = {"node": encode(scene.node), "details": encode(scene.details)}
""",
    )
