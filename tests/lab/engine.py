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
from _engine.base.text import as_json
from _engine.model.policy import Accounts, Policy
from _engine.system.clients import System
from _engine.system.deadline import Deadline

def policy(**options):
    accounts = {{name: Accounts(tuple(value)) for name, value in options.items() if name.endswith("accounts")}}
    return Policy(**{{"min_age": 0, **options, **accounts}})

def system(timeout=180):
    return System(Deadline(timeout))

def repair(kind, options={{}}, check_mode=False, **site):
    from _engine.repair import plan, run
    chosen = plan.OrphanOptions(**{{"grace": 1, **options}}) if kind == "orphans" else plan.CgroupOptions(**options)
    return run.run_repair(system(), policy(**site), chosen, check_mode)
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
    source = f"from _engine.audit.run import audit\nresult = as_json(audit(system({timeout}), policy(**{site!r})))"
    result: dict[str, Any] = call(node, source, prefix)
    return result


def repair(node: Node, kind: str, options: dict[str, Any] | None = None, **site: Any) -> dict[str, Any]:
    """'orphans' or 'cgroups', with a minimum age of 0."""
    result: dict[str, Any] = call(node, f"result = as_json(repair({kind!r}, {options or {}!r}, **{site!r}))")
    return result


def explain(node: Node, job: str | None = None, until: str | None = None) -> dict[str, Any]:
    imports = "from _engine.explain.run import Query, explain\n"
    asking = f"result = as_json(explain(system(), Query.parse({job!r}, None, {until!r}), None))"
    result: dict[str, Any] = call(node, imports + asking)
    return result


def findings(part: dict[str, Any], *rules: str) -> list[dict[str, Any]]:
    return [finding for finding in part["findings"] if finding["rule"] in rules]


def record_snapshot(node: Node) -> Any:
    """What the audit sees, in the form that tests/unit/engine/recordings.py reads."""
    return call(
        node,
        """
from _engine.observe.observer import Observer
from _engine.observe.survey import survey

def encode(value):
    if hasattr(value, "_asdict"):
        return {"is": type(value).__name__, **{name: encode(item) for name, item in value._asdict().items()}}
    if isinstance(value, dict):
        return {"is": "dict", "items": [[key, encode(item)] for key, item in value.items()]}
    return [encode(item) for item in value] if isinstance(value, (list, tuple)) else value

observer = Observer(system(), policy())
facts = survey(observer, observer.everything())
result = {"node": encode(facts.node), "details": encode(facts.details)}
""",
    )
