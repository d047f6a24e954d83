"""Reads a whole node. A part that cannot be read is recorded as unknown, and the rest is still read."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from .. import names
from ..accounts import slot_users
from ..attribute import outside_trees
from ..deadline import BlockedError, Deadline
from ..errors import UnreadableError
from ..model import Config, Node, Program, Unit, Unknown
from ..policy import Policy
from ..trees import find_trees
from . import programs, systemd
from .boot import read_boot
from .census import CensusTaker
from .condor import Condor, find_tools
from .guards import read_guards
from .logins import read_logins
from .managed import read_managed
from .users import absent_entries, read_accounts

Part = TypeVar("Part")


class Observer:
    def __init__(self, deadline: Deadline, policy: Policy, asks_startd: bool = True) -> None:
        self.deadline = deadline
        self.asks_startd = asks_startd
        self.policy = policy
        self.taker = CensusTaker(deadline)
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
        if leader:
            environment = leader.environment
        else:
            environment = programs.configuring(systemd.read_environment(self.deadline, unit.name)) if unit else {}
        self.condor = Condor(self.deadline, folder, environment)
        return self.condor.read_config(also)

    def essentials(self, also: Sequence[str] = ()) -> Node:
        """What attribution needs. The further settings named in 'also' are read too."""
        self._unknowns = []
        census = self.taker.take()
        trees = find_trees(census, names.DEFAULT_UNIT)
        daemons = outside_trees(census.programs, trees)
        try:
            folder = self.deadline.call("the folder of HTCondor's tools", lambda: find_tools(daemons))
        except UnreadableError as error:
            return Node(census, unknowns=(Unknown("config", str(error)),))
        if folder is None and not daemons and not trees:
            return Node(census, has_condor=False)
        leader = systemd.leading_daemon(census, daemons)
        unit = self._part("systemd", lambda: systemd.read_unit(self.deadline, census, leader))
        config = self._part("config", lambda: self._config(folder, leader, unit, also))
        node = self.with_accounts(Node(census, config=config, unit=unit))
        absent = self._part("accounts", lambda: absent_entries(self.deadline, self.policy.exempt_accounts, node))
        return replace(node, absent_exemptions=absent or {}, unknowns=(*self._unknowns, *node.unknowns))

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
        wanted = ["condor", *slot_users(node.config).values(), *policy.declared_names]
        accounts, unknowns = read_accounts(self.deadline, uids, wanted, policy.names_groups)
        return replace(node, accounts=accounts, unknowns=node.unknowns + tuple(unknowns))

    def _with_files(self, node: Node) -> Node:
        unit, config, condor = node.unit, node.config, self.condor
        return replace(
            node,
            unit=self._part("systemd", lambda: unit and systemd.with_files(self.deadline, unit)),
            config=self._part("config", lambda: condor.with_files(config) if condor and config else None),
        )

    def everything(self) -> Node:
        self._unknowns = []
        managed = self._part("ledger", lambda: self.deadline.call("the ledger", read_managed))
        about_ledger = self._unknowns
        ours = [name for settings in managed.settings.values() for name in settings] if managed else []
        node = self.essentials(ours)
        if not node.has_condor:
            return replace(node, managed=managed)
        self._unknowns = about_ledger
        node = self._with_files(node)
        boot = self._part("boot", lambda: read_boot(self.deadline))
        logins = self._part("logins", lambda: read_logins(self.deadline, node.unit))
        guards = self._part("guards", lambda: read_guards(self.deadline, managed.roles if managed else ()))
        counted = {count.uid for count in guards.fence.counts} if guards and guards.fence else set()
        accounts = read_accounts(self.deadline, counted - node.accounts.keys(), (), with_groups=False)[0]
        node = replace(node, boot=boot, logins=logins, managed=managed, guards=guards)
        return replace(node, accounts={**accounts, **node.accounts}, unknowns=node.unknowns + tuple(self._unknowns))
