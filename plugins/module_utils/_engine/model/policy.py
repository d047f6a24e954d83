"""What the site has declared about accounts and repairs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from ..base import defaults
from ..base.errors import OptionError, check_at_least
from .node import Account
from .places import cgroup_covers, parse_cgroups, parse_units, unit_covers

_UID_RANGE = re.compile(r"([0-9]+)(?:-([0-9]+))?")
_NAME = re.compile(r"@?[\w*?\[][\w.@$*?!\[\]\\-]*")


class Accounts(NamedTuple):
    """Names, shell patterns, @groups, uids and ranges of uids."""

    entries: tuple[str, ...] = ()

    @classmethod
    def parse(cls, option: str, entries: Iterable[object]) -> Accounts:
        texts = tuple(str(entry).strip() for entry in entries)
        for text in texts:
            span = _UID_RANGE.fullmatch(text)
            if span and span[2] and int(span[1]) > int(span[2]):
                raise OptionError(f"{option}: the uid range {text} runs backwards")
            if not _NAME.fullmatch(text):
                raise OptionError(
                    f"{option}: {text!r} is not a name, a pattern, an @group or a range such as 5000-5999"
                )
        return cls(texts)

    @property
    def plain_names(self) -> list[str]:
        return [entry for entry in self.entries if _is_plain_name(entry)]

    @property
    def names_groups(self) -> bool:
        return any(entry.startswith("@") for entry in self.entries)

    def __bool__(self) -> bool:
        return bool(self.entries)

    def match(self, account: Account) -> bool:
        return any(_matches(entry, account) for entry in self.entries)


def _is_plain_name(entry: str) -> bool:
    is_group_or_pattern = re.search(r"^@|[*?\[]", entry)
    return not is_group_or_pattern and not _UID_RANGE.fullmatch(entry)


def _only_in(stored: Sequence[str], given: Sequence[str]) -> tuple[str, ...]:
    return tuple(entry for entry in stored if entry not in given)


def _matches(entry: str, account: Account) -> bool:
    span = _UID_RANGE.fullmatch(entry)
    if span:
        return int(span[1]) <= account.uid <= int(span[2] or span[1])
    if entry.startswith("@"):
        return entry[1:] in account.groups
    return fnmatchcase(account.name, entry)


class Policy(NamedTuple):
    job_accounts: Accounts = Accounts()
    job_only_accounts: Accounts = Accounts()
    exempt_accounts: Accounts = Accounts()
    exempt_units: tuple[str, ...] = ()
    exempt_cgroups: tuple[str, ...] = ()
    min_age: float = defaults.MIN_AGE
    exemptions_checked: bool = False
    """Only a look at the whole pool can tell an exemption that is mistyped from one that is for other nodes."""
    whole_commands: bool = False
    from_node: tuple[str, ...] = ()
    """The exemptions that were not given to this run, and are stored on the node."""

    def checked(self) -> Policy:
        check_at_least(0, min_age=self.min_age)
        return self

    @classmethod
    def parse(cls, options: Mapping[str, Any]) -> Policy:
        """From a module's arguments, or from watch.json."""

        def accounts(option: str) -> Accounts:
            return Accounts.parse(option, options.get(option) or ())

        min_age = options.get("min_age")
        if min_age is None:
            min_age = defaults.MIN_AGE
        return cls(
            job_accounts=accounts("job_accounts"),
            job_only_accounts=accounts("job_only_accounts"),
            exempt_accounts=accounts("exempt_accounts"),
            exempt_units=parse_units(options.get("exempt_units") or ()),
            exempt_cgroups=parse_cgroups(options.get("exempt_cgroups") or ()),
            min_age=min_age,
            exemptions_checked=options.get("exemptions_checked", False),
            whole_commands=bool(options.get("whole_commands")),
        ).checked()

    def with_exemptions_of(self, stored: Policy) -> Policy:
        """A run can add to what a node exempts, and cannot take from it."""
        accounts = _only_in(stored.exempt_accounts.entries, self.exempt_accounts.entries)
        units = _only_in(stored.exempt_units, self.exempt_units)
        cgroups = _only_in(stored.exempt_cgroups, self.exempt_cgroups)
        return self._replace(
            exempt_accounts=Accounts(self.exempt_accounts.entries + accounts),
            exempt_units=self.exempt_units + units,
            exempt_cgroups=self.exempt_cgroups + cgroups,
            from_node=accounts + units + cgroups,
        )

    @property
    def declared_names(self) -> list[str]:
        return self.job_accounts.plain_names + self.job_only_accounts.plain_names

    @property
    def names_groups(self) -> bool:
        declared = (self.job_accounts, self.job_only_accounts, self.exempt_accounts)
        return any(accounts.names_groups for accounts in declared)

    def exemption(self, accounts: Iterable[Account], cgroups: Iterable[str]) -> str | None:
        """Say which exemption covers any of these, if one does."""
        for account in accounts:
            if self.exempt_accounts.match(account):
                return f"the account {account.name} is exempt"
        for cgroup in cgroups:
            for pattern in self.exempt_cgroups:
                if cgroup_covers(pattern, cgroup):
                    return f"the cgroup {pattern} is exempt"
            for pattern in self.exempt_units:
                if unit_covers(pattern, cgroup):
                    return f"the unit {pattern} is exempt"
        return None
