"""Which accounts run jobs."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..model.node import Account, Config, Node
from ..model.policy import Policy
from .starters import Starter
from .trees import Tree

SLOT_NAME = re.compile(r"\$\(STARTER_SLOT_NAME\)", re.IGNORECASE)
"""Only a starter can expand it."""
_SLOT_USER = re.compile(r"(STARTER\.)?(SLOT[0-9_]+|NOBODY_SLOT)_USER")


def slot_users(config: Config | None) -> dict[str, str]:
    """The configured accounts, by the name of the setting."""
    if config is None:
        return {}
    users = {}
    for name, setting in config.views[0].settings.items():
        if _SLOT_USER.fullmatch(name) and setting.value and not SLOT_NAME.search(setting.raw):
            users[name] = setting.value
    return users


def account_of(node: Node, uid: int) -> Account:
    return node.accounts.get(uid) or Account(uid, str(uid))


def condor_uid(node: Node) -> int:
    """0 if the node has no such account."""
    if node.config:
        configured = node.config.get("CONDOR_IDS").value.partition(".")[0]
        if configured.isdigit():
            return int(configured)
    for account in node.accounts.values():
        if account.name == "condor":
            return account.uid
    return 0


def daemon_uids(node: Node) -> set[int]:
    return {0, condor_uid(node)}


def _owners_of(trees: Iterable[Tree]) -> set[int]:
    uids = set()
    for tree in trees:
        for cgroup in tree.cgroups:
            uids.add(cgroup.owner)
    return uids


def _of_running_jobs(node: Node, starters: Iterable[Starter]) -> set[int]:
    in_slots = {starter.pid for starter in starters if starter.slot}
    return {process.uid for process in node.census.processes.values() if process.ppid in in_slots}


def _declared_or_recorded(node: Node, policy: Policy) -> set[int]:
    known_names = {*slot_users(node.config).values(), *node.past_job_accounts}
    running = {process.uid for process in node.census.processes.values()}
    uids = set()
    for uid in running | node.accounts.keys():
        account = account_of(node, uid)
        if account.name in known_names or policy.job_accounts.match(account) or policy.job_only_accounts.match(account):
            uids.add(uid)
    return uids


def job_uids(node: Node, trees: Iterable[Tree], starters: Iterable[Starter], policy: Policy) -> frozenset[int]:
    """The owners of trees are not enough: older releases leave those to root, and a tree goes when its job ends."""
    uids = _owners_of(trees) | _of_running_jobs(node, starters) | _declared_or_recorded(node, policy)
    return frozenset(uids - daemon_uids(node))
