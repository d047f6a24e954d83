"""The role condor_settings."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from ...base import versions
from ...base.errors import RoostError, UnreadableError
from ...base.text import counted, listed
from ...model import condor_files
from ...model.condor_files import SETTINGS_FILE
from ...model.edits import Edit
from ...ownership.facts import Facts
from ...rules.condor import base_cgroup_fault
from ...system.condor import Condor
from ...system.proc import Proc
from ...system.users import Users
from ..endings import BREAKS, CHANGES, USELESS, ProbeResult
from ..wants import Edits, Loss, Note, PendingForStartd, Refusal, Settings, Wants

_POLICY = "CGROUP_MEMORY_LIMIT_POLICY"
_OPTIONS = {
    "BASE_CGROUP": "base_cgroup",
    _POLICY: "memory_policy",
    "CGROUP_HARD_MEMORY_LIMIT_EXPR": "memory_limit_expr",
    "DISABLE_SWAP_FOR_JOB": "disable_swap",
    "CGROUP_IGNORE_CACHE_MEMORY": "ignore_cache",
}


class RequestedSettings(NamedTuple):
    """None leaves a setting to the site."""

    base_cgroup: str | None = None
    memory_policy: str | None = None
    memory_limit_expr: str | None = None
    disable_swap: bool | None = None
    ignore_cache: bool | None = None
    slot_users: Mapping[str, object] = {}
    extra: Mapping[str, object] = {}

    def settings(self) -> dict[str, str]:
        if self.base_cgroup is not None and not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)*", self.base_cgroup):
            raise RoostError(f"base_cgroup: {self.base_cgroup!r} is not a relative path of letters, digits, _, . and -")
        if (self.memory_policy == "custom") != (self.memory_limit_expr is not None):
            raise RoostError("memory_policy: custom and memory_limit_expr go together")
        named = {name: getattr(self, option) for name, option in _OPTIONS.items()}
        for name in self.extra:
            plain = str(name).upper().rpartition(".")[2]
            if plain in named or plain == "USE_PID_NAMESPACES" or re.fullmatch(r"SLOT[0-9_]+_USER", plain):
                raise RoostError(f"extra: {name} has an option or a role of its own, which checks it")
        pairs = [*(item for item in named.items() if item[1] is not None), *self._slot_settings(), *self.extra.items()]
        settings = dict(condor_files.checked(name, value) for name, value in pairs)
        if len({name.upper() for name in settings}) != len(pairs):
            raise RoostError("a setting is given twice: HTCondor ignores the letter case of names")
        return settings

    def _slot_settings(self) -> Iterator[tuple[str, object]]:
        for slot, user in self.slot_users.items():
            if not re.fullmatch(r"slot[0-9]+(_[0-9]+)?", str(slot), re.IGNORECASE):
                raise RoostError(f"slot_users: {slot!r} is not a slot's name, such as slot1 or slot1_3")
            if not isinstance(user, str) or not re.fullmatch(r"[A-Za-z_][\w.-]*", user) or user in ("root", "condor"):
                raise RoostError(f"slot_users: {user!r} is not the name of an account that can run jobs")
            yield f"{str(slot).upper()}_USER", user


def _defaults(facts: Facts) -> dict[str, str]:
    """A job cgroup and process groups, where the site lacks them or has them through our file alone."""
    config = facts.config
    ours = facts.managed.settings.get(SETTINGS_FILE, {})
    faulty = {
        "BASE_CGROUP": any(
            base_cgroup_fault(one.value, config.version, facts.layout.unified) for one in config.each("BASE_CGROUP")
        ),
        "USE_PROCESS_GROUPS": any(one.is_false for one in config.each("USE_PROCESS_GROUPS")),
    }
    return {
        name: value
        for name, value in (("BASE_CGROUP", "htcondor"), ("USE_PROCESS_GROUPS", "true"))
        if faulty[name] or name in ours or condor_files.is_from(config.get(name), SETTINGS_FILE)
    }


def _left_out(version: versions.Version, requested: Mapping[str, str], users: Users) -> Iterator[tuple[str, str]]:
    """What this release never reads and accounts that do not exist, each with the reason."""
    for name, value in requested.items():
        is_custom = (name, value) == (_POLICY, "custom")
        read_by = versions.CUSTOM_MEMORY_POLICY if is_custom else versions.SETTINGS_READ_BY.get(name.upper())
        if read_by is not None and version not in read_by:
            yield name, f"HTCondor {versions.show(version)} does not read {name} = {value}"
        elif re.fullmatch(r"SLOT[0-9_]+_USER", name):
            account = users.look_up(value)
            if account is None or account.uid == 0:
                yield name, f"{name} = {value} names no unprivileged account of this node"


def _lacking(settings: Mapping[str, str], result: ProbeResult) -> str | None:
    if "BASE_CGROUP" in settings and not (result.in_job_cgroup or result.cgroup_was_off):
        return f"the probe job got no job cgroup: it ran in {result.cgroup}"
    if settings.get("USE_PROCESS_GROUPS") == "true" and not result.own_process_group:
        return "the probe job got no process group of its own"
    return None


def _jobs_over_request(facts: Facts, proc: Proc, condor: Condor) -> str:
    jobs = [job for job in facts.jobs if job.starter.slot]
    try:
        requests = {ad.slot: ad.memory_mb for ad in condor.read_slots(facts.config)[0]} if jobs else {}
    except UnreadableError as error:
        return f"it is not known how many jobs use more memory than they asked for: {error}"
    used = ((job, sum(proc.resident_mb(process.pid) for process in job.processes)) for job in jobs)
    over = [job.id or job.starter.slot for job, mb in used if mb > (requests.get(job.starter.slot or "") or math.inf)]
    consequence = f" ({listed(over)}). They run on, but jobs like them will be held." if over else ""
    return f"{len(over)} of {counted(len(jobs), 'running job')} use more memory than they asked for{consequence}"


def _kept_by(requested: Mapping[str, str], name: str) -> str | None:
    option = _OPTIONS.get(name) or ("slot_users" if re.fullmatch(r"SLOT[0-9_]+_USER", name) else "extra")
    return None if name in requested else f"roost_condor_settings_{option}"


def decide(facts: Facts, requested: Mapping[str, str], users: Users, proc: Proc, condor: Condor) -> Wants:
    left_out = dict(_left_out(facts.config.version, requested, users))
    if left_out:
        remedy = "Upgrade HTCondor or add the account, or drop the setting."
        yield Refusal(f"left out: {listed(left_out.values())}", remedy)
    usable = {name: value for name, value in requested.items() if name not in left_out}
    given = {name.upper() for name in usable}
    settings = {**{name: value for name, value in _defaults(facts).items() if name not in given}, **usable}
    if settings.get(_POLICY, "none") not in ("none", facts.config.get(_POLICY).value):
        yield Note(_jobs_over_request(facts, proc, condor))
    remedies = dict.fromkeys((BREAKS, CHANGES, USELESS), "Correct the setting, or what the probe reports.")
    ours = facts.managed.settings.get(SETTINGS_FILE, {})
    if ours.get("BASE_CGROUP", "htcondor") != "htcondor" and "BASE_CGROUP" not in requested:
        yield Loss(f"BASE_CGROUP = {ours['BASE_CGROUP']}", _kept_by(requested, "BASE_CGROUP"))
    yield Settings(SETTINGS_FILE, settings, lacking=_lacking, remedies=remedies, kept_by=partial(_kept_by, requested))
    yield PendingForStartd(list(dict.fromkeys([*ours, *settings])))


def undo(facts: Facts, recorded: Sequence[Edit], earlier: Sequence[Edit]) -> Wants:
    yield Edits(earlier)
    if facts.node.config and facts.node.managed:
        yield PendingForStartd(list(facts.managed.settings.get(SETTINGS_FILE, {})))
