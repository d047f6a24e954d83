"""Reads a whole node. A part that cannot be read is recorded as unknown, and the rest is still read."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from ..base import names
from ..base.errors import UnreadableError
from ..base.text import listed
from ..model.node import Boot, Census, Config, Logins, Node, OptionalRoles, Program, Unit, Unknown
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


def _part(unknowns: list[Unknown], name: str, read: Callable[[], Part]) -> Part | None:
    try:
        return read()
    except UnreadableError as error:
        unknowns.append(Unknown(name, str(error)))
        return None


class _Around(NamedTuple):
    """The parts of a Node that are read while HTCondor is being asked."""

    unit: Unit | None = None
    boot: Boot | None = None
    logins: Logins | None = None
    optional_roles: OptionalRoles | None = None
    unknowns: Sequence[Unknown] = ()


def _read_around(system: System, census: Census, leader: Program | None, roles: Sequence[str] | None) -> _Around:
    """With the roles that are installed, all of it. Without, only the service."""
    unknowns: list[Unknown] = []
    unit = _part(unknowns, "systemd", lambda: read_unit(system, census, leader))
    if roles is None:
        return _Around(unit, unknowns=unknowns)
    return _Around(
        _part(unknowns, "systemd", lambda: unit and with_unit_files(system, unit)),
        _part(unknowns, "boot", lambda: read_boot(system.deadline, system.files)),
        _part(unknowns, "logins", lambda: read_logins(system, census, unit)),
        _part(unknowns, "guards", lambda: read_optional_roles(system, roles)),
        unknowns,
    )


class Observer:
    def __init__(self, system: System, policy: Policy, asks_startd: bool = True) -> None:
        self.system, self.policy, self.asks_startd = system, policy, asks_startd
        self.taker = CensusTaker(system.deadline, system.proc, system.cgroups)
        self.condor: Condor | None = None

    def _config(self, folder: str | None, leader: Program | None, also: Sequence[str]) -> Config:
        if folder is None:
            raise UnreadableError("condor_config_val was not found")
        environment = leader.environment if leader else configuring(read_environment(self.system))
        self.condor = self.system.condor(folder, environment)
        return self.condor.read_config(also)

    def _read(self, whole: bool) -> Node:
        system, census = self.system, self.taker.take()
        unknowns: list[Unknown] = []
        managed = _part(unknowns, "ledger", lambda: read_managed(system)) if whole else None
        roles = managed.roles if managed else () if whole else None
        trees = find_trees(census, names.DEFAULT_UNIT)
        daemons = outside_trees(census.programs, trees)
        leader = leading_daemon(census, daemons)
        try:
            folder = system.deadline.call("the folder of HTCondor's tools", lambda: find_tools(system.files, daemons))
            if folder is None and not daemons and not trees:
                return Node(census, has_condor=False, managed=managed)
            wait = system.deadline.alongside("systemd", partial(_read_around, system, census, leader, roles))
        except UnreadableError as error:
            return Node(census, managed=managed, unknowns=(Unknown("config", str(error)),))
        ours = [name for settings in managed.settings.values() for name in settings] if managed else []
        config = _part(unknowns, "config", lambda: self._config(folder, leader, ours))
        if whole and config and self.condor:
            config = _part(unknowns, "config", partial(self.condor.with_files, config))
        node = self.with_busy_slots(self.with_accounts(Node(census, config=config, managed=managed)))
        absent = _part(unknowns, "accounts", lambda: self._absent_exemptions(node))
        around = _part(unknowns, "systemd", wait) or _Around()
        around = around._replace(unknowns=(*around.unknowns, *unknowns, *node.unknowns))
        return node._replace(**around._asdict(), absent_exemptions=absent or {})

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
        if not (self.asks_startd and self.condor and node.config) or node.startd_silent:
            return node
        try:
            return node._replace(busy_slots=self.condor.read_busy_slots(node.config))
        except UnreadableError as error:
            return node._replace(busy_slots=(), startd_silent=isinstance(error, BlockedError))

    def with_new_census(self, node: Node) -> Node:
        node = node._replace(census=self.taker.take())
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
        return node._replace(accounts=accounts, unknowns=node.unknowns + unknowns)
