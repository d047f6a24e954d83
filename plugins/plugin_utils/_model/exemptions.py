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
    def __init__(self, accounts_seen: Collection[str]) -> None:
        """Under --limit, the accounts of other nodes are known from earlier reports."""
        self._matched = {(ACCOUNTS, entry) for entry in accounts_seen}
        self._unmatched: dict[tuple[str, str], Exemption] = {}
        self._near_misses: dict[str, list[tuple[str, Exemption]]] = defaultdict(list)
        self._beside_jobs: dict[str, list[tuple[str, Exemption]]] = defaultdict(list)

    def add(self, host: str, exemptions: Iterable[Exemption]) -> None:
        for exemption in exemptions:
            # The released versions listed only accounts.
            exemption.setdefault("option", ACCOUNTS)
            exemption.setdefault("stored", False)
            key = (exemption["option"], exemption["entry"])
            if exemption["matches"]:
                self._matched.add(key)
            elif exemption["meant"] or key not in self._unmatched:
                self._unmatched[key] = exemption
            if is_near_miss(exemption):
                self._near_misses[exemption["entry"]].append((host, exemption))
            if exemption.get("jobs_outside"):
                self._beside_jobs[exemption["entry"]].append((host, exemption))

    @property
    def accounts_seen(self) -> list[str]:
        return sorted(entry for option, entry in self._matched if option == ACCOUNTS)

    def _matching_nowhere(self) -> list[Exemption]:
        return [exemption for key, exemption in self._unmatched.items() if key not in self._matched]

    def mistakes(self) -> list[str]:
        """Each of these stops a run that acts."""
        accounts = filter(is_unknown_account, self._matching_nowhere())
        mistakes = [f"{in_words(exemption, _ANYWHERE)}. {_ACCOUNT_REMEDY}" for exemption in accounts]
        return mistakes + [f"{_on_hosts(found)}. {NEAR_MISS_REMEDY}" for found in self._near_misses.values()]

    def refusal(self) -> str:
        """Empty if all is well."""
        mistakes = self.mistakes()
        if mistakes:
            return f"Nothing was changed: {' Also, '.join(mistakes)}"
        return ""

    def idle(self) -> list[str]:
        """Units and cgroups come and go, so these stop nothing."""
        places = [one for one in self._matching_nowhere() if one["option"] != ACCOUNTS and not is_near_miss(one)]
        return [*(in_words(one, _ANYWHERE) for one in places), *map(_on_hosts, self._beside_jobs.values())]


def _on_hosts(found: list[tuple[str, Exemption]]) -> str:
    return in_words(found[0][1], fold([host for host, _ in found]))
