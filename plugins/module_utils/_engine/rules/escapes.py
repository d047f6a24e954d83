"""Rules about the ways in which a job can start a process outside itself."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..base.text import listed
from ..model.node import AccessFiles
from ..model.remedies import by_playbook
from ..model.results import INFO, WARNING
from ..ownership.accounts import account_of
from ..ownership.facts import Facts
from .base import Hit, rule

_CLOSE = by_playbook(
    "harden",
    "List the accounts in roost_job_accounts, set {setting} and run {playbook}.",
    roost_job_escapes_enabled=True,
)


def admits(access: AccessFiles, name: str) -> bool:
    if access.allow is not None:
        return name in access.allow
    if access.deny is not None:
        return name not in access.deny
    return access.open_without_files


def _job_accounts(facts: Facts) -> list[str]:
    return sorted(account_of(facts.node, uid).name for uid in facts.ownership.job_uids)


def _open_to(facts: Facts, way: str, admitted: Sequence[str]) -> Iterator[Hit]:
    if not admitted:
        return
    severity = INFO
    for account in facts.node.accounts.values():
        if account.name in admitted and facts.policy.job_only_accounts.match(account):
            severity = WARNING
    yield Hit(f"{way} is open to {listed(admitted)}", severity=severity)


def _open_by_files(facts: Facts, service: str) -> Iterator[Hit]:
    for access in facts.logins.access_files:
        if access.service == service:
            admitted = [name for name in _job_accounts(facts) if admits(access, name)]
            yield from _open_to(facts, service, admitted)


@rule("cron-open", INFO, cause="A job can install a crontab, whose processes run outside it for ever.", remedy=_CLOSE)
def cron_open(facts: Facts) -> Iterator[Hit]:
    return _open_by_files(facts, "cron")


@rule("at-open", INFO, cause="A job can hand a command to atd, which runs it outside the job.", remedy=_CLOSE)
def at_open(facts: Facts) -> Iterator[Hit]:
    return _open_by_files(facts, "at")


@rule(
    "linger-open",
    INFO,
    cause="With lingering, an account has a systemd of its own that runs a job's commands outside the job.",
    remedy=_CLOSE,
)
def linger_open(facts: Facts) -> Iterator[Hit]:
    logins = facts.logins
    admitted = []
    for name in _job_accounts(facts):
        may_turn_it_on = logins.self_linger and name not in logins.linger_denied
        if name in logins.lingering or may_turn_it_on:
            admitted.append(name)
    return _open_to(facts, "lingering", admitted)
