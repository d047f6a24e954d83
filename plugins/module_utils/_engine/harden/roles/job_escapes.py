"""The role job_escapes: closes cron, at and lingering to the declared job accounts, and turns RemoveIPC off."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from posixpath import basename, dirname

from ...base.errors import RoostError
from ...base.stored import ACCOUNTS_FILE
from ...base.text import listed
from ...model import arguments, condor_files, unit_settings
from ...model.arguments import Arguments
from ...model.condor_files import HEADER
from ...model.edits import AddLine, DisableLine, Edit, OwnFile
from ...model.node import AccessFiles, Account, Logins
from ...model.policy import Accounts
from ...model.results import source_evidence
from ...observe.logins import LINGER_FOLDER, LINGER_RULE
from ...ownership.facts import Facts
from ...rules.base import Hit
from ...rules.escapes import admits
from ...system.files import Files
from ...system.users import Users
from ..wants import Edits, Kept, LogindReload, Loss, Note, Refusal, Wants
from .role import Decide, Role, Traces

LISTS = ("job_accounts", "job_only_accounts")
Declared = Mapping[str, Accounts]
"""By the name of their list."""
LOGIND_DROP_IN = "/etc/systemd/logind.conf.d/zz-roost.conf"
_CRONTABS = ("/var/spool/cron/crontabs", "/var/spool/cron")
_POLKIT_RULE = """//{header}polkit.addRule(function (action, subject) {{
    var jobAccounts = {names};
    if (action.id == "org.freedesktop.login1.set-self-linger" && jobAccounts.indexOf(subject.user) >= 0) {{
        return polkit.Result.NO;
    }}
}});
"""


def _banned(edits: Iterable[Edit]) -> list[str]:
    return list(dict.fromkeys(edit.line for edit in edits if isinstance(edit, (AddLine, DisableLine))))


def _earlier_lists(given: Declared, recorded: Sequence[Edit], users: Users) -> Declared:
    for edit in recorded:
        if isinstance(edit, OwnFile) and edit.path == ACCOUNTS_FILE:
            lists = condor_files.assignments([edit.content or ""])
            return {name: Accounts(tuple(entries.split())) for name, entries in lists.items()}
    # Without that file, a ban that no given list explains came from a list that is not given.
    explained: set[str] = set()
    for accounts in given.values():
        explained.update(account.name for account in users.matching(accounts, []))
    others = Accounts(tuple(name for name in _banned(recorded) if name not in explained))
    if not given:
        return {"job_accounts": others}
    if not others:
        return {}
    return {name: others for name in LISTS if name not in given}


def _locking_out(access: AccessFiles, names: Sequence[str]) -> list[Edit]:
    """Where neither file exists and the way is closed, a new deny file would open it to everybody else."""
    admitted = [name for name in names if admits(access, name)]
    if access.allow is not None:
        return [DisableLine(f"/etc/{access.service}.allow", name) for name in admitted]
    return [AddLine(f"/etc/{access.service}.deny", name) for name in admitted]


def _still_wanted(edit: Edit, names: Sequence[str], declared: Accounts) -> bool:
    if isinstance(edit, (AddLine, DisableLine)):
        # An account that could not be looked up today stays locked out for as long as it is declared.
        return edit.line in names or declared.match(Account(-1, edit.line))
    return edit.path == LOGIND_DROP_IN or (dirname(edit.path) == LINGER_FOLDER and basename(edit.path) in names)


def _removes_ipc(logins: Logins) -> bool:
    """By its files or, where they say nothing, as it runs. Its default is to remove."""
    if logins.remove_ipc_stored:
        return logins.remove_ipc_stored.value.lower() in unit_settings.TRUE
    return logins.remove_ipc is not False


def _put_remove_ipc_in_force(logins: Logins) -> Wants:
    stored = logins.remove_ipc_stored
    if stored and _removes_ipc(logins) and basename(stored.path) > basename(LOGIND_DROP_IN):
        summary = f"RemoveIPC=no is overridden by RemoveIPC={stored.value} ({stored.source})"
        yield Hit(summary, "RemoveIPC", evidence=source_evidence(stored))
    elif logins.remove_ipc:
        yield LogindReload()


def _unmatched(declared: Accounts, accounts: Sequence[Account]) -> list[str]:
    unmatched = []
    for entry in declared.entries:
        if not any(Accounts((entry,)).match(account) for account in accounts):
            unmatched.append(entry)
    return unmatched


def _must_go_on_lingering(facts: Facts, account: Account) -> bool:
    """logind stops an account's own systemd once it does not linger, and a live job may be using that."""
    if facts.ownership.unknowns:
        return True
    for job in facts.jobs:
        for process in job.processes:
            if process.uid == account.uid:
                return True
    return False


def _crontabs_left(names: Sequence[str], files: Files) -> Wants:
    with_crontab = []
    for name in names:
        for folder in _CRONTABS:
            if files.is_file(f"{folder}/{name}"):
                with_crontab.append(name)
    if with_crontab:
        yield Note(f"cron still runs the crontabs that {listed(with_crontab)} already had: see crontab -l -u NAME")


def _close_ways(
    facts: Facts, declared: Accounts, accounts_file: OwnFile, recorded: Sequence[Edit], users: Users, files: Files
) -> Wants:
    logins = facts.logins
    found = users.matching(declared, list(facts.node.accounts))
    accounts = [account for account in found if account.uid != 0 and account.name != "condor"]
    unmatched = _unmatched(declared, accounts)
    if unmatched:
        remedy = "Correct roost_job_accounts, or list the names."
        yield Refusal(f"no account of this node matches {listed(unmatched)}", remedy)
    names = [account.name for account in accounts]
    wanted = [edit for edit in recorded if _still_wanted(edit, names, declared)]
    for name in _banned(edit for edit in recorded if edit not in wanted):
        yield Loss(f"the ban of {name} from cron and at")
    for access in logins.access_files:
        wanted += _locking_out(access, names)
    for account in accounts:
        if account.name not in logins.lingering:
            continue
        if _must_go_on_lingering(facts, account):
            yield Note(f"{account.name} goes on lingering while it has a running job: run harden again later")
        else:
            wanted.append(OwnFile(f"{LINGER_FOLDER}/{account.name}", None))
    if logins.self_linger and names:
        wanted.append(OwnFile(LINGER_RULE, _POLKIT_RULE.format(header=HEADER[1:], names=json.dumps(names))))
    if _removes_ipc(logins):
        wanted.append(OwnFile(LOGIND_DROP_IN, f"{HEADER}[Login]\nRemoveIPC=no\n"))
    yield Edits([*wanted, accounts_file])
    yield from _put_remove_ipc_in_force(logins)
    yield from _crontabs_left(names, files)


def decide(facts: Facts, given: Declared, recorded: Sequence[Edit], users: Users, files: Files) -> Wants:
    lists = {**_earlier_lists(given, recorded, users), **given}
    entries = {name: " ".join(lists[name].entries) for name in LISTS if lists.get(name)}
    if not entries:
        raise RoostError("job_escapes needs the accounts to close the ways to: set roost_job_accounts")
    for name, value in entries.items():
        if name not in given:
            yield Kept(name, value)
    declared = Accounts(tuple(" ".join(entries.values()).split()))
    accounts_file = OwnFile(ACCOUNTS_FILE, condor_files.render(entries))
    yield from _close_ways(facts, declared, accounts_file, recorded, users, files)


def undo(facts: Facts, recorded: Sequence[Edit], earlier: Sequence[Edit]) -> Wants:
    yield Edits(earlier)
    logind_runs = facts.node.logins and facts.logins.remove_ipc is not None
    differing = set(recorded).symmetric_difference(earlier)
    if logind_runs and any(edit.path == LOGIND_DROP_IN for edit in differing):
        yield LogindReload()


def parse(given: Arguments) -> Decide:
    lists = {name: Accounts.parse(name, entries) for name, entries in arguments.given(given, LISTS).items()}
    return lambda node: decide(node.facts, lists, node.recorded, node.users, node.files)


ROLE = Role(
    name="job_escapes",
    options=arguments.ACCOUNTS,
    parse=parse,
    undo=undo,
    traces=Traces(
        own_files=[LOGIND_DROP_IN, LINGER_RULE, ACCOUNTS_FILE],
        shared_files=["/etc/cron.allow", "/etc/cron.deny", "/etc/at.allow", "/etc/at.deny"],
    ),
)
