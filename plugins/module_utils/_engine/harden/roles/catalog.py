"""The one list of roles, in the order in which they are applied."""

from __future__ import annotations

from . import (
    cgroup_v2,
    condor_settings,
    job_escapes,
    pid_namespaces,
    signal_audit,
    signal_fence,
    signal_recorder,
    systemd_delegation,
    watch,
)

_IN_ORDER = (
    systemd_delegation.ROLE,
    cgroup_v2.ROLE,
    condor_settings.ROLE,
    pid_namespaces.ROLE,
    job_escapes.ROLE,
    signal_fence.ROLE,
    signal_recorder.ROLE,
    signal_audit.ROLE,
    watch.ROLE,
)
BY_NAME = {role.name: role for role in _IN_ORDER}
ROLES = tuple(BY_NAME)
