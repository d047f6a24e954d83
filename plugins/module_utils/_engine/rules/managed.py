"""Rules about what the collection itself has set, or has declined to."""

from __future__ import annotations

from collections.abc import Iterator

from ..base import versions
from ..base.stored import VERSION
from ..model import condor_files
from ..model.holds import BY_HAND
from ..model.remedies import by_hand, by_playbook
from ..model.results import CRITICAL, WARNING, source_evidence
from ..ownership.facts import Facts
from .base import HARDEN, Hit, harden_with, rule

_ON_BY_DEFAULT = ("systemd_delegation", "cgroup_v2", "condor_settings")
ROLL_OUT_AGAIN = by_playbook("rollout", "Run {playbook} again, with the variables that it had.")
CLOSE_AGAIN = by_playbook("close", "Run {playbook} again, with its roost_close_reason.")


def overridden(facts: Facts, file_name: str, settings: dict[str, str]) -> Iterator[Hit]:
    broken = facts.config.version in versions.PID_NAMESPACES_BROKEN_ON_V2
    if file_name == condor_files.PID_NAMESPACES_FILE and broken:  # Its own version guard has switched it off.
        return
    for ours, winner in condor_files.overriding(facts.config, file_name, settings):
        if winner.is_default:
            yield Hit(f"{ours} has no effect: HTCondor does not load {file_name}", winner.name.upper())
        else:
            yield Hit(f"{ours} is overridden by {winner}", winner.name.upper(), evidence=source_evidence(winner))


@rule(
    "setting-overridden",
    WARNING,
    cause="The site sets the same thing in a later file, with a prefix such as STARTER., or in the environment.",
    remedy=by_hand("Remove the site's line, or stop asking the role for that setting."),
)
def setting_overridden(facts: Facts) -> Iterator[Hit]:
    for file_name, settings in facts.managed.settings.items():
        yield from overridden(facts, file_name, dict(settings))


@rule(
    "managed-file-changed",
    WARNING,
    cause="Something else has removed or changed what a role wrote. Often Puppet purges the folder.",
    remedy=HARDEN.then(by_hand("If Puppet owns config.d, set roost_render_only: true.")),
)
def managed_file_changed(facts: Facts) -> Iterator[Hit]:
    for role, path, missing in facts.managed.drifted:
        remedy = None
        if role == "rollout":
            remedy = ROLL_OUT_AGAIN
        elif role == BY_HAND:
            remedy = CLOSE_AGAIN
        elif role not in _ON_BY_DEFAULT:
            remedy = harden_with(role)
        what = "removed" if missing else "changed"
        yield Hit(f"{path}, written by the role {role}, has been {what}", path, remedy=remedy)


@rule(
    "rollout-halted",
    CRITICAL,
    cause="The node failed a rollout's verification, its real jobs or the site's tasks, and got its earlier settings "
    "back. No rollout goes on meanwhile.",
    remedy=by_playbook("rollout", "Remove the cause, then run {playbook} with {argument}.", roost_rollout_clear=True),
)
def rollout_halted(facts: Facts) -> Iterator[Hit]:
    if facts.managed.halted:
        yield Hit(f"the rollout stopped here: {facts.managed.halted}")


@rule(
    "command-outdated",
    WARNING,
    cause="The node's roost is from an earlier release of the collection, so it judges and repairs by old rules.",
    remedy=harden_with("watch"),
)
def command_outdated(facts: Facts) -> Iterator[Hit]:
    installed = facts.managed.command_version
    if installed and versions.parse(installed) < versions.parse(VERSION):
        yield Hit(f"the node has roost {installed}, and the collection is {VERSION}")
