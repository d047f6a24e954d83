"""The client for the kernel's audit rules. It never loads or deletes a rule that is not ours."""

from __future__ import annotations

import os
import re

from ..model.node import SignalAudit
from .deadline import Deadline
from .files import Files

_KEY = "roost-sigkill"
# By the argument that holds the signal. 424 is pidfd_send_signal everywhere, whose name older tools lack.
_CALLS = {"a1": "kill,tkill,rt_sigqueueinfo,424", "a2": "tgkill,rt_tgsigqueueinfo"}


def sigkill_rules() -> list[str]:
    architectures = ["b64"]
    if os.uname().machine == "x86_64":
        architectures.append("b32")
    rules = []
    for arch in architectures:
        for argument, calls in _CALLS.items():
            rules.append(f"always,exit -F arch={arch} -S {calls} -F {argument}=9 -F success=1 -k {_KEY}")
    return rules


class Auditd:
    def __init__(self, deadline: Deadline, files: Files) -> None:
        self._deadline = deadline
        self._files = files

    def log_path(self) -> str:
        match = re.search(r"(?m)^\s*log_file\s*=\s*(/\S+)", self._files.read("/etc/audit/auditd.conf") or "")
        if match:
            return match[1]
        return "/var/log/audit/audit.log"

    def state(self) -> SignalAudit:
        if not self._files.program("auditctl"):
            return SignalAudit()
        status = {}
        for line in self._deadline.output("auditctl", "-s").splitlines():
            name, _, value = line.partition(" ")
            status[name] = value
        rules = self._deadline.output("auditctl", "-l").splitlines()
        ours = [rule for rule in rules if rule.endswith(f"key={_KEY}")]
        return SignalAudit(
            loaded_rules=len(ours),
            recording=status.get("enabled") != "0" and status.get("pid") != "0",
            immutable=status.get("enabled") == "2",
            tasks_exempt=any(rule.strip() == "-a never,task" for rule in rules),
        )

    def add_rules(self) -> None:
        for rule in sigkill_rules():
            self._deadline.output("auditctl", "-a", *rule.split())

    def delete_rules(self) -> None:
        for rule in sigkill_rules():
            self._deadline.command("auditctl", "-d", *rule.split())
