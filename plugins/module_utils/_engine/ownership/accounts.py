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
    settings = config.views[0].settings if config else {}
    users = {name: one for name, one in settings.items() if _SLOT_USER.fullmatch(name) and one.value}
    return {name: setting.value for name, setting in users.items() if not SLOT_NAME.search(setting.raw)}


def account_of(node: Node, uid: int) -> Account:
    return node.accounts.get(uid) or Account(uid, str(uid))


def condor_uid(node: Node) -> int:
    configured = node.config.get("CONDOR_IDS").value.partition(".")[0] if node.config else ""
    named = (account.uid for account in node.accounts.values() if account.name == "condor")
    return int(configured) if configured.isdigit() else next(named, 0)


def daemon_uids(node: Node) -> set[int]:
    return {0, condor_uid(node)}


def job_uids(node: Node, trees: Iterable[Tree], starters: Iterable[Starter], policy: Policy) -> frozenset[int]:
    """Older releases leave job cgroups to root, and any cgroup goes with its job, so its owner is only one source."""
    uids = {cgroup.owner for tree in trees for cgroup in tree.cgroups}
    in_slots = {starter.pid for starter in starters if starter.slot}
    uids.update(process.uid for process in node.census.processes.values() if process.ppid in in_slots)
    named = {*slot_users(node.config).values(), *node.past_job_accounts}
    for uid in {process.uid for process in node.census.processes.values()} | node.accounts.keys():
        account = account_of(node, uid)
        if account.name in named or policy.job_accounts.match(account) or policy.job_only_accounts.match(account):
            uids.add(uid)
    return frozenset(uids - daemon_uids(node))
