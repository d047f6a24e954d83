"""The role condor_settings."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

from .. import condor_files, names, versions
from ..condor_files import SETTINGS_FILE
from ..errors import RoostError, UnreadableError
from ..observe import procfs
from ..observe.condor import parse_dump
from ..observe.users import look_up
from ..pending import Pending
from ..rules.base import Scene
from ..rules.condor import base_cgroup_fault
from ..startd_settings import READ_AT_START, READ_BY_STARTERS
from ..text import counted, listed
from .gates.install import BREAKS, CHANGES, USELESS, Candidate, install, withdraw
from .probe import ProbeResult
from .session import Session

ROLE = "condor_settings"
_POLICY = "CGROUP_MEMORY_LIMIT_POLICY"


@dataclass(frozen=True)
class Wishes:
    """None leaves a setting to the site."""

    base_cgroup: str | None = None
    memory_policy: str | None = None
    memory_limit_expr: str | None = None
    disable_swap: bool | None = None
    ignore_cache: bool | None = None
    slot_users: Mapping[str, object] = field(default_factory=dict)
    extra: Mapping[str, object] = field(default_factory=dict)

    def settings(self) -> dict[str, str]:
        if self.base_cgroup is not None and not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)*", self.base_cgroup):
            raise RoostError(f"base_cgroup: {self.base_cgroup!r} is not a relative path of letters, digits, _, . and -")
        if (self.memory_policy == "custom") != (self.memory_limit_expr is not None):
            raise RoostError("memory_policy: custom and memory_limit_expr go together")
        named = {
            "BASE_CGROUP": self.base_cgroup,
            _POLICY: self.memory_policy,
            "CGROUP_HARD_MEMORY_LIMIT_EXPR": self.memory_limit_expr,
            "DISABLE_SWAP_FOR_JOB": self.disable_swap,
            "CGROUP_IGNORE_CACHE_MEMORY": self.ignore_cache,
        }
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


def _defaults(scene: Scene) -> dict[str, str]:
    """A job cgroup and process groups, where the site lacks them or has them through our file alone."""
    config = scene.config
    ours = scene.managed.settings.get(SETTINGS_FILE, {})
    faulty = {
        "BASE_CGROUP": any(
            base_cgroup_fault(one.value, config.version, scene.layout.unified) for one in config.each("BASE_CGROUP")
        ),
        "USE_PROCESS_GROUPS": any(one.is_false for one in config.each("USE_PROCESS_GROUPS")),
    }
    return {
        name: value
        for name, value in (("BASE_CGROUP", "htcondor"), ("USE_PROCESS_GROUPS", "true"))
        if faulty[name] or name in ours or condor_files.is_from(config.get(name), SETTINGS_FILE)
    }


def _usable(session: Session, wished: dict[str, str]) -> dict[str, str]:
    """Leave out what this release never reads, and accounts that do not exist."""
    version, usable = session.scene.config.version, dict(wished)
    reasons = []
    for name, value in wished.items():
        read_by = (
            versions.CUSTOM_MEMORY_POLICY
            if (name, value) == (_POLICY, "custom")
            else versions.SETTINGS_READ_BY.get(name.upper())
        )
        if read_by is not None and version not in read_by:
            reasons.append(f"HTCondor {versions.show(version)} does not read {name} = {usable.pop(name)}")
        elif re.fullmatch(r"SLOT[0-9_]+_USER", name):
            account = session.deadline.call(f"the account {value}", partial(look_up, value, with_groups=False))
            if account is None or account.uid == 0:
                reasons.append(f"{name} = {usable.pop(name)} names no unprivileged account of this node")
    if reasons:
        session.refuse(f"left out: {listed(reasons)}", "Upgrade HTCondor or add the account, or drop the setting.")
    return usable


def _lacking(settings: Mapping[str, str], result: ProbeResult) -> str | None:
    if "BASE_CGROUP" in settings and not result.in_job_cgroup:
        return f"the probe job got no job cgroup: it ran in {result.cgroup}"
    if settings.get("USE_PROCESS_GROUPS") == "true" and not result.own_process_group:
        return "the probe job got no process group of its own"
    return None


def _resident_mb(pid: int) -> float:
    try:
        status = procfs.read_status(pid)
    except procfs.GONE:
        return 0
    return (
        sum(
            int(procfs.status_field(status, label).split()[0] or 0)
            for label in (b"\nRssAnon:", b"\nRssShmem:")
            if label in status
        )
        / 1024
    )


def _note_jobs_over_request(session: Session) -> None:
    jobs = [job for job in session.scene.jobs if job.starter.slot]
    try:
        requests = (
            {ad.slot: ad.memory_mb for ad in session.condor.read_busy_slots(session.scene.config)} if jobs else {}
        )
    except UnreadableError as error:
        session.notes.append(f"it is not known how many jobs use more memory than they asked for: {error}")
        return
    over = [
        job.id or job.starter.slot
        for job in jobs
        if sum(_resident_mb(process.pid) for process in job.processes)
        > (requests.get(job.starter.slot or "") or float("inf"))
    ]
    session.notes.append(
        f"{len(over)} of {counted(len(jobs), 'running job')} use more memory than they asked for"
        + (f" ({listed(over)}). They run on, but jobs like them will be held." if over else "")
    )


def daemon_steps(session: Session, candidates: list[str]) -> Iterator[Pending]:
    """Starters read the files anew for each job. The startd has to be told."""
    startds = session.scene.ownership.running(names.STARTD)
    wanted = [
        name
        for name in candidates
        if not READ_BY_STARTERS.fullmatch(name.upper()) or READ_AT_START.fullmatch(name.upper())
    ]
    if not startds or not wanted:
        return
    config, condor = session.scene.config, session.condor
    query = ("-dump", "-v", "-expand", f"^({'|'.join(map(re.escape, wanted))})$")
    stored = parse_dump(condor.output("condor_config_val", "-subsystem", "STARTD", *query))
    address = condor.startd_address(config)
    for name in wanted:
        running = condor.ask_startd(address, name).value
        in_file = stored[name.upper()].value if name.upper() in stored else ""
        if READ_AT_START.fullmatch(name.upper()):
            path = f"{condor_files.folder_of(config)}/{SETTINGS_FILE}"
            written = os.path.getmtime(path) if os.path.exists(path) else 0
            if written > session.scene.node.census.start_time(startds[0].process) or (
                not written and running != in_file
            ):
                yield Pending(ROLE, "restart", f"{name} is read only when HTCondor starts")
        elif running != in_file:
            yield Pending(ROLE, "reconfig", f"the running startd has not read {name} yet")


def _note_daemon_steps(session: Session, candidates: list[str]) -> None:
    try:
        session.pending += daemon_steps(session, candidates)
    except UnreadableError as error:
        session.pending.append(Pending(ROLE, "reconfig", f"the startd could not be asked what it has read: {error}"))


def harden(session: Session, wished: dict[str, str], render_only: bool) -> None:
    scene = session.scene
    usable = _usable(session, wished)
    given = {name.upper() for name in usable}
    settings = {**{name: value for name, value in _defaults(scene).items() if name not in given}, **usable}
    earlier = list(scene.managed.settings.get(SETTINGS_FILE, {}))
    if settings.get(_POLICY, "none") not in ("none", scene.config.get(_POLICY).value):
        _note_jobs_over_request(session)
    if settings:
        remedies = dict.fromkeys((BREAKS, CHANGES, USELESS), "Correct the setting, or what the probe reports.")
        install(session, Candidate(SETTINGS_FILE, settings, condor_files.render, _lacking, remedies), render_only)
    else:
        withdraw(session, SETTINGS_FILE, render_only)
    _note_daemon_steps(session, list(dict.fromkeys([*earlier, *settings])))


def after_revert(session: Session) -> None:
    if session.scene.node.config and session.scene.node.managed:
        _note_daemon_steps(session, list(session.scene.managed.settings.get(SETTINGS_FILE, {})))
