"""Looks up single accounts, since a directory service cannot be listed and may not answer."""

from __future__ import annotations

import contextlib
import difflib
import grp
import os
import pwd
from collections.abc import Iterable, Iterator, Sequence

from ..accounts import account_of
from ..deadline import BlockedError, Deadline
from ..model import Account, Node, Unknown
from ..policy import Accounts
from ..text import listed

_LONGEST_RANGE = 20_000


def _group_name(gid: int) -> str:
    try:
        return grp.getgrgid(gid).gr_name
    except KeyError:
        return str(gid)


def look_up(who: int | str, with_groups: bool) -> Account | None:
    try:
        entry = pwd.getpwuid(who) if isinstance(who, int) else pwd.getpwnam(who)
    except KeyError:
        return None
    gids = os.getgrouplist(entry.pw_name, entry.pw_gid) if with_groups else []
    return Account(entry.pw_uid, entry.pw_name, tuple(map(_group_name, gids)))


def read_accounts(
    deadline: Deadline, uids: Iterable[int], names: Iterable[str], with_groups: bool
) -> tuple[dict[int, Account], list[Unknown]]:
    wanted: list[int | str] = [*sorted(set(uids)), *dict.fromkeys(names)]
    answers = deadline.each("accounts", lambda who: look_up(who, with_groups), wanted, share=0.08, patience=2)
    missing = [who for who in wanted if who not in answers]
    unknowns = [Unknown("accounts", f"the look-up of {listed(missing)} gave no answer")] if missing else []
    return {account.uid: account for account in answers.values() if account}, unknowns


def _named_by(entry: str) -> Iterator[int | str]:
    first, _, last = entry.partition("-")
    if first.isdigit() and (last.isdigit() or not last):
        yield from range(int(first), int(last or first) + 1)[:_LONGEST_RANGE]
    elif entry.startswith("@"):
        with contextlib.suppress(KeyError):
            yield from grp.getgrnam(entry[1:]).gr_mem
    else:
        yield entry


def matching(accounts: Accounts, seen: Sequence[int]) -> Iterator[Account]:
    """A directory service cannot be listed, so all that the entries name is asked for too. It can block."""

    def candidates() -> Iterator[int | str]:
        yield from seen
        yield from (who for entry in accounts.entries for who in _named_by(entry))
        yield from (entry.pw_name for entry in pwd.getpwall())

    with_groups = any(entry.startswith("@") for entry in accounts.entries)
    return (account for who in candidates() if (account := look_up(who, with_groups)) and account in accounts)


def _exists(entry: str) -> bool:
    if entry.startswith("@"):  # Those who have it as their first group cannot always be listed.
        with contextlib.suppress(KeyError):
            return grp.getgrnam(entry[1:]).gr_name == entry[1:]
    return any(matching(Accounts((entry,)), ()))


def closest(entry: str, words: Iterable[str]) -> str:
    """The word that a mistyped entry may stand for, or nothing."""
    by_lower = {word.lower(): word for word in words}
    bare = entry.lower().lstrip("@")
    exact = [word for word in (entry.lower(), bare, f"@{bare}") if word in by_lower]
    close = exact or difflib.get_close_matches(entry.lower(), by_lower, n=1, cutoff=0.7)
    return by_lower[close[0]] if close else ""


def absent_entries(deadline: Deadline, accounts: Accounts, node: Node) -> dict[str, str]:
    """The entries that match no account of this node, each with the word that may be meant."""
    if not accounts:
        return {}
    seen = [account_of(node, uid) for uid in {process.uid for process in node.census.processes.values()}]
    unseen = [entry for entry in accounts.entries if not any(one in Accounts((entry,)) for one in seen)]

    def read() -> dict[str, str]:
        absent = [entry for entry in unseen if not _exists(entry)]
        words = [one.name for one in seen] + [entry.pw_name for entry in pwd.getpwall()] if absent else []
        words += [f"@{group.gr_name}" for group in grp.getgrall()] if absent else []
        return {entry: closest(entry, words) for entry in absent}

    try:
        return deadline.call("the exempt accounts", read, share=0.1) if unseen else {}
    except BlockedError:  # Another node may still vouch for them.
        return dict.fromkeys(unseen, "")
