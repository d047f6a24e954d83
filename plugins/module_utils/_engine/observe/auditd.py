"""The kernel's audit rules, and where auditd writes."""

from __future__ import annotations

import re

from ..deadline import Deadline
from ..model import SignalAudit
from .files import read_text

KEY = "roost-sigkill"


def audit_log_path() -> str:
    match = re.search(r"^\s*log_file\s*=\s*(/\S+)", read_text("/etc/audit/auditd.conf") or "", re.MULTILINE)
    return match[1] if match else "/var/log/audit/audit.log"


def read_signal_audit(deadline: Deadline) -> SignalAudit:
    status = dict(line.partition(" ")[::2] for line in deadline.output("auditctl", "-s").splitlines())
    rules = deadline.output("auditctl", "-l").splitlines()
    return SignalAudit(
        loaded_rules=sum(rule.endswith(f"key={KEY}") for rule in rules),
        recording=status.get("enabled") != "0" and status.get("pid") != "0",
        immutable=status.get("enabled") == "2",
        tasks_exempt=any(rule.strip() == "-a never,task" for rule in rules),
    )
