"""The steps of a rollout on a fake node."""

import json

from _engine.base.text import as_json
from _engine.harden.run import RunOptions
from _engine.model import closing_files
from _engine.model.purpose import Purpose
from _engine.rollout.claim import CLAIM, Claimant
from _engine.rollout.machine import Step
from _engine.rollout.orders import Order, Question
from _engine.rollout.serve import serve
from _engine.rollout.soak_decision import Terms
from _engine.rollout.state import NodeState
from _engine.rollout.status import noted_state

from fakes.condor import FOLDER

CLOSED, POINTER = closing_files.settings_file("rollout"), closing_files.pointer(FOLDER, "wn", "rollout")
US = Claimant("this run")
SOAK = Terms(jobs=3, timeout=600)
_CLAIM = json.dumps({"claimant": US._asdict(), "renewed_at": 0, "is_released": False})


def ask(node, commands=None, **question):
    return serve(node.system, {"question": Question(**question).to_data()}, RunOptions(), commands)


def order_for(node, name, terms=None, reason="why", **more):
    """As a controller that has just claimed and read the node. The purpose stays, unless one is given."""
    node.files.texts.setdefault(CLAIM, _CLAIM)
    _, seen = node.run("rollout", noted_state, check_mode=True)
    purpose = more.pop("purpose", seen.purpose or Purpose())
    step = Step(name.replace("_", " "))
    return Order(step, seen.phase, seen.attempt, US.run, "campaign", purpose, terms or Terms(), reason, **more)


def send(node, order, commands=None, check_mode=False):
    asked = {"order": json.loads(json.dumps(order.to_data())), "reason": order.reason}
    return serve(node.system, asked, RunOptions(check_mode), commands)


def step(node, name, commands=None, check_mode=False, **more):
    return send(node, order_for(node, name, **more), commands, check_mode)


def state(node, commands=None):
    """As the controller gets it."""
    return NodeState.from_data(as_json(ask(node, commands))["state"])
