"""Reads a whole node. A part that cannot be read is recorded as unknown, and the rest is still read."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from ..base import names
from ..base.errors import UnreadableError
from ..base.text import listed
from ..model.node import Config, Node, Program, Unit, Unknown
from ..model.policy import Accounts, Policy
from ..ownership.accounts import account_of, slot_users
from ..ownership.attribute import outside_trees
from ..ownership.trees import find_trees
from ..system.clients import System
from ..system.condor import Condor, find_tools
from ..system.deadline import BlockedError
from .boot import read_boot
from .census import CensusTaker
from .logins import read_logins
from .managed import read_managed
from .optional_roles import read_optional_roles
from .programs import configuring
from .unit import leading_daemon, read_environment, read_unit, with_unit_files

Part = TypeVar("Part")


class Observer:
    def __init__(self, system: System, policy: Policy, asks_startd: bool = True) -> None:
        self.system, self.policy, self.asks_startd = system, policy, asks_startd
        self.taker = CensusTaker(system.deadline, system.proc, system.cgroups)
        self.condor: Condor | None = None
        self._unknowns: list[Unknown] = []

    def _part(self, name: str, read: Callable[[], Part]) -> Part | None:
        try:
            return read()
        except UnreadableError as error:
            self._unknowns.append(Unknown(name, str(error)))
            return None

    def _config(self, folder: str | None, leader: Program | None, unit: Unit | None, also: Sequence[str]) -> Config:
        if folder is None:
            raise UnreadableError("condor_config_val was not found")
        system, environment = self.system, leader.environment if leader else {}
        if unit and not leader:
            environment = configuring(read_environment(system.deadline, system.systemd, system.files, unit.name))
        self.condor = system.condor(folder, environment)
        return self.condor.read_config(also)

    def essentials(self, also: Sequence[str] = ()) -> Node:
        """What attribution needs. The further settings named in 'also' are read too."""
        system, census = self.system, self.taker.take()
        self._unknowns = []
        trees = find_trees(census, names.DEFAULT_UNIT)
        daemons = outside_trees(census.programs, trees)
        try:
            folder = system.deadline.call("the folder of HTCondor's tools", lambda: find_tools(system.files, daemons))
        except UnreadableError as error:
            return Node(census, unknowns=(Unknown("config", str(error)),))
        if folder is None and not daemons and not trees:
            return Node(census, has_condor=False)
        leader = leading_daemon(census, daemons)
        unit = self._part("systemd", lambda: read_unit(system.systemd, system.files, census, leader))
        config = self._part("config", lambda: self._config(folder, leader, unit, also))
        node = self.with_accounts(Node(census, config=config, unit=unit))
        absent = self._part("accounts", lambda: self._absent_exemptions(node))
        return replace(node, absent_exemptions=absent or {}, unknowns=(*self._unknowns, *node.unknowns))

    def _absent_exemptions(self, node: Node) -> dict[str, str]:
        seen, entries = node.accounts.values(), self.policy.exempt_accounts.entries
        running = [account_of(node, uid) for uid in {one.uid for one in node.census.processes.values() if entries}]
        unseen = [entry for entry in entries if not any(one in Accounts((entry,)) for one in running)]
        return self.system.users.absent(unseen, [account.name for account in seen])

    def with_busy_slots(self, node: Node) -> Node:
        """Also a startd that is not recognised is asked. One that is hung is not waited for twice."""
        if not (self.asks_startd and self.condor and node.config) or node.startd_silent:
            return node
        try:
            return replace(node, busy_slots=self.condor.read_busy_slots(node.config))
        except UnreadableError as error:
            return replace(node, busy_slots=(), startd_silent=isinstance(error, BlockedError))

    def with_new_census(self, node: Node) -> Node:
        node = replace(node, census=self.taker.take())
        return self.with_accounts(node) if self.policy.exempt_accounts else node

    def with_accounts(self, node: Node) -> Node:
        census, policy = node.census, self.policy
        uids = {process.uid for process in census.processes.values()} | {cgroup.owner for cgroup in census.cgroups}
        named = dict.fromkeys(["condor", *slot_users(node.config).values(), *policy.declared_names])
        wanted: list[int | str] = [*sorted(uids), *named]
        answers = self.system.users.look_up_all(wanted, policy.names_groups)
        missing = [who for who in wanted if who not in answers]
        unknowns = (Unknown("accounts", f"the look-up of {listed(missing)} gave no answer"),) if missing else ()
        accounts = {account.uid: account for account in answers.values() if account}
        return replace(node, accounts=accounts, unknowns=node.unknowns + unknowns)

    def everything(self) -> Node:
        system = self.system
        deadline, files, systemd = system.deadline, system.files, system.systemd
        self._unknowns = []
        read = partial(read_managed, system.ledger_file, files)
        managed, about_ledger = self._part("ledger", lambda: deadline.call("the ledger", read)), self._unknowns
        node = self.essentials([name for settings in managed.settings.values() for name in settings] if managed else [])
        if not node.has_condor:
            return replace(node, managed=managed)
        self._unknowns = about_ledger
        unit, config, condor = node.unit, node.config, self.condor
        optional = self._part("guards", lambda: read_optional_roles(system, managed.roles if managed else ()))
        counted = {count.uid for count in optional.fence.counts} if optional and optional.fence else set()
        senders = system.users.look_up_all(sorted(counted - node.accounts.keys()), with_groups=False)
        node = replace(
            node,
            unit=self._part("systemd", lambda: unit and with_unit_files(deadline, systemd, files, unit)),
            config=self._part("config", lambda: condor.with_files(config) if condor and config else None),
            boot=self._part("boot", lambda: read_boot(deadline, files)),
            logins=self._part("logins", lambda: read_logins(deadline, files, systemd, unit)),
            managed=managed,
            optional_roles=optional,
            has_gpus=bool(files.matching("/dev/nvidia[0-9]*")) or files.exists("/dev/kfd"),
            accounts={**{account.uid: account for account in senders.values() if account}, **node.accounts},
        )
        return replace(node, unknowns=node.unknowns + tuple(self._unknowns))
