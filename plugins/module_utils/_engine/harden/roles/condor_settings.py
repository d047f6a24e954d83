"""The role condor_settings."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ...base import versions
from ...base.errors import OptionError, RoostError
from ...base.secrets import quoted_command
from ...base.text import listed
from ...model import arguments, condor_files
from ...model.arguments import ABSENT, Arguments, Spec
from ...model.condor_files import SETTINGS_FILE
from ...model.edits import Edit
from ...ownership.facts import Facts
from ...rules.condor import has_base_cgroup_fault
from ...system.users import Users
from ..endings import BREAKS, CHANGES, USELESS, ProbeResult
from ..limits import POLICY, Consent, started_by_settings
from ..wants import (
    Edits,
    Kept,
    PendingForStartd,
    Refusal,
    Settings,
    StricterMemoryPolicy,
    UnacceptedLimits,
    Wants,
)
from .role import Decide, Inputs, Role, Traces

_BASE = "BASE_CGROUP"
_EXPRESSION = "CGROUP_HARD_MEMORY_LIMIT_EXPR"
_OPTIONS = {
    _BASE: "base_cgroup",
    POLICY: "memory_policy",
    _EXPRESSION: "memory_limit_expr",
    "DISABLE_SWAP_FOR_JOB": "disable_swap",
    "CGROUP_IGNORE_CACHE_MEMORY": "ignore_cache",
}
Requested = Mapping[str, "str | None"]
"""By HTCondor's name. None removes a setting that an earlier run has set."""


class RequestedSettings(NamedTuple):
    """None leaves a setting as it is."""

    base_cgroup: str | None = None
    memory_policy: str | None = None
    memory_limit_expr: str | None = None
    disable_swap: bool | str | None = None
    ignore_cache: bool | str | None = None
    slot_users: Mapping[str, object] = {}
    extra: Mapping[str, object] = {}

    def settings(self) -> Requested:
        if self.base_cgroup is not None and not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)*", self.base_cgroup):
            raise OptionError(
                f"base_cgroup: {self.base_cgroup!r} is not a relative path of letters, digits, _, . and -"
            )
        for name in self.extra:
            plain = str(name).upper().rpartition(".")[2]
            if plain in _OPTIONS or plain == "USE_PID_NAMESPACES" or re.fullmatch(r"SLOT[0-9_]+_USER", plain):
                raise OptionError(f"extra: {name} has an option or a role of its own, which checks it")
        pairs = [*self._named_settings(), *self._slot_settings(), *self.extra.items()]
        settings = dict(condor_files.checked(name, value) for name, value in pairs)
        if len({name.upper() for name in settings}) != len(pairs):
            raise RoostError("a setting is given twice: HTCondor ignores the letter case of names")
        if self.memory_policy not in (None, "custom"):
            settings.setdefault(_EXPRESSION, ABSENT)
        return {name: None if value == ABSENT else value for name, value in settings.items()}

    def _named_settings(self) -> Iterator[tuple[str, object]]:
        for name, option in _OPTIONS.items():
            value = getattr(self, option)
            if value is not None:
                yield name, value

    def _slot_settings(self) -> Iterator[tuple[str, object]]:
        for slot, user in self.slot_users.items():
            if not re.fullmatch(r"slot[0-9]+(_[0-9]+)?", str(slot), re.IGNORECASE):
                raise OptionError(f"slot_users: {slot!r} is not a slot's name, such as slot1 or slot1_3")
            if not isinstance(user, str) or not re.fullmatch(r"[A-Za-z_][\w.-]*", user) or user in ("root", "condor"):
                raise OptionError(f"slot_users: {user!r} is not the name of an account that can run jobs")
            yield f"{str(slot).upper()}_USER", user


def _left_out(version: versions.Version, requested: Requested, users: Users) -> Iterator[tuple[str, str]]:
    """What this release never reads and accounts that do not exist, each with the reason."""
    for name, value in requested.items():
        if value is None:
            continue
        read_by = versions.SETTINGS_READ_BY.get(name.upper())
        if name == POLICY and value == "custom":
            read_by = versions.CUSTOM_MEMORY_POLICY
        if read_by is not None and version not in read_by:
            yield name, f"HTCondor {versions.show(version)} does not read {name} = {value}"
        elif re.fullmatch(r"SLOT[0-9_]+_USER", name):
            account = users.look_up(value)
            if account is None or account.uid == 0:
                yield name, f"{name} = {value} names no unprivileged account of this node"


def _lacking(settings: Mapping[str, str], result: ProbeResult) -> str | None:
    if _BASE in settings and not (result.in_job_cgroup or result.cgroup_was_off):
        return f"the probe job got no job cgroup: it ran in {result.cgroup}"
    if settings.get("USE_PROCESS_GROUPS") == "true" and not result.own_process_group:
        return "the probe job got no process group of its own"
    return None


def _merged(earlier: Mapping[str, str], requested: Requested) -> dict[str, str]:
    """In the earlier order, so that the same request gives the same file."""
    by_upper_name: dict[str, tuple[str, str | None]] = {}
    for name, value in (*earlier.items(), *requested.items()):
        by_upper_name[name.upper()] = (name, value)
    settings = {name: value for name, value in by_upper_name.values() if value is not None}
    if (settings.get(POLICY) == "custom") != (_EXPRESSION in settings):
        raise OptionError("memory_policy: custom and memory_limit_expr go together")
    return settings


def decide(facts: Facts, requested: Requested, earlier: Mapping[str, str], accept_limits: bool, users: Users) -> Wants:
    left_out = dict(_left_out(facts.config.version, requested, users))
    if left_out:
        remedy = "Upgrade HTCondor or add the account, or drop the setting."
        yield Refusal(f"left out: {listed(left_out.values())}", remedy)
    usable = {name: value for name, value in requested.items() if name not in left_out}
    given = {name.upper() for name in requested}
    for name, value in earlier.items():
        if name.upper() not in given:
            yield Kept(name, quoted_command(value))
    if _BASE not in given and _BASE not in earlier and has_base_cgroup_fault(facts):
        usable = {_BASE: "htcondor", **usable}
    settings = _merged(earlier, usable)
    if _BASE in settings and _BASE not in earlier:
        limits = Consent(accept_limits, settings.get(POLICY)).refuses(started_by_settings(facts, settings), facts)
        if limits:
            base = settings.pop(_BASE)
            yield UnacceptedLimits(f"{_BASE} = {base}", limits)
    if settings.get(POLICY, "none") not in ("none", facts.config.get(POLICY).value):
        yield StricterMemoryPolicy()
    remedies: dict[str, str] = dict.fromkeys(
        (BREAKS, CHANGES, USELESS), "Correct the setting, or what the probe reports."
    )
    yield Settings(SETTINGS_FILE, settings, lacking=_lacking, remedies=remedies)
    yield PendingForStartd(list(dict.fromkeys([*earlier, *settings])))


def undo(facts: Facts, recorded: Sequence[Edit], earlier: Sequence[Edit]) -> Wants:
    yield Edits(earlier)
    if facts.node.config and facts.node.managed:
        yield PendingForStartd(list(facts.managed.settings.get(SETTINGS_FILE, {})))


_SETTINGS: Spec = {
    **arguments.MEMORY_POLICY,
    "base_cgroup": {"type": "str"},
    "memory_limit_expr": {"type": "str"},
    "disable_swap": arguments.switch(),
    "ignore_cache": arguments.switch(),
    "slot_users": {"type": "dict"},
    "extra": {"type": "dict"},
}


def parse(given: Arguments) -> Decide:
    requested = RequestedSettings(**arguments.given(given, _SETTINGS)).settings()

    def decide_for(node: Inputs) -> Wants:
        earlier = condor_files.assignments([node.installed(SETTINGS_FILE)])
        return decide(node.facts, requested, earlier, given["accept_limits"], node.users)

    return decide_for


ROLE = Role(
    name="condor_settings",
    options=arguments.RENDER_ONLY | arguments.ACCEPT_LIMITS | _SETTINGS,
    parse=parse,
    undo=undo,
    traces=Traces(settings_file=SETTINGS_FILE),
)
