"""The role job_escapes: closes cron, at and lingering to the declared job accounts, and turns RemoveIPC off."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence

from .. import unit_settings
from ..condor_files import HEADER
from ..edits import AddLine, DisableLine, Edit, OwnFile
from ..errors import RoostError
from ..model import Account, Gate
from ..observe.logins import LINGER_RULE
from ..observe.users import matching
from ..policy import Accounts, Policy
from ..rules.base import Hit
from ..rules.escapes import admits
from ..rules.managed import setting_overridden
from ..text import listed
from .gates.reload import reload_logind
from .session import Session

ROLE = "job_escapes"
LOGIND_DROP_IN = "/etc/systemd/logind.conf.d/zz-roost.conf"
_LINGER = "/var/lib/systemd/linger"
_CRONTABS = ("/var/spool/cron/crontabs", "/var/spool/cron")
_POLKIT_RULE = """//{header}polkit.addRule(function (action, subject) {{
    var jobAccounts = {names};
    if (action.id == "org.freedesktop.login1.set-self-linger" && jobAccounts.indexOf(subject.user) >= 0) {{
        return polkit.Result.NO;
    }}
}});
"""


def declared(policy: Policy) -> Accounts:
    accounts = Accounts(policy.job_accounts.entries + policy.job_only_accounts.entries)
    if not accounts:
        raise RoostError("job_escapes needs the accounts to close the ways to: set roost_job_accounts")
    return accounts


def gate_edits(gate: Gate, names: Sequence[str]) -> list[Edit]:
    """Where neither file exists and the way is closed, a new deny file would open it to everybody else."""
    admitted = [name for name in names if admits(gate, name)]
    if gate.allow is not None:
        return [DisableLine(f"/etc/{gate.service}.allow", name) for name in admitted]
    return [AddLine(f"/etc/{gate.service}.deny", name) for name in admitted]


def _lingering(session: Session, accounts: Sequence[Account]) -> Iterator[Edit]:
    """logind stops an account's own systemd once it does not linger, and a live job may be using that."""
    scene = session.scene
    busy = {process.uid for job in scene.jobs for process in job.processes}
    for account in accounts:
        if account.name in scene.logins.lingering:
            if account.uid in busy or scene.ownership.unknowns:
                session.notes.append(
                    f"{account.name} goes on lingering while it has a running job: run harden again later"
                )
            else:
                yield OwnFile(f"{_LINGER}/{account.name}", None)


def _is_about(edit: Edit, names: Sequence[str]) -> bool:
    if isinstance(edit, (AddLine, DisableLine)):
        return edit.line in names
    return edit.path == LOGIND_DROP_IN or (
        os.path.dirname(edit.path) == _LINGER and os.path.basename(edit.path) in names
    )


def _tell_logind(session: Session) -> None:
    if session.scene.node.logins and session.scene.logins.remove_ipc is not None:
        reload_logind(session)


def harden(session: Session, wished: Accounts) -> None:
    scene = session.scene
    logins = scene.logins
    seen = list(scene.node.accounts)
    found = session.deadline.call("the job accounts", lambda: set(matching(wished, seen)), share=0.5)
    accounts = sorted(account for account in found if account.uid != 0 and account.name != "condor")
    unmatched = [entry for entry in wished.entries if not any(account in Accounts((entry,)) for account in accounts)]
    if unmatched:
        session.refuse(
            f"no account of this node matches {listed(unmatched)}", "Correct roost_job_accounts, or list the names."
        )
    names = [account.name for account in accounts]
    # An account that could not be looked up today stays locked out for as long as it is declared.
    still_declared = names + [
        edit.line
        for edit in session.workspace.recorded(ROLE)
        if isinstance(edit, (AddLine, DisableLine)) and Account(-1, edit.line) in wished
    ]
    wanted = [edit for edit in session.workspace.recorded(ROLE) if _is_about(edit, still_declared)]
    wanted += [edit for gate in logins.gates for edit in gate_edits(gate, names)]
    wanted += _lingering(session, accounts)
    if logins.self_linger and names:
        wanted.append(OwnFile(LINGER_RULE, _POLKIT_RULE.format(header=HEADER[1:], names=json.dumps(names))))
    stored = logins.remove_ipc_stored
    if (stored.value.lower() in unit_settings.TRUE) if stored else logins.remove_ipc is not False:
        wanted.append(OwnFile(LOGIND_DROP_IN, f"{HEADER}[Login]\nRemoveIPC=no\n"))
    session.converge(wanted)

    winning_file = os.path.basename(stored.source.rpartition(", line ")[0]) if stored else ""
    if stored and stored.value.lower() in unit_settings.TRUE and winning_file > os.path.basename(LOGIND_DROP_IN):
        summary = f"RemoveIPC=no is overridden by RemoveIPC={stored.value} ({stored.source})"
        session.find(setting_overridden, [Hit(summary, "RemoveIPC", evidence=stored._asdict())])
    elif logins.remove_ipc:
        _tell_logind(session)
    with_crontab = [name for name in names for folder in _CRONTABS if os.path.isfile(f"{folder}/{name}")]
    if with_crontab:
        session.notes.append(
            f"cron still runs the crontabs that {listed(with_crontab)} already had: see crontab -l -u NAME"
        )


def restore(session: Session, edits: Sequence[Edit]) -> None:
    session.converge(edits)
    if any(change.path == LOGIND_DROP_IN for change in session.changes):
        _tell_logind(session)
