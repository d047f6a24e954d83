"""Holds what a run is told against what each node remembers that its rollout is for."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ...module_utils._engine.base.text import listed
from ...module_utils._engine.model.purpose import Purpose
from ...module_utils._engine.rollout.machine import AT_REST, Phase
from ...module_utils._engine.rollout.state import NodeState
from .options import Request

_CLOSE_COMMAND = "roost_rollout_close_command"
_MOST_NAMED = 20
_UNKNOWN_PURPOSE = "an earlier release began its rollout, and did not note what for"


class Loss(NamedTuple):
    """A part of a node's rollout that this run would not give it."""

    what: str
    needs: str
    """What the run has to be told."""
    can_be_cleared: bool = True


class Agreement(NamedTuple):
    purpose: Purpose
    refusal: str | None = None
    """Why the run leaves the node as it is."""
    warning: str | None = None


def tasks_variables(name: str) -> str:
    return f"roost_rollout_name={name} and its roost_rollout_task_file"


def _lost_tasks(state: NodeState, begun: Purpose, request: Request) -> Iterator[Loss]:
    """A file of tasks is never taken from a node, since it runs with the controller's rights."""
    options = request.options
    if not begun.tasks or begun.tasks == options.name or begun.tasks in state.maintained:
        return
    if options.clear and options.tasks_done and state.tasks == begun.tasks:
        return
    yield Loss(f"the site's tasks {begun.tasks}", tasks_variables(begun.tasks), can_be_cleared=bool(options.name))


def _losses(state: NodeState, begun: Purpose, wish: Purpose, request: Request) -> Iterator[Loss]:
    yield from _lost_tasks(state, begun, request)
    if begun.restart and not wish.restart and "restart" in request.given:
        yield Loss("its restart", "roost_rollout_restart=true")
    if begun.reboot and not wish.reboot and "reboot" in request.given:
        yield Loss("its reboot", "roost_rollout_reboot=true")
    roles = [role for role in begun.roles if role not in wish.roles]
    if roles:
        yield Loss(f"the roles {listed(roles, _MOST_NAMED)}", "tags that choose them")
    variables = [name for name in begun.variables if name not in wish.variables]
    if variables:
        only_they_open_it = state.is_held_closed and _CLOSE_COMMAND in variables
        named = listed(variables, _MOST_NAMED)
        yield Loss(f"what was set with {named}", named, can_be_cleared=not only_they_open_it)


def _inherited(state: NodeState, begun: Purpose, wish: Purpose, request: Request) -> Purpose:
    purpose = wish
    if "restart" not in request.given:
        purpose = purpose._replace(restart=begun.restart)
    if "reboot" not in request.given:
        purpose = purpose._replace(reboot=begun.reboot)
    if not wish.tasks:
        purpose = purpose._replace(tasks=begun.tasks)
    return purpose


def _would_open_for_nothing(state: NodeState, purpose: Purpose) -> bool:
    """An earlier release has drained it for something, and this run knows of nothing."""
    is_drained = state.is_held_closed and state.phase in (Phase.HARDENING, Phase.CLOSED)
    return is_drained and not purpose.tasks and not state._replace(purpose=purpose).disruption


def _refusal(losses: list[Loss]) -> str:
    lost = " and ".join(loss.what for loss in losses)
    needs = ", and with ".join(loss.needs for loss in losses)
    way_out = "run roost.htcondor.revert with --tags rollout"
    if all(loss.can_be_cleared for loss in losses):
        way_out = "add roost_rollout_clear=true"
    return (
        f"its rollout is not finished, and this run would lose {lost}. It is left as it is. "
        f"Run again with {needs}. To go without, {way_out}"
    )


def agree(state: NodeState, wish: Purpose, request: Request) -> Agreement:
    """The wish is what this run would do on a node that no rollout has."""
    if state.phase in AT_REST:
        return Agreement(wish)
    begun = state.purpose or Purpose(tasks=state.tasks)
    purpose = _inherited(state, begun, wish, request)
    losses = list(_losses(state, begun, wish, request))
    if state.purpose is None and _would_open_for_nothing(state, purpose):
        losses.append(Loss("whatever an earlier release has closed it for", "the variables that it had"))
    if not losses:
        if state.purpose is None:
            return Agreement(purpose, warning=f"{_UNKNOWN_PURPOSE}. It gets what this run was told")
        return Agreement(purpose)
    if request.options.clear and all(loss.can_be_cleared for loss in losses):
        lost = " and ".join(loss.what for loss in losses)
        return Agreement(purpose, warning=f"its rollout goes on without {lost}")
    return Agreement(begun, refusal=_refusal(losses))


def variables_to_finish(state: NodeState) -> list[str]:
    """Those that the node cannot remember for a later run."""
    if state.purpose is None or state.phase in AT_REST:
        return []
    needed = list(state.purpose.variables)
    if state.purpose.tasks and state.purpose.tasks not in state.maintained:
        needed.insert(0, tasks_variables(state.purpose.tasks))
    return needed
