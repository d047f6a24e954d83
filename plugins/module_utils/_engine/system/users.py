"""The client for accounts. It asks for single ones, since a directory service cannot be listed and may not answer."""

from __future__ import annotations

import contextlib
import grp
import os
import pwd
from collections.abc import Iterator, Sequence

from ..base.spelling import closest
from ..model.node import Account
from ..model.policy import Accounts
from .deadline import BlockedError, Deadline

_LONGEST_RANGE = 20_000


def _group_name(gid: int) -> str:
    with contextlib.suppress(KeyError):
        return grp.getgrgid(gid).gr_name
    return str(gid)


def _look_up(who: int | str, with_groups: bool) -> Account | None:
    try:
        entry = pwd.getpwuid(who) if isinstance(who, int) else pwd.getpwnam(who)
    except KeyError:
        return None
    if not with_groups:
        return Account(entry.pw_uid, entry.pw_name)
    gids = os.getgrouplist(entry.pw_name, entry.pw_gid)
    return Account(entry.pw_uid, entry.pw_name, tuple(_group_name(gid) for gid in gids))


def _named_by(entry: str) -> Iterator[int | str]:
    first, _, last = entry.partition("-")
    if first.isdigit() and (last.isdigit() or not last):
        yield from range(int(first), int(last or first) + 1)[:_LONGEST_RANGE]
    elif entry.startswith("@"):
        with contextlib.suppress(KeyError):
            yield from grp.getgrnam(entry[1:]).gr_mem
    else:
        yield entry


def _candidates(accounts: Accounts, seen: Sequence[int]) -> Iterator[int | str]:
    yield from seen
    for entry in accounts.entries:
        yield from _named_by(entry)
    for listed in pwd.getpwall():
        yield listed.pw_name


def _matching(accounts: Accounts, seen: Sequence[int]) -> Iterator[Account]:
    with_groups = accounts.names_groups
    for who in _candidates(accounts, seen):
        account = _look_up(who, with_groups)
        if account and accounts.match(account):
            yield account


def _exists(entry: str) -> bool:
    if entry.startswith("@"):  # Those who have it as their first group cannot always be listed.
        with contextlib.suppress(KeyError):
            return grp.getgrnam(entry[1:]).gr_name == entry[1:]
    return any(_matching(Accounts((entry,)), ()))


def _absent(entries: Sequence[str], also_known: Sequence[str]) -> dict[str, str]:
    absent = [entry for entry in entries if not _exists(entry)]
    if not absent:
        return {}
    words = list(also_known)
    for user in pwd.getpwall():
        words.append(user.pw_name)
    for group in grp.getgrall():
        words.append(f"@{group.gr_name}")
    return {entry: closest(entry, words) for entry in absent}


class Users:
    def __init__(self, deadline: Deadline) -> None:
        self._deadline = deadline

    def look_up(self, name: str) -> Account | None:
        return self._deadline.call(f"the account {name}", lambda: _look_up(name, with_groups=False))

    def look_up_all(self, wanted: Sequence[int | str], with_groups: bool) -> dict[int | str, Account | None]:
        """Those for which no answer came are left out."""
        return self._deadline.each("accounts", lambda who: _look_up(who, with_groups), wanted, share=0.08, patience=2)

    def matching(self, accounts: Accounts, seen: Sequence[int]) -> list[Account]:
        """Among these uids, among what the entries name, and among what can be listed."""
        return self._deadline.call("the job accounts", lambda: sorted(set(_matching(accounts, seen))), share=0.5)

    def absent(self, entries: Sequence[str], also_known: Sequence[str]) -> dict[str, str]:
        """The entries that match no account, each with the word that may be meant."""
        if not entries:
            return {}
        try:
            return self._deadline.call("the exempt accounts", lambda: _absent(entries, also_known), share=0.1)
        except BlockedError:  # Another node may still find them.
            return dict.fromkeys(entries, "")

    def at_the_terminal(self) -> str:
        """Who has logged in, also behind sudo or su."""
        with contextlib.suppress(OSError):
            return os.environ.get("SUDO_USER") or os.getlogin()
        return "root"
