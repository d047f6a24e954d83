"""Each role's arguments, and the clients that its decision is handed."""

from __future__ import annotations

import base64
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ._adapter import (
    ACCOUNTS,
    COMMANDS,
    DEFER_RELOAD,
    ENDING,
    EXEMPTIONS,
    MIN_AGE,
    POOL_CHECK,
    RENDER_ONLY,
    ROLE,
    SITE_COMMANDS,
    Params,
    Spec,
    run_module,
    system_for,
)
from ._engine.base import defaults
from ._engine.base.errors import RoostError
from ._engine.base.text import decode
from ._engine.command.options import WatchOptions
from ._engine.harden.fulfil import fulfil
from ._engine.harden.gates.closing import SiteCommands
from ._engine.harden.roles import (
    cgroup_v2,
    condor_settings,
    job_escapes,
    pid_namespaces,
    signal_audit,
    signal_fence,
    systemd_delegation,
    watch,
)
from ._engine.harden.run import RoleRun, RunOptions, run_role
from ._engine.harden.wants import Wants
from ._engine.model.policy import Policy
from ._engine.model.results import RoleResult
from ._engine.system.zipapp import build_command

Decide = Callable[[RoleRun], Wants]


class Role(NamedTuple):
    spec: Spec
    parse: Callable[[Params], Decide]
    """It refuses wrong arguments before the node is looked at."""


def _flag(default: bool) -> dict[str, Any]:
    return {"type": "bool", "default": default}


def _cgroup_v2(params: Params) -> Decide:
    return lambda run: cgroup_v2.decide(run.facts, params["edit_boot"], run.recorded, run.system.files)


def _condor_settings(params: Params) -> Decide:
    requested = condor_settings.RequestedSettings(**{name: params[name] for name in _SETTINGS}).settings()
    return lambda run: condor_settings.decide(run.facts, requested, run.system.users, run.system.proc, run.condor)


def _pid_namespaces(params: Params) -> Decide:
    return lambda run: pid_namespaces.decide(run.facts, params["with_gpus"], params["outright"])


def _job_escapes(params: Params) -> Decide:
    declared = job_escapes.declared_accounts(Policy.parse(params))
    return lambda run: job_escapes.decide(run.facts, declared, run.recorded, run.system.users, run.system.files)


def _signal_fence(params: Params) -> Decide:
    if not params["program"]:
        raise RoostError("program is missing: the action plugin of the same name supplies it")
    program, enforce = decode(base64.b64decode(params["program"])), params["mode"] == "enforce"
    return lambda run: signal_fence.decide(run.facts, program, enforce, run.system.files, run.system.bpftool)


def _watch(params: Params) -> Decide:
    options = WatchOptions(
        Policy.parse(params),
        interval=round(params["interval"]),
        timeout=params["check_timeout"],
        ignore_rules=tuple(params["ignore_rules"]),
        **{name: params[name] for name in ("repair", "grace", "max_jobs", "textfile_dir")},
    ).checked()

    def decide(run: RoleRun) -> Wants:

        command = build_command(watch.installed_command(run.recorded))
        return watch.decide(run.facts, options, command, params["classad"], params["render_only"], run.system.files)

    return decide


_SETTINGS: Spec = {
    "base_cgroup": {"type": "str"},
    "memory_policy": {"type": "str", "choices": ["hard", "custom", "none"]},
    "memory_limit_expr": {"type": "str"},
    "disable_swap": {"type": "bool"},
    "ignore_cache": {"type": "bool"},
    "slot_users": {"type": "dict", "default": {}},
    "extra": {"type": "dict", "default": {}},
}
_FENCE: Spec = {
    "mode": {"type": "str", "default": "enforce", "choices": ["enforce", "observe"]},
    "object": {"type": "path"},
    "program": {"type": "str", "no_log": True},  # It is no secret, but too long for syslog.
}
_WATCH: Spec = {
    **DEFER_RELOAD | RENDER_ONLY | ACCOUNTS | EXEMPTIONS | POOL_CHECK | MIN_AGE | ENDING | COMMANDS,
    "interval": {"type": "raw", "default": defaults.WATCH_INTERVAL},
    "check_timeout": {"type": "raw", "default": defaults.TIMEOUT},
    "repair": _flag(False),
    "ignore_rules": {"type": "list", "elements": "str", "default": []},
    "textfile_dir": {"type": "str"},
    "classad": _flag(True),
}
BY_NAME = {
    "systemd_delegation": Role(DEFER_RELOAD, lambda _: lambda run: systemd_delegation.decide(run.facts)),
    "cgroup_v2": Role({"edit_boot": _flag(False)}, _cgroup_v2),
    "condor_settings": Role(RENDER_ONLY | _SETTINGS, _condor_settings),
    "pid_namespaces": Role({**RENDER_ONLY, "with_gpus": _flag(False), "outright": _flag(True)}, _pid_namespaces),
    "job_escapes": Role(ACCOUNTS, _job_escapes),
    "signal_fence": Role(_FENCE, _signal_fence),
    "signal_audit": Role({}, lambda _: lambda run: signal_audit.decide(run.facts, run.system.auditd)),
    "watch": Role(_WATCH, _watch),
}


def run_options(params: Params, check_mode: bool) -> RunOptions:
    return RunOptions(check_mode, params.get("defer_reload", False), params.get("render_only", False))


def site_commands(params: Params) -> SiteCommands | None:
    commands = [params[name] for name in SITE_COMMANDS]
    if any(commands) and not all(commands):
        raise RoostError("close_command, open_command and is_closed_command go together")
    return SiteCommands(*commands) if all(commands) else None


def work_of(name: str, params: Params) -> Callable[[RoleRun], None]:
    decide = BY_NAME[name].parse(params)
    return lambda run: fulfil(run, decide(run))


def apply_role(name: str, params: Params, check_mode: bool) -> RoleResult:
    options, work = run_options(params, check_mode), work_of(name, params)
    return run_role(system_for(params), name, Policy.parse(params), options, work)[0]


def run_role_module(name: str) -> None:
    run_module(ROLE | BY_NAME[name].spec, partial(apply_role, name))
