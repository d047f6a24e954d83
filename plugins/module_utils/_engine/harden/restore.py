"""Takes roles back to earlier edits. With none, that is their revert."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from ..edits import Edit
from . import cgroup_v2, condor_settings, job_escapes, signal_audit, signal_fence, systemd_delegation, watch
from .session import Session

ROLES = (
    "systemd_delegation",
    "cgroup_v2",
    "condor_settings",
    "pid_namespaces",
    "job_escapes",
    "signal_fence",
    "signal_audit",
    "watch",
)
"""In the order in which they are applied."""


def _restore(session: Session, edits: Sequence[Edit], defer_reload: bool) -> None:
    own_ways: dict[str, Callable[[Session, Sequence[Edit]], object]] = {
        systemd_delegation.ROLE: partial(systemd_delegation.restore, defer_reload=defer_reload),
        cgroup_v2.ROLE: cgroup_v2.restore,
        job_escapes.ROLE: job_escapes.restore,
        signal_fence.ROLE: signal_fence.restore,
        signal_audit.ROLE: signal_audit.restore,
        watch.ROLE: partial(watch.restore, defer_reload=defer_reload),
    }
    own_ways.get(session.role, Session.converge)(session, edits)
    if session.role == condor_settings.ROLE:
        condor_settings.after_revert(session)
    remembered = [probes for probes in (session.ledger.refusals, session.ledger.proofs) if session.role in probes]
    if remembered and not session.check_mode:
        for probes in remembered:
            del probes[session.role]
        session.ledger.save()


def restore_roles(session: Session, by_role: Mapping[str, Sequence[Edit]], defer_reload: bool) -> None:
    own_role = session.role
    try:
        for role in reversed(ROLES):
            if role in by_role:
                session.role = role
                _restore(session, by_role[role], defer_reload)
    finally:
        session.role = own_role
