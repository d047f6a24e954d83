"""The role pid_namespaces."""

from __future__ import annotations

from collections.abc import Mapping

from ...base import versions
from ...model import arguments, condor_files
from ...model.arguments import Arguments
from ...model.results import INFO
from ...ownership.facts import Facts
from ..endings import BREAKS, CHANGES, USELESS, ProbeResult
from ..wants import Note, Refusal, Settings, Wants
from .role import Decide, Role, Traces

_REMEDIES: dict[str, str] = {
    BREAKS: "Correct what the probe reports. A USER_JOB_WRAPPER must hand its environment on.",
    CHANGES: "To have them all the same, set outright: true, as the role does.",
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
    if not result.daemon_cleaned_up:
        return "the probe job's daemon was not seen to end with it"
    return None


def decide(facts: Facts, with_gpus: bool, explicitly_enabled: bool) -> Wants:
    config = facts.config
    name = condor_files.PID_NAMESPACES_FILE
    settings = config.each("USE_PID_NAMESPACES")
    is_ours = any(path.endswith(f"/{name}") for path in config.files)
    # The v2 ranges hold on v1 too, since the node may be rebooted into v2.
    broken = versions.PID_NAMESPACES_BROKEN_ON_V2
    if config.version in broken:
        reason = f"left off, because on cgroup v2 they stop every job in HTCondor {versions.show(config.version)}"
        yield Refusal(reason, f"{versions.upgrade(config.version)}.", INFO)
    elif not is_ours and all(setting.is_true for setting in settings):
        yield Note(f"the site has them on already: {settings[0]}")
        yield Settings(name, {})
    elif not is_ours and facts.node.has_gpus and not with_gpus:
        reason = "left off on a node with GPUs, whose tools look processes up by the node's pids"
        yield Refusal(reason, "Try a GPU job with them, then set roost_pid_namespaces_with_gpus: true.", INFO)
    else:
        content = guarded_content(config.version)
        yield Settings(
            name,
            {"USE_PID_NAMESPACES": "true"},
            render=lambda _: content,
            lacking=_lacking,
            remedies=_REMEDIES,
            accepts_changes=explicitly_enabled,
            severity_of_changes=INFO,
        )


def parse(given: Arguments) -> Decide:
    return lambda node: decide(node.facts, given["with_gpus"], given["outright"])


ROLE = Role(
    name="pid_namespaces",
    options={"with_gpus": arguments.flag(False), "outright": arguments.flag(True), **arguments.RENDER_ONLY},
    parse=parse,
    traces=Traces(settings_file=condor_files.PID_NAMESPACES_FILE),
)
