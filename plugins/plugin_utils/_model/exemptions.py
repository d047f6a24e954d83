"""The exemptions over a whole run. One need not match on each node, but an account that is on none is mistyped."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable

from ...module_utils._engine.model.results import Exemption
from ...module_utils._engine.ownership.exemptions import (
    ACCOUNTS,
    NEAR_MISS_REMEDY,
    in_words,
    is_near_miss,
    is_unknown_account,
)
from .._base.hostlist import fold

_ANYWHERE = "any node of this run"
_ACCOUNT_REMEDY = "Correct it. If it is for other nodes, audit one of them first, with the same roost_report_dir."


class PoolExemptions:
    def __init__(self, accounts_seen: Collection[str] = ()) -> None:
        self._matched: set[tuple[str, str]] = set()
        self._unmatched: dict[tuple[str, str], Exemption] = {}
        self._near_misses: dict[str, dict[str, Exemption]] = defaultdict(dict)
        self._beside_jobs: dict[str, dict[str, Exemption]] = defaultdict(dict)
        """Like the near misses, by entry and by host."""
        self.add_accounts_seen(accounts_seen)

    def add_accounts_seen(self, accounts: Collection[str]) -> None:
        """Under --limit, the accounts of other nodes are known from earlier reports."""
        for entry in accounts:
            self._matched.add((ACCOUNTS, entry))

    @property
    def has_unmatched_accounts(self) -> bool:
        """Only then is an earlier report worth reading."""
        return any(exemption["option"] == ACCOUNTS for exemption in self._matching_nowhere())

    def add(self, host: str, exemptions: Iterable[Exemption]) -> None:
        for exemption in exemptions:
            # A stored report of an earlier release, which merge reads, lists only accounts.
            exemption.setdefault("option", ACCOUNTS)
            exemption.setdefault("stored", False)
            key = (exemption["option"], exemption["entry"])
            if exemption["matches"]:
                self._matched.add(key)
            elif exemption["meant"] or key not in self._unmatched:
                self._unmatched[key] = exemption
            if is_near_miss(exemption):
                self._near_misses[exemption["entry"]].setdefault(host, exemption)
            if exemption.get("jobs_outside"):
                self._beside_jobs[exemption["entry"]].setdefault(host, exemption)

    @property
    def accounts_seen(self) -> list[str]:
        return sorted(entry for option, entry in self._matched if option == ACCOUNTS)

    def _matching_nowhere(self) -> list[Exemption]:
        return [exemption for key, exemption in self._unmatched.items() if key not in self._matched]

    def mistakes(self) -> list[str]:
        """Each of these stops a run that acts."""
        mistakes = []
        for exemption in self._matching_nowhere():
            if is_unknown_account(exemption):
                mistakes.append(f"{in_words(exemption, _ANYWHERE)}. {_ACCOUNT_REMEDY}")
        for by_host in self._near_misses.values():
            mistakes.append(f"{_on_hosts(by_host)}. {NEAR_MISS_REMEDY}")
        return mistakes

    def refusal(self) -> str:
        """Empty if all is well."""
        mistakes = self.mistakes()
        if mistakes:
            return f"Nothing was changed: {' Also, '.join(mistakes)}"
        return ""

    def idle(self) -> list[str]:
        """Units and cgroups come and go, so these stop nothing."""
        lines = []
        for exemption in self._matching_nowhere():
            if exemption["option"] != ACCOUNTS and not is_near_miss(exemption):
                lines.append(in_words(exemption, _ANYWHERE))
        for by_host in self._beside_jobs.values():
            lines.append(_on_hosts(by_host))
        return lines


def _on_hosts(by_host: dict[str, Exemption]) -> str:
    """The first host's words stand for all."""
    exemptions = list(by_host.values())
    return in_words(exemptions[0], fold(by_host))
