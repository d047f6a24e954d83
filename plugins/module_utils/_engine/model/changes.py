"""What a role or a rollout can change on a node, and the words for each."""

from __future__ import annotations

from typing import Literal, NamedTuple

ChangeKind = Literal[
    "create-file",
    "edit-file",
    "remove-file",
    "probe-again",
    "reconfigure-startd",
    "reload-systemd",
    "reload-logind",
    "start-unit",
    "stop-unit",
    "update-grub",
    "load-audit-rules",
    "delete-audit-rules",
    "enforce-fence",
    "observe-with-fence",
    "unload-fence",
    "unload-earlier-fence",
    "close",
    "reopen",
    "lift-hold",
    "restart-condor",
    "reboot",
    "site-tasks",
    "jobs-started",
    "verified",
    "clear-halt",
]
FILE_CHANGES: tuple[ChangeKind, ...] = ("create-file", "edit-file", "remove-file")

_WORDS: dict[ChangeKind, str] = {
    "create-file": "create {}",
    "edit-file": "edit {}",
    "remove-file": "remove {}",
    "probe-again": "probe {} again",
    "reconfigure-startd": "reconfigure the startd",
    "reload-systemd": "systemctl daemon-reload",
    "reload-logind": "reload systemd-logind",
    "start-unit": "start {}",
    "stop-unit": "stop {}",
    "update-grub": "update-grub",
    "load-audit-rules": "load the audit rules for SIGKILL",
    "delete-audit-rules": "delete the audit rules for SIGKILL",
    "enforce-fence": "enforce the signal fence",
    "observe-with-fence": "observe with the signal fence",
    "unload-fence": "unload the signal fence",
    "unload-earlier-fence": "unload the earlier signal fence",
    "close": "close to new jobs",
    "reopen": "reopen",
    "lift-hold": "lift the hold ({})",
    "restart-condor": "restart HTCondor",
    "reboot": "reboot",
    "site-tasks": "the site's tasks {}",
    "jobs-started": "{} started well",
    "verified": "verified",
    "clear-halt": "clear the halt",
}


class Change(NamedTuple):
    kind: ChangeKind
    subject: str = ""
    """The file, the unit, the hold, the name of the site's tasks, or the number of jobs."""

    @property
    def text(self) -> str:
        return _WORDS[self.kind].format(self.subject)
