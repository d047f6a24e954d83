"""Rules about the ways in which a job can start a process outside itself."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..accounts import account_of
from ..model import Gate
from ..text import listed
from .base import INFO, WARNING, Hit, Scene, rule

_CLOSE = "List the accounts in roost_job_accounts, set roost_job_escapes_enabled: true and run roost.htcondor.harden."


def admits(gate: Gate, name: str) -> bool:
    if gate.allow is not None:
        return name in gate.allow
    return gate.open_without_files if gate.deny is None else name not in gate.deny


def _job_accounts(scene: Scene) -> list[str]:
    return sorted(account_of(scene.node, uid).name for uid in scene.ownership.job_uids)


def _open_to(scene: Scene, way: str, admitted: Sequence[str]) -> Iterator[Hit]:
    if admitted:
        job_only = any(a.name in admitted and a in scene.policy.job_only_accounts for a in scene.node.accounts.values())
        yield Hit(f"{way} is open to {listed(admitted)}", severity=WARNING if job_only else None)


def _gate(scene: Scene, service: str) -> Iterator[Hit]:
    for gate in scene.logins.gates:
        if gate.service == service:
            yield from _open_to(scene, service, [name for name in _job_accounts(scene) if admits(gate, name)])


@rule(
    "cron-open", INFO, cause="A job can install a crontab, whose processes run outside the job for ever.", remedy=_CLOSE
)
def cron_open(scene: Scene) -> Iterator[Hit]:
    return _gate(scene, "cron")


@rule("at-open", INFO, cause="A job can hand a command to atd, which runs it outside the job.", remedy=_CLOSE)
def at_open(scene: Scene) -> Iterator[Hit]:
    return _gate(scene, "at")


@rule(
    "linger-open",
    INFO,
    cause="With lingering, an account has a systemd of its own that runs a job's commands outside the job.",
    remedy=_CLOSE,
)
def linger_open(scene: Scene) -> Iterator[Hit]:
    logins = scene.logins
    accounts = _job_accounts(scene)
    may_linger = [name for name in accounts if logins.self_linger and name not in logins.linger_denied]
    return _open_to(scene, "lingering", [name for name in accounts if name in logins.lingering or name in may_linger])


RULES = (cron_open, at_open, linger_open)
