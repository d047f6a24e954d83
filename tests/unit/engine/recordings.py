"""Nodes that were recorded in the lab with 'python -m lab snapshot'."""

import json
from pathlib import Path

from _engine.model import node as model
from _engine.model.node import Setting, StarterView

from constructed import facts_of


def _decode(value):
    if isinstance(value, list):
        return tuple(map(_decode, value))
    if not isinstance(value, dict):
        return value
    if value["is"] == "dict":
        return {key: _decode(item) for key, item in value["items"]}
    return getattr(model, value["is"])(**{name: _decode(item) for name, item in value.items() if name != "is"})


def recorded(name, policy=None):
    """Those of 23.9.6 and 25.14.1 have one live job with a daemon, after the starter of another was killed."""
    data = json.loads((Path(__file__).parent / "snapshots" / f"{name}.json").read_text())
    node, details = _decode(data["node"]), _decode(data["details"])
    # The recordings hold the startd's history only as runs.
    owners = tuple(dict.fromkeys(run.owner for run in details.ended_runs))
    return facts_of(node._replace(past_job_accounts=owners), details, policy)


def altered(facts, details=None, settings=None, **parts):
    """A recorded node with parts replaced, for a state that the lab cannot produce."""
    node = facts.node._replace(**parts)
    if settings:
        changed = {name: Setting(name, value, "constructed, line 1") for name, value in settings.items()}
        node = node._replace(
            config=node.config._replace(views=(StarterView("", {**node.config.views[0].settings, **changed}),))
        )
    return facts_of(node, details or facts.details, facts.policy)
