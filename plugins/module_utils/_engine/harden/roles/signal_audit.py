"""The role signal_audit: has auditd record who sends SIGKILL."""

from __future__ import annotations

from collections.abc import Sequence

from ...model.arguments import Arguments
from ...model.condor_files import HEADER
from ...model.edits import Edit, OwnFile
from ...ownership.facts import Facts
from ...system.auditd import Auditd, sigkill_rules
from ..wants import AuditEdits, Edits, Note, Refusal, Wants
from .role import Decide, Role, Traces

RULES_FILE = "/etc/audit/rules.d/70-roost-sigkill.rules"


def decide(facts: Facts, auditd: Auditd) -> Wants:
    if facts.boot.in_container:
        yield Refusal("a container has no audit system of its own", "Apply the role to the host.")
    elif not auditd.state().recording:
        yield Refusal("auditd is not running", "Install the package auditd (on EL, audit), and start it.")
    else:
        rules = "".join(f"-a {rule}\n" for rule in sigkill_rules())
        yield AuditEdits([OwnFile(RULES_FILE, HEADER + rules, 0o640)])
        if "audit=1" not in facts.boot.arguments:
            yield Note("a sender that was started before auditing began leaves no record: boot with audit=1 to see all")


def undo(facts: Facts, recorded: Sequence[Edit], earlier: Sequence[Edit]) -> Wants:
    in_container = facts.node.boot and facts.boot.in_container
    if earlier or in_container:
        yield Edits(earlier)
    else:
        yield AuditEdits([])


def parse(given: Arguments) -> Decide:
    return lambda node: decide(node.facts, node.auditd)


ROLE = Role(name="signal_audit", options={}, parse=parse, undo=undo, traces=Traces(own_files=[RULES_FILE]))
