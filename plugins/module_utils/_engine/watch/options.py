"""The site's choices, as the role watch leaves them on the node. docs/architecture.md describes the format."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..base import defaults
from ..base.errors import RoostError, check_at_least
from ..base.stored import WATCH, WATCH_FORMAT
from ..model.policy import Policy
from ..rules.catalog import RULES
from ..system.deadline import Deadline
from ..system.files import Files

SHORTEST_INTERVAL = 5


class WatchOptions(NamedTuple):
    policy: Policy = Policy()
    interval: int = defaults.WATCH_INTERVAL
    timeout: float = defaults.TIMEOUT
    repair: bool = False
    grace: float = defaults.GRACE
    max_jobs: int = defaults.MAX_JOBS
    ignore_rules: tuple[str, ...] = ()
    textfile_dir: str | None = None
    quarantine: bool = False

    def checked(self) -> WatchOptions:
        check_at_least(0, grace=self.grace, max_jobs=self.max_jobs)
        check_at_least(SHORTEST_INTERVAL, interval=self.interval)
        Deadline(self.timeout)  # It checks its own range.
        if self.textfile_dir is not None and not self.textfile_dir.startswith("/"):
            raise RoostError(f"textfile_dir: {self.textfile_dir!r} is not an absolute path")
        known_rules = {rule.id for rule in RULES}
        for name in self.ignore_rules:
            if name not in known_rules:
                raise RoostError(f"ignore_rules: the audit has no rule {name!r}")
        return self

    @property
    def longest_run(self) -> int:
        """Seconds for one audit, and for two repairs that may each wait for a lock."""
        seconds = self.timeout + 30
        if self.repair:
            seconds += self.grace + 4 * self.timeout
        return round(seconds)

    @property
    def lifetime(self) -> int:
        """Seconds after which a result counts as stale."""
        return 2 * self.interval + self.longest_run

    def _stored_policy(self) -> dict[str, object]:
        """Without what holds only for one run."""
        policy = self.policy
        return {
            "job_accounts": list(policy.job_accounts.entries),
            "job_only_accounts": list(policy.job_only_accounts.entries),
            "exempt_accounts": list(policy.exempt_accounts.entries),
            "exempt_units": list(policy.exempt_units),
            "exempt_cgroups": list(policy.exempt_cgroups),
            "min_age": policy.min_age,
            "whole_commands": policy.whole_commands,
        }

    def _stored_options(self) -> dict[str, object]:
        options = self._asdict()
        del options["policy"]
        options["ignore_rules"] = list(self.ignore_rules)
        return options

    def to_text(self) -> str:
        stored = {"format": WATCH_FORMAT, "policy": self._stored_policy(), **self._stored_options()}
        if not self.quarantine:  # An earlier release would take the name for damage.
            del stored["quarantine"]
        return json.dumps(stored, indent=1) + "\n"

    def by_name(self) -> dict[str, object]:
        """Its own fields and the policy's, side by side."""
        return {**self._stored_policy(), **self._stored_options()}

    @classmethod
    def from_names(cls, named: Mapping[str, Any]) -> WatchOptions:
        own = {name: named[name] for name in cls._fields if name in named}
        own["ignore_rules"] = tuple(own.get("ignore_rules", ()))
        return cls(Policy.parse(named), **own).checked()

    @classmethod
    def from_text(cls, text: str) -> WatchOptions:
        try:
            data: dict[str, Any] = json.loads(text)
            if data.pop("format") != WATCH_FORMAT:
                raise RoostError(f"{WATCH} is of another release: run roost.htcondor.harden")
            # The role has checked the exemptions before it stored them.
            data["policy"] = Policy.parse({**data["policy"], "exemptions_checked": True})
            data["ignore_rules"] = tuple(data["ignore_rules"])
            return cls(**data).checked()
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise RoostError(f"{WATCH} is damaged ({error!r}): run roost.htcondor.harden") from error

    @classmethod
    def load(cls, files: Files) -> WatchOptions:
        text = files.read(WATCH)
        if text is None:
            return cls()
        return cls.from_text(text)


def refuse_newer(text: str | None) -> None:
    """A damaged file is written anew, and one of a later release is not."""
    with contextlib.suppress(ValueError, KeyError, TypeError):
        found = json.loads(text or "")["format"]
        if found != WATCH_FORMAT:
            raise RoostError(f"{WATCH} has format {found!r}, and this release writes format {WATCH_FORMAT}: upgrade")
