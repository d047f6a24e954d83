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
    return [
        f"always,exit -F arch={arch} -S {calls} -F {argument}=9 -F success=1 -k {_KEY}"
        for arch in (("b64", "b32") if os.uname().machine == "x86_64" else ("b64",))
        for argument, calls in _CALLS.items()
    ]


class Auditd:
    def __init__(self, deadline: Deadline, files: Files) -> None:
        self._deadline, self._files = deadline, files

    def log_path(self) -> str:
        match = re.search(r"(?m)^\s*log_file\s*=\s*(/\S+)", self._files.read("/etc/audit/auditd.conf") or "")
        return match[1] if match else "/var/log/audit/audit.log"

    def state(self) -> SignalAudit:
        if not self._files.program("auditctl"):
            return SignalAudit()
        status = dict(line.partition(" ")[::2] for line in self._deadline.output("auditctl", "-s").splitlines())
        rules = self._deadline.output("auditctl", "-l").splitlines()
        return SignalAudit(
            loaded_rules=sum(rule.endswith(f"key={_KEY}") for rule in rules),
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
