"""What the site has declared about accounts and repairs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from ..base import defaults
from ..base.errors import RoostError, check_at_least
from ..base.text import listed
from .node import Account
from .results import Exemption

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
                raise RoostError(f"{option}: the uid range {text} runs backwards")
            if not _NAME.fullmatch(text):
                raise RoostError(f"{option}: {text!r} is not a name, a pattern, an @group or a range such as 5000-5999")
        return cls(texts)

    @property
    def plain_names(self) -> list[str]:
        return [entry for entry in self.entries if not (re.search(r"^@|[*?\[]", entry) or _UID_RANGE.fullmatch(entry))]

    def __bool__(self) -> bool:
        return bool(self.entries)

    def match(self, account: Account) -> bool:
        return any(_matches(entry, account) for entry in self.entries)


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

    def checked(self) -> Policy:
        check_at_least(0, min_age=self.min_age)
        for pattern in self.exempt_cgroups:
            if not pattern.startswith(("/", "*")):
                raise RoostError(f"exempt_cgroups: {pattern!r} must begin with / or *, as in /htcondor/*slot1_3@*")
        for pattern in self.exempt_units:
            if "/" in pattern or not pattern.endswith((".service", ".scope", ".slice", "*")):
                raise RoostError(f"exempt_units: {pattern!r} is not a unit's full name, such as cron.service")
        return self

    @classmethod
    def parse(cls, options: Mapping[str, Any]) -> Policy:
        """From a module's arguments, or from watch.json."""

        def accounts(option: str) -> Accounts:
            return Accounts.parse(option, options.get(option) or ())

        return cls(
            job_accounts=accounts("job_accounts"),
            job_only_accounts=accounts("job_only_accounts"),
            exempt_accounts=accounts("exempt_accounts"),
            exempt_units=tuple(options.get("exempt_units") or ()),
            exempt_cgroups=tuple(options.get("exempt_cgroups") or ()),
            min_age=defaults.MIN_AGE if options.get("min_age") is None else options["min_age"],
            exemptions_checked=options.get("exemptions_checked", False),
            whole_commands=bool(options.get("whole_commands")),
        ).checked()

    def check_exemptions(self, absent: Mapping[str, str]) -> None:
        if absent and not self.exemptions_checked:
            remedy = "Correct it. If it is for other nodes, use the playbooks or set exemptions_checked: true."
            raise RoostError(f"{mistyped_exemptions(absent, 'this node')} {remedy}")

    @property
    def declared_names(self) -> list[str]:
        return self.job_accounts.plain_names + self.job_only_accounts.plain_names

    @property
    def names_groups(self) -> bool:
        declared = (self.job_accounts, self.job_only_accounts, self.exempt_accounts)
        return any(entry.startswith("@") for accounts in declared for entry in accounts.entries)

    def exemption(self, accounts: Iterable[Account], cgroups: Iterable[str]) -> str | None:
        """Say which exemption covers any of these, if one does."""
        for account in accounts:
            if self.exempt_accounts.match(account):
                return f"the account {account.name} is exempt"
        for cgroup in cgroups:
            for pattern in self.exempt_cgroups:
                if fnmatchcase(f"{cgroup}/", f"{pattern.rstrip('/')}/*"):
                    return f"the cgroup {pattern} is exempt"
            for pattern in self.exempt_units:
                if any(fnmatchcase(name, pattern) for name in cgroup.split("/")):
                    return f"the unit {pattern} is exempt"
        return None


def describe_exemptions(policy: Policy, absent: Mapping[str, str]) -> list[Exemption]:
    entries = policy.exempt_accounts.entries
    return [{"entry": entry, "matches": entry not in absent, "meant": absent.get(entry) or None} for entry in entries]


def mistyped_exemptions(absent: Mapping[str, str], where: str) -> str:
    """A mistyped exemption is none, so what it was to protect would be ended."""
    entries = (f"{entry!r}" + (f" (did you mean {meant!r}?)" if meant else "") for entry, meant in absent.items())
    return f"Nothing was changed: in roost_exempt_accounts, {listed(entries)} matches no account on {where}."


def closest(entry: str, words: Iterable[str]) -> str:
    """The word that a mistyped entry may stand for, or nothing."""
    import difflib  # It is slow to load, and seldom needed.

    by_lower = {word.lower(): word for word in words}
    bare = entry.lower().lstrip("@")
    exact = [word for word in (entry.lower(), bare, f"@{bare}") if word in by_lower]
    close = exact or difflib.get_close_matches(entry.lower(), by_lower, n=1, cutoff=0.7)
    return by_lower[close[0]] if close else ""
