"""What the modules of the roles share."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ._adapter import run_module, system_for
from ._engine.base.errors import RoostError
from ._engine.harden.fulfil import apply_decision
from ._engine.harden.gates.closing import SiteCommands
from ._engine.harden.roles.catalog import BY_NAME
from ._engine.harden.run import RoleRun, RunOptions, run_role
from ._engine.model.arguments import ROLE, SITE_COMMANDS, Arguments
from ._engine.model.policy import Policy
from ._engine.model.results import RoleResult


def run_options(params: Arguments, check_mode: bool) -> RunOptions:
    return RunOptions(check_mode, params.get("defer_reload", False), params.get("render_only", False))


def site_commands(params: Arguments) -> SiteCommands | None:
    commands = [params[name] for name in SITE_COMMANDS]
    if not any(commands):
        return None
    if not all(commands):
        raise RoostError("close_command, open_command and is_closed_command go together")
    return SiteCommands(*commands)


def work_of(name: str, params: Arguments) -> Callable[[RoleRun], None]:
    return partial(apply_decision, decide=BY_NAME[name].parse(params))


def apply_role(name: str, params: Arguments, check_mode: bool) -> RoleResult:
    work = work_of(name, params)
    result, _ = run_role(system_for(params), name, Policy.parse(params), run_options(params, check_mode), work)
    return result


def run_role_module(name: str) -> None:
    run_module(ROLE | BY_NAME[name].options, partial(apply_role, name))
