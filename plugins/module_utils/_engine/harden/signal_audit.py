"""The role signal_audit: has auditd record who sends SIGKILL. It never loads or deletes another rule."""

from __future__ import annotations

import os
import platform
import signal
import time
from collections.abc import Sequence

from .. import pending
from ..condor_files import HEADER
from ..deadline import is_installed
from ..edits import Edit, OwnFile
from ..errors import UnreadableError
from ..observe.auditd import KEY, audit_log_path, read_signal_audit
from .session import Session

ROLE = "signal_audit"
RULES_FILE = "/etc/audit/rules.d/70-roost-sigkill.rules"
# By the argument that holds the signal. 424 is pidfd_send_signal everywhere, whose name older tools lack.
_CALLS = {"a1": "kill,tkill,rt_sigqueueinfo,424", "a2": "tgkill,rt_tgsigqueueinfo"}
_PROOF_SECONDS = 15


def rules() -> list[str]:
    return [
        f"always,exit -F arch={arch} -S {calls} -F {argument}=9 -F success=1 -k {KEY}"
        for arch in (("b64", "b32") if platform.machine() == "x86_64" else ("b64",))
        for argument, calls in _CALLS.items()
    ]


def _is_recorded() -> bool:
    """Kill a child, and wait for its record. The log may be rotated meanwhile."""
    path = audit_log_path()
    before = os.stat(path)
    child = os.fork()
    if child == 0:
        time.sleep(_PROOF_SECONDS)
        os._exit(0)
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    until = time.monotonic() + _PROOF_SECONDS
    while time.monotonic() < until:
        with open(path, "rb") as log:
            log.seek(before.st_size if os.fstat(log.fileno()).st_ino == before.st_ino else 0)
            if any(b"type=OBJ_PID" in line and f" opid={child} ".encode() in line for line in log):
                return True
        time.sleep(0.1)
    return False


def _delete_ours(session: Session) -> None:
    for rule in rules():
        session.deadline.command("auditctl", "-d", *rule.split())


def _load(session: Session) -> bool:
    session.unproven = session.check_mode
    if not session.check_mode:
        try:
            _delete_ours(session)
            for rule in rules():
                session.deadline.output("auditctl", "-a", *rule.split())
            if not session.deadline.call("the audit log", _is_recorded, share=0.5):
                raise UnreadableError(f"a trial SIGKILL left no record in {audit_log_path()}")
        except UnreadableError as error:
            _delete_ours(session)
            remedy = "Look for a 'never' or 'exclude' rule in auditctl -l, and for write_logs in auditd.conf."
            session.refuse(f"the rules do not work here: {error}", remedy)
            return False
    session.actions.append("load the audit rules for SIGKILL")
    return True


def harden(session: Session) -> None:
    if session.scene.boot.in_container:
        session.refuse("a container has no audit system of its own", "Apply the role to the host.")
        return
    state = read_signal_audit(session.deadline) if is_installed("auditctl") else None
    if state is None or not state.recording:
        session.refuse("auditd is not running", "Install the package auditd (on EL, audit), and start it.")
        return
    is_loaded = state.loaded_rules == len(rules())
    if not is_loaded and state.immutable:
        session.unproven = True
        session.pending.append(pending.AUDIT_RULES)
    elif not is_loaded and not _load(session):
        return
    session.converge([OwnFile(RULES_FILE, HEADER + "".join(f"-a {rule}\n" for rule in rules()), 0o640)])


def restore(session: Session, edits: Sequence[Edit]) -> None:
    boot = session.scene.node.boot
    if not edits and is_installed("auditctl") and not (boot and boot.in_container):
        try:
            state = read_signal_audit(session.deadline)
        except UnreadableError:  # A kernel without auditing has no rules either.
            state = None
        if state and state.loaded_rules and state.immutable:
            session.pending.append(pending.AUDIT_RULES)
        elif state and state.loaded_rules:
            if not session.check_mode:
                _delete_ours(session)
            session.actions.append("delete the audit rules for SIGKILL")
    session.converge(edits)
