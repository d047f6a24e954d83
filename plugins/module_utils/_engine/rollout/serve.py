"""The one way into a node for a rollout's controller."""

from __future__ import annotations

from functools import partial

from ..harden.gates.closing import ROLE, SiteCommands
from ..harden.run import RunOptions, run_role
from ..model.arguments import Arguments
from ..model.policy import Policy
from ..system.clients import System
from .orders import Order, Question
from .status import answer_question
from .steps import take_step


def serve(system: System, asked: Arguments, options: RunOptions, commands: SiteCommands | None) -> dict[str, object]:
    if asked.get("order"):
        work = partial(take_step, order=Order.from_data(asked["order"], asked["reason"]), commands=commands)
    else:
        question = Question.from_data(asked["question"])
        work = partial(answer_question, question=question, commands=commands)
        # A question takes no lock, but for one that must wait until a step of the run that it replaces is over.
        options = options._replace(check_mode=question.replaces is None)
    result, answer = run_role(system, ROLE, Policy(), options, work)
    return {**result, **(answer or {})}
