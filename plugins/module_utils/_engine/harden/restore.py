"""Takes roles back to earlier edits. With none, that is their revert."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..edits import Edit
from . import cgroup_v2, condor_settings, job_escapes, systemd_delegation
from .session import Session

ROLES = ("systemd_delegation", "cgroup_v2", "condor_settings", "pid_namespaces", "job_escapes")
"""In the order in which they are applied."""


def _restore(session: Session, edits: Sequence[Edit], defer_reload: bool) -> None:
    if session.role == systemd_delegation.ROLE:
        systemd_delegation.restore(session, edits, defer_reload)
    elif session.role == cgroup_v2.ROLE:
        cgroup_v2.restore(session, edits)
    elif session.role == job_escapes.ROLE:
        job_escapes.restore(session, edits)
    else:
        session.converge(edits)
    if session.role == condor_settings.ROLE:
        condor_settings.after_revert(session)
    if not session.check_mode and session.role in session.ledger.refusals:
        del session.ledger.refusals[session.role]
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
