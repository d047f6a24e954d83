"""The role pid_namespaces."""

from __future__ import annotations

from collections.abc import Mapping

from .. import condor_files, versions
from ..rules.base import INFO
from .gates.install import BREAKS, CHANGES, USELESS, Candidate, install
from .gates.reload import has_gpus
from .probe import ProbeResult
from .session import Session

ROLE = "pid_namespaces"
_REMEDIES = {
    BREAKS: "Correct what the probe reports. A USER_JOB_WRAPPER must hand its environment on.",
    CHANGES: "To have them all the same, set roost_pid_namespaces_enabled: true.",
    USELESS: "Correct what the probe reports. No release is known to fix it.",
}


def guarded_content(version: versions.Version) -> str:
    """The setting, for the unbroken stretch of releases around the one on which it was proven."""
    broken = versions.PID_NAMESPACES_BROKEN_ON_V2.ranges
    since = max((end for _, end in broken if end and end <= version), default=version)
    until = min((first for first, _ in broken if first > version), default=None)
    setting = "USE_PID_NAMESPACES = true\n"
    if until:
        setting = f"if version < {versions.show(until)}\n{setting}endif\n"
    return f"{condor_files.HEADER}if version >= {versions.show(since)}\n{setting}endif\n"


def _lacking(_: Mapping[str, str], result: ProbeResult) -> str | None:
    if not result.pid_namespace:
        return "the probe job got no PID namespace"
    return None if result.daemon_cleaned_up else "the probe job's daemon outlived it"


def harden(session: Session, with_gpus: bool, outright: bool, render_only: bool) -> None:
    config = session.scene.config
    settings = config.each("USE_PID_NAMESPACES")
    is_ours = any(path.endswith(f"/{condor_files.PID_NAMESPACES_FILE}") for path in config.files)
    # The v2 ranges hold on v1 too, since the node may be rebooted into v2.
    broken = versions.PID_NAMESPACES_BROKEN_ON_V2
    if config.version in broken:
        fixed = versions.show(broken.next_outside(config.version))
        reason = f"left off, because on cgroup v2 they stop every job in HTCondor {versions.show(config.version)}"
        session.refuse(reason, f"Upgrade to at least {fixed}.", INFO)
    elif not is_ours and all(setting.is_true for setting in settings):
        session.notes.append(f"the site has them on already: {settings[0]}")
        if not render_only:
            session.converge([])
    elif not is_ours and has_gpus() and not with_gpus:
        reason = "left off on a node with GPUs, whose tools look processes up by the node's pids"
        session.refuse(reason, "Try a GPU job with them, then set roost_pid_namespaces_with_gpus: true.", INFO)
    else:
        wanted, content = {"USE_PID_NAMESPACES": "true"}, guarded_content(config.version)
        name = condor_files.PID_NAMESPACES_FILE
        install(session, Candidate(name, wanted, lambda _: content, _lacking, _REMEDIES, outright, INFO), render_only)
