"""What every module does between Ansible and the engine."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any

from ansible.module_utils.basic import AnsibleModule, _load_params
from ansible.module_utils.parsing.convert_bool import boolean

from ._engine.base.durations import seconds
from ._engine.base.errors import ON_THE_NODE, WRONG_OPTION, OptionError, RoostError
from ._engine.base.secrets import quoted_output
from ._engine.base.text import as_json
from ._engine.model.arguments import ABSENT, DURATION, SWITCH, Arguments, Spec
from ._engine.system.clients import System
from ._engine.system.deadline import Deadline

_READ_BY_TASKS = ("status", "repair_keys", "warnings")
_SAFEGUARDS = ("exempt_accounts", "exempt_units", "exempt_cgroups", "only_keys", "min_age", "grace", "max_jobs")


def _switch(name: str, value: object) -> bool | str:
    if value == ABSENT:
        return ABSENT
    try:
        return bool(boolean(value))
    except TypeError:
        raise OptionError(f"{name} must be true, false or {ABSENT}, not {value!r}") from None


_CONVERTERS = {DURATION: seconds, SWITCH: _switch}


def converted(spec: Spec, params: Arguments) -> Arguments:
    """With the values of the types that Ansible lacks."""
    arguments = dict(params)
    for name, option in spec.items():
        if "context" in option and params.get(name) is not None:
            arguments[name] = _CONVERTERS[option["context"]["type"]](name, params[name])
    return arguments


def system_for(params: Arguments) -> System:
    return System(Deadline(params["timeout"]))


def _without(result: Mapping[str, object], *names: str) -> dict[str, object]:
    return {name: value for name, value in result.items() if name not in names}


def _without_program(given: object) -> object:
    if isinstance(given, dict):
        return _without(given, "program")
    return given


def for_ansible(result: Mapping[str, object], params: Arguments) -> dict[str, Any]:
    """The content of files, which is in the diff and in what is rendered, keeps its line breaks."""
    answer = {"changed": result.get("changed", False)}
    if "rendered" in result:
        answer["rendered"] = result["rendered"]
    if "diff" in result and answer["changed"]:
        answer["diff"] = result["diff"]
    shown = as_json(_without(result, "changed", "diff", "rendered"), bool(params.get("whole_commands")))
    if not params.get("as_json"):
        return {**answer, **shown}
    for name in _READ_BY_TASKS:
        if name in shown:
            answer[name] = shown[name]
    answer["json"] = json.dumps(shown, separators=(",", ":"))
    return answer


class _Module(AnsibleModule):  # type: ignore[misc]
    """Ansible writes a module's arguments to syslog and into its result. They can hold the site's commands."""

    error = WRONG_OPTION
    """Until the module is set up, only its arguments can be at fault."""

    def _invocation(self) -> dict[str, Any]:
        unlogged = [name for name, option in self.argument_spec.items() if option.get("no_log")]
        arguments: dict[str, Any] = _without(getattr(self, "params", {}), *unlogged)
        if isinstance(arguments.get("roles"), dict):  # A role's compiled program is too long for syslog.
            arguments["roles"] = {role: _without_program(given) for role, given in arguments["roles"].items()}
        if arguments.get("reason"):  # It can be what a task of the site's has printed.
            arguments["reason"] = quoted_output(arguments["reason"])
        return {"module_args": as_json(arguments)}

    def log(self, msg: str, log_args: object = None) -> None:
        if log_args:  # Ansible is logging the invocation.
            msg = f"Invoked with {json.dumps(self._invocation())}"
        super().log(msg)

    def exit_json(self, **result: Any) -> None:
        super().exit_json(**result, invocation=self._invocation())

    def fail_json(self, msg: str, **result: Any) -> None:
        super().fail_json(as_json(msg), **{**result, "roost_error": self.error}, invocation=self._invocation())


def _refuse_empty(given: Arguments) -> None:
    """As from a variable that is not set. Ansible would take it for an option that was not given."""
    for name in _SAFEGUARDS:
        if name in given and (given[name] is None or not str(given[name]).strip()):
            raise OptionError(f"{name} is empty. Give it a value, or leave it out.")


def run_module(spec: Spec, work: Callable[[Arguments, bool], Mapping[str, object]], shape: bool = True) -> None:
    """Call work(params, check_mode), and exit with its result or its error."""
    module = _Module(argument_spec=spec, supports_check_mode=True)
    try:
        _refuse_empty(_load_params())
        result = work(converted(spec, module.params), module.check_mode)
    except RoostError as error:
        if not isinstance(error, OptionError):
            module.error = ON_THE_NODE
        done = _without(error.result, "diff", "rendered", "warnings")
        module.fail_json(str(error), **as_json(done, bool(module.params.get("whole_commands"))))
        return
    answer: dict[str, Any] = dict(result)
    if shape:
        answer = for_ansible(result, module.params)
    for warning in answer.pop("warnings", ()):
        module.warn(warning)
    module.exit_json(**answer)
