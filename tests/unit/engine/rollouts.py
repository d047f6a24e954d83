"""The steps of a rollout on a fake node."""

from _engine.model import closing_files
from _engine.rollout.state import NodeState
from _engine.rollout.steps import StepRequest, take_step

from fakes.condor import FOLDER

CLOSED, POINTER = closing_files.SETTINGS, closing_files.pointer(FOLDER, "wn")


def step(node, step, commands=None, check_mode=False, reason="why", **more):
    request = StepRequest(step, "campaign", reason, commands, **more)
    result, answer = node.run("rollout", lambda run: take_step(run, request), check_mode=check_mode)
    return {**result, **answer}


def state(node, commands=None):
    return NodeState(**step(node, "status", commands)["state"])
