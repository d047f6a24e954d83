"""Looks up single accounts, since a directory service cannot be listed and may not answer."""

from __future__ import annotations

import grp
import os
import pwd
from collections.abc import Iterable

from ..deadline import Deadline
from ..model import Account, Unknown
from ..text import listed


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
