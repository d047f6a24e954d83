"""Each role's arguments, and the clients that its decision is handed."""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from ansible.module_utils.parsing.convert_bool import boolean

from ._adapter import (
    ACCEPT_LIMITS,
    ACCOUNTS,
    COMMANDS,
    DEFER_RELOAD,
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
from ._engine.base.errors import OptionError, RoostError
from ._engine.base.text import decode
from ._engine.command.options import WatchOptions
from ._engine.harden.fulfil import fulfil
from ._engine.harden.gates.closing import SiteCommands
from ._engine.harden.limits import Consent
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
from ._engine.harden.wants import ABSENT, Wants
from ._engine.model.condor_files import SETTINGS_FILE, assignments
from ._engine.model.policy import Accounts, Policy
from ._engine.model.results import RoleResult
from ._engine.model.unit_settings import DROP_IN
from ._engine.system.zipapp import build_command

Decide = Callable[[RoleRun], Wants]


class Role(NamedTuple):
    spec: Spec
    parse: Callable[[Params], Decide]
    """It refuses wrong arguments before the node is looked at."""


def _flag(default: bool) -> dict[str, Any]:
    return {"type": "bool", "default": default}


def _given(params: Params, names: Iterable[str]) -> dict[str, Any]:
    """What is not given stays as an earlier run has set it."""
    return {name: params[name] for name in names if params[name] is not None}


def _consent(params: Params) -> Consent:
    return Consent(params["accept_limits"], params["memory_policy"])


def _systemd_delegation(params: Params) -> Decide:
    return lambda run: systemd_delegation.decide(run.facts, run.installed(DROP_IN), _consent(params))


def _cgroup_v2(params: Params) -> Decide:
    consent = _consent(params)
    return lambda run: cgroup_v2.decide(run.facts, params["edit_boot"], consent, run.recorded, run.system.files)


def _switch(name: str, value: object) -> bool | str:
    try:
        return ABSENT if value == ABSENT else bool(boolean(value))
    except TypeError:
        raise OptionError(f"{name} must be true, false or {ABSENT}, not {value!r}") from None


def _condor_settings(params: Params) -> Decide:
    switches = {name: _switch(name, value) for name, value in _given(params, ("disable_swap", "ignore_cache")).items()}
    requested = condor_settings.RequestedSettings(**{**_given(params, _SETTINGS), **switches}).settings()

    def decide(run: RoleRun) -> Wants:
        earlier = assignments([run.installed(SETTINGS_FILE)])
        return condor_settings.decide(run.facts, requested, earlier, params["accept_limits"], run.system.users)

    return decide


def _pid_namespaces(params: Params) -> Decide:
    return lambda run: pid_namespaces.decide(run.facts, params["with_gpus"], params["outright"])


def _job_escapes(params: Params) -> Decide:
    given = {name: Accounts.parse(name, entries) for name, entries in _given(params, job_escapes.LISTS).items()}
    return lambda run: job_escapes.decide(run.facts, given, run.recorded, run.system.users, run.system.files)


def _signal_fence(params: Params) -> Decide:
    if not params["program"]:
        raise RoostError("program is missing: the action plugin of the same name supplies it")
    program = decode(base64.b64decode(params["program"]))

    def decide(run: RoleRun) -> Wants:
        unit, system = run.installed(signal_fence.UNIT), run.system
        return signal_fence.decide(run.facts, program, params["mode"], unit, system.files, system.bpftool)

    return decide


def _watch(params: Params) -> Decide:
    given = _given(params, _WATCH_KEEPS)
    if "check_timeout" in given:
        given["timeout"] = given.pop("check_timeout")
    if "interval" in given:
        given["interval"] = round(given["interval"])
    if given.get("textfile_dir") == ABSENT:
        given["textfile_dir"] = None
    WatchOptions.from_names(given)

    def decide(run: RoleRun) -> Wants:
        command = build_command(watch.installed_command(run.recorded))
        return watch.decide(run.facts, given, run.recorded, command, params["render_only"], run.system.files)

    return decide


_MEMORY_POLICY: Spec = {"memory_policy": {"type": "str", "choices": ["hard", "custom", "none", ABSENT]}}
_CONSENT = ACCEPT_LIMITS | _MEMORY_POLICY
_SETTINGS: Spec = {
    **_MEMORY_POLICY,
    "base_cgroup": {"type": "str"},
    "memory_limit_expr": {"type": "str"},
    "disable_swap": {"type": "raw"},
    "ignore_cache": {"type": "raw"},
    "slot_users": {"type": "dict"},
    "extra": {"type": "dict"},
}
_FENCE: Spec = {
    "mode": {"type": "str", "choices": [signal_fence.ENFORCE, signal_fence.OBSERVE]},
    "object": {"type": "path"},
    "program": {"type": "str", "no_log": True},  # It is no secret, but too long for syslog.
}
_WATCH_KEEPS: Spec = {
    **ACCOUNTS | EXEMPTIONS | MIN_AGE | COMMANDS,
    "interval": {"type": "raw"},
    "check_timeout": {"type": "raw"},
    "repair": {"type": "bool"},
    "grace": {"type": "raw"},
    "max_jobs": {"type": "int"},
    "ignore_rules": {"type": "list", "elements": "str"},
    "textfile_dir": {"type": "str"},
    "classad": {"type": "bool"},
}
BY_NAME = {
    "systemd_delegation": Role(DEFER_RELOAD | _CONSENT, _systemd_delegation),
    "cgroup_v2": Role({"edit_boot": _flag(False), **_CONSENT}, _cgroup_v2),
    "condor_settings": Role(RENDER_ONLY | ACCEPT_LIMITS | _SETTINGS, _condor_settings),
    "pid_namespaces": Role({**RENDER_ONLY, "with_gpus": _flag(False), "outright": _flag(True)}, _pid_namespaces),
    "job_escapes": Role(ACCOUNTS, _job_escapes),
    "signal_fence": Role(_FENCE, _signal_fence),
    "signal_audit": Role({}, lambda _: lambda run: signal_audit.decide(run.facts, run.system.auditd)),
    "watch": Role(DEFER_RELOAD | RENDER_ONLY | POOL_CHECK | _WATCH_KEEPS, _watch),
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
