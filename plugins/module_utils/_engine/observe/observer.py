"""Reads a whole node. A part that cannot be read is recorded as unknown, and the rest is still read."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar

from ..base import names
from ..base.errors import UnreadableError
from ..base.text import listed
from ..model.node import Account, Boot, Census, Config, Logins, Managed, Node, OptionalRoles, Program, Unit, Unknown
from ..model.policy import Accounts, Policy
from ..model.quarantine_ad import has_clause
from ..ownership.accounts import account_of, slot_users
from ..ownership.trees import find_trees, outside_trees
from ..system.clients import System
from ..system.condor import Condor, NoAddressError, find_tools, is_always_read
from ..system.deadline import BlockedError
from .boot import read_boot
from .census import CensusTaker
from .gpus import has_gpus
from .history import read_past_job_accounts
from .logins import read_logins
from .managed import read_managed
from .optional_roles import read_optional_roles
from .programs import condor_variables
from .unit import leading_daemon, read_environment, read_unit, with_unit_files

Part = TypeVar("Part")


def _read_part(unknowns: list[Unknown], name: str, read: Callable[[], Part]) -> Part | None:
    """What cannot be read is None, and is added to the unknowns."""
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


def _read_host(system: System, census: Census, leader: Program | None, for_audit: bool) -> _Host:
    unknowns: list[Unknown] = []
    unit = _read_part(unknowns, "systemd", lambda: read_unit(system, census, leader))
    if not for_audit:
        return _Host(unknowns, unit)
    with_files = None
    if unit:
        with_files = _read_part(unknowns, "systemd", partial(with_unit_files, system, unit))
    boot = _read_part(unknowns, "boot", lambda: read_boot(system))
    logins = _read_part(unknowns, "logins", lambda: read_logins(system, census, unit))
    return _Host(unknowns, with_files, boot, logins)


def _read_ours(system: System) -> _Ours:
    unknowns: list[Unknown] = []
    managed = _read_part(unknowns, "ledger", lambda: read_managed(system))
    roles = managed.roles if managed else ()
    optional_roles = _read_part(unknowns, "guards", lambda: read_optional_roles(system, roles))
    return _Ours(unknowns, managed, optional_roles)


def _by_uid(answers: Iterable[Account | None]) -> dict[int, Account]:
    return {account.uid: account for account in answers if account}


class Observer:
    def __init__(self, system: System, policy: Policy, asks_startd: bool = True) -> None:
        self.system = system
        self.policy = policy
        self.asks_startd = asks_startd
        self.taker = CensusTaker(system.deadline, system.proc, system.cgroups)
        self.condor: Condor | None = None

    def _config(self, folder: str | None, leader: Program | None, for_audit: bool) -> Config:
        if folder is None:
            raise UnreadableError("condor_config_val was not found")
        if leader:
            self.condor = self.system.condor(folder, leader.environment)
        else:
            self.condor = self.system.condor(folder, condor_variables(read_environment(self.system)))
        config = self.condor.read_config()
        if for_audit:
            return self.condor.with_files(config)
        return config

    def _with_our_settings(self, config: Config | None, managed: Managed | None) -> Config | None:
        """Only some settings are read at first. The site may have had us write others."""
        if config is None or managed is None or self.condor is None:
            return config
        ours: list[str] = []
        for settings in managed.settings.values():
            ours += settings
        if all(is_always_read(name) for name in ours):
            return config
        return self.condor.read_config(ours)._replace(files=config.files)

    def _read(self, for_audit: bool) -> Node:
        """HTCondor, systemd and our own files are read at the same time, since each is mostly waited for."""
        system = self.system
        deadline = system.deadline
        census = self.taker.take()
        trees = find_trees(census, names.DEFAULT_UNIT)
        daemons = outside_trees(census.programs, trees)
        leader = leading_daemon(census, daemons)
        try:
            folder = deadline.call("the folder of HTCondor's tools", lambda: find_tools(system.files, daemons))
        except UnreadableError as error:
            return Node(census, unknowns=(Unknown("config", str(error)),))
        unknowns: list[Unknown] = []
        if folder is None and not daemons and not trees:
            return Node(census, has_condor=False, managed=_read_part([], "ledger", partial(read_managed, system)))
        await_host = deadline.alongside("systemd", partial(_read_host, system, census, leader, for_audit))
        await_ours = None
        if for_audit:
            await_ours = deadline.alongside("our files", partial(_read_ours, system))
        config = _read_part(unknowns, "config", lambda: self._config(folder, leader, for_audit))
        node = Node(census, config=config, past_job_accounts=read_past_job_accounts(system, config))
        node = self.with_busy_slots(self.with_accounts(node))
        absent = _read_part(unknowns, "accounts", lambda: self._absent_exemptions(node))
        host = _read_part(unknowns, "systemd", await_host) or _Host()
        ours = _Ours()
        if await_ours:
            ours = _read_part(unknowns, "ledger", await_ours) or _Ours()
        return node._replace(
            config=_read_part(unknowns, "config", lambda: self._with_our_settings(config, ours.managed)),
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
        return self._read(for_audit=False)

    def everything(self) -> Node:
        node = self._with_fenced_accounts(self._read(for_audit=True))
        return self._with_quarantine_checked(node)._replace(has_gpus=has_gpus(self.system.files))

    def _with_quarantine_checked(self, node: Node) -> Node:
        """A later file of the site's can replace START, and our clause with it."""
        if node.managed is None or node.config is None or self.condor is None or node.startd_silent:
            return node
        holds = list(node.managed.holds)
        for index, hold in enumerate(holds):
            if hold.owner == "quarantine":
                with suppress(UnreadableError):
                    starts = self.condor.start_expressions(node.config)
                    holds[index] = hold._replace(in_force=all(has_clause(start) for start in starts))
        return node._replace(managed=node.managed._replace(holds=tuple(holds)))

    def _with_fenced_accounts(self, node: Node) -> Node:
        """Adds those whose signals the fence has counted, which may have no process any more."""
        if node.optional_roles is None or node.optional_roles.fence is None:
            return node
        uids = {count.uid for count in node.optional_roles.fence.counts}
        answers = self.system.users.look_up_all(sorted(uids - node.accounts.keys()), with_groups=False)
        return node._replace(accounts={**_by_uid(answers.values()), **node.accounts})

    def _absent_exemptions(self, node: Node) -> dict[str, str]:
        entries = self.policy.exempt_accounts.entries
        if not entries:
            return {}
        uids = {process.uid for process in node.census.processes.values()}
        running = [account_of(node, uid) for uid in uids]
        unseen = []
        for entry in entries:
            if not any(Accounts((entry,)).match(account) for account in running):
                unseen.append(entry)
        return self.system.users.absent(unseen, [account.name for account in node.accounts.values()])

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
        if self.policy.exempt_accounts:
            return self.with_accounts(node)
        return node

    def with_accounts(self, node: Node) -> Node:
        uids = {process.uid for process in node.census.processes.values()}
        uids.update(cgroup.owner for cgroup in node.census.cgroups)
        named = dict.fromkeys(["condor", *slot_users(node.config).values(), *self.policy.declared_names])
        needed: list[int | str] = [*sorted(uids), *named]
        # A past account that has a process is among the uids, so the others need not answer.
        past = [name for name in node.past_job_accounts if name not in named]
        answers = self.system.users.look_up_all([*needed, *past], self.policy.names_groups)
        unknowns = node.unknowns
        missing = [who for who in needed if who not in answers]
        if missing:
            unknowns += (Unknown("accounts", f"the look-up of {listed(missing)} gave no answer"),)
        return node._replace(accounts=_by_uid(answers.values()), unknowns=unknowns)
