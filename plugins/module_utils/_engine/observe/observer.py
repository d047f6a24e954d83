"""Reads a whole node. A part that cannot be read is recorded as unknown, and the rest is still read."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from ..base import names
from ..base.errors import UnreadableError
from ..base.text import listed
from ..model.node import Boot, Census, Config, Logins, Managed, Node, OptionalRoles, Program, Unit, Unknown
from ..model.policy import Accounts, Policy
from ..ownership.accounts import account_of, slot_users
from ..ownership.trees import find_trees, outside_trees
from ..system.clients import System
from ..system.condor import Condor, NoAddressError, find_tools, is_always_read
from ..system.deadline import BlockedError
from .boot import read_boot
from .census import CensusTaker
from .history import read_past_job_accounts
from .logins import read_logins
from .managed import read_managed
from .optional_roles import read_optional_roles
from .programs import configuring
from .unit import leading_daemon, read_environment, read_unit, with_unit_files

Part = TypeVar("Part")


def _part(unknowns: list[Unknown], name: str, read: Callable[[], Part]) -> Part | None:
    try:
        return read()
    except UnreadableError as error:
        unknowns.append(Unknown(name, str(error)))
        return None


class _Host(NamedTuple):
    unknowns: Sequence[Unknown] = ()
    unit: Unit | None = None
    boot: Boot | None = None
    logins: Logins | None = None


class _Ours(NamedTuple):
    unknowns: Sequence[Unknown] = ()
    managed: Managed | None = None
    optional_roles: OptionalRoles | None = None


def _read_host(system: System, census: Census, leader: Program | None, whole: bool) -> _Host:
    unknowns: list[Unknown] = []
    unit = _part(unknowns, "systemd", lambda: read_unit(system, census, leader))
    if not whole:
        return _Host(unknowns, unit)
    with_files = _part(unknowns, "systemd", lambda: unit and with_unit_files(system, unit))
    boot = _part(unknowns, "boot", lambda: read_boot(system))
    return _Host(unknowns, with_files, boot, _part(unknowns, "logins", lambda: read_logins(system, census, unit)))


def _read_ours(system: System) -> _Ours:
    unknowns: list[Unknown] = []
    managed = _part(unknowns, "ledger", lambda: read_managed(system))
    roles = managed.roles if managed else ()
    return _Ours(unknowns, managed, _part(unknowns, "guards", lambda: read_optional_roles(system, roles)))


class Observer:
    def __init__(self, system: System, policy: Policy, asks_startd: bool = True) -> None:
        self.system, self.policy, self.asks_startd = system, policy, asks_startd
        self.taker = CensusTaker(system.deadline, system.proc, system.cgroups)
        self.condor: Condor | None = None

    def _config(self, folder: str | None, leader: Program | None, whole: bool) -> Config:
        if folder is None:
            raise UnreadableError("condor_config_val was not found")
        environment = leader.environment if leader else configuring(read_environment(self.system))
        self.condor = self.system.condor(folder, environment)
        config = self.condor.read_config()
        return self.condor.with_files(config) if whole else config

    def _with_our_settings(self, config: Config | None, managed: Managed | None) -> Config | None:
        ours = [name for settings in managed.settings.values() for name in settings] if managed else []
        if config is None or self.condor is None or all(map(is_always_read, ours)):
            return config
        return self.condor.read_config(ours)._replace(files=config.files)

    def _read(self, whole: bool) -> Node:
        """HTCondor, systemd and our own files are read at the same time, since each is mostly waited for."""
        system, census, deadline = self.system, self.taker.take(), self.system.deadline
        trees = find_trees(census, names.DEFAULT_UNIT)
        daemons = outside_trees(census.programs, trees)
        leader = leading_daemon(census, daemons)
        try:
            folder = deadline.call("the folder of HTCondor's tools", lambda: find_tools(system.files, daemons))
        except UnreadableError as error:
            return Node(census, unknowns=(Unknown("config", str(error)),))
        unknowns: list[Unknown] = []
        if folder is None and not daemons and not trees:
            return Node(census, has_condor=False, managed=_part([], "ledger", partial(read_managed, system)))
        await_host = deadline.alongside("systemd", partial(_read_host, system, census, leader, whole))
        await_ours = deadline.alongside("our files", partial(_read_ours, system)) if whole else _Ours
        config = _part(unknowns, "config", lambda: self._config(folder, leader, whole))
        node = Node(census, config=config, past_job_accounts=read_past_job_accounts(system, config))
        node = self.with_busy_slots(self.with_accounts(node))
        absent = _part(unknowns, "accounts", lambda: self._absent_exemptions(node))
        host, ours = _part(unknowns, "systemd", await_host) or _Host(), _part(unknowns, "ledger", await_ours) or _Ours()
        return node._replace(
            config=_part(unknowns, "config", lambda: self._with_our_settings(config, ours.managed)),
            unit=host.unit,
            boot=host.boot,
            logins=host.logins,
            managed=ours.managed,
            optional_roles=ours.optional_roles,
            absent_exemptions=absent or {},
            unknowns=(*host.unknowns, *unknowns, *node.unknowns, *ours.unknowns),
        )

    def essentials(self) -> Node:
        """What attribution needs."""
        return self._read(whole=False)

    def everything(self) -> Node:
        node, system = self._read(whole=True), self.system
        fence = node.optional_roles and node.optional_roles.fence
        counted = {count.uid for count in fence.counts} if fence else set()
        senders = system.users.look_up_all(sorted(counted - node.accounts.keys()), with_groups=False)
        return node._replace(
            has_gpus=bool(system.files.matching("/dev/nvidia[0-9]*")) or system.files.exists("/dev/kfd"),
            accounts={**{account.uid: account for account in senders.values() if account}, **node.accounts},
        )

    def _absent_exemptions(self, node: Node) -> dict[str, str]:
        seen, entries = node.accounts.values(), self.policy.exempt_accounts.entries
        running = [account_of(node, uid) for uid in {one.uid for one in node.census.processes.values() if entries}]
        unseen = [entry for entry in entries if not any(map(Accounts((entry,)).match, running))]
        return self.system.users.absent(unseen, [account.name for account in seen])

    def with_busy_slots(self, node: Node) -> Node:
        """Also a startd that is not recognised is asked. One that is hung is not waited for twice."""
        config = node.config
        if not (self.asks_startd and self.condor and config) or node.startd_silent:
            return node
        node = node._replace(busy_slots=(), startd_refusal=None, startd_has_no_address=False)
        try:
            busy, partitionable = self.condor.read_slots(config)
        except BlockedError:
            return node._replace(startd_silent=True)
        except UnreadableError as error:
            return node._replace(startd_refusal=str(error), startd_has_no_address=isinstance(error, NoAddressError))
        return node._replace(busy_slots=busy, partitionable=partitionable)

    def with_new_census(self, node: Node) -> Node:
        node = node._replace(census=self.taker.take())
        return self.with_accounts(node) if self.policy.exempt_accounts else node

    def with_accounts(self, node: Node) -> Node:
        census, policy = node.census, self.policy
        uids = {process.uid for process in census.processes.values()} | {cgroup.owner for cgroup in census.cgroups}
        named = dict.fromkeys(["condor", *slot_users(node.config).values(), *policy.declared_names])
        wanted: list[int | str] = [*sorted(uids), *named]
        # A past account that has a process is among the uids, so the others need not answer.
        past = [name for name in node.past_job_accounts if name not in named]
        answers = self.system.users.look_up_all([*wanted, *past], policy.names_groups)
        missing = [who for who in wanted if who not in answers]
        unknowns = (Unknown("accounts", f"the look-up of {listed(missing)} gave no answer"),) if missing else ()
        accounts = {account.uid: account for account in answers.values() if account}
        return node._replace(accounts=accounts, unknowns=node.unknowns + unknowns)
