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

    def checked(self) -> WatchOptions:
        check_at_least(0, grace=self.grace, max_jobs=self.max_jobs)
        check_at_least(SHORTEST_INTERVAL, interval=self.interval)
        Deadline(self.timeout)  # It checks its own range.
        if self.textfile_dir is not None and not self.textfile_dir.startswith("/"):
            raise RoostError(f"textfile_dir: {self.textfile_dir!r} is not an absolute path")
        for name in set(self.ignore_rules) - {rule.id for rule in RULES}:
            raise RoostError(f"ignore_rules: the audit has no rule {name!r}")
        return self

    @property
    def longest_run(self) -> int:
        """Seconds for one audit, and for two repairs that may each wait for a lock."""
        return round(self.timeout + 30 + (self.grace + 4 * self.timeout if self.repair else 0))

    @property
    def lifetime(self) -> int:
        """Seconds after which a result counts as stale."""
        return 2 * self.interval + self.longest_run

    def to_text(self) -> str:
        policy = {name: getattr(value, "entries", value) for name, value in self.policy._asdict().items()}
        del policy["exemptions_checked"], policy["from_node"]
        if not policy["whole_commands"]:  # A file of the first release then stays as it is.
            del policy["whole_commands"]
        return json.dumps({"format": WATCH_FORMAT, **self._asdict(), "policy": policy}, indent=1) + "\n"

    def by_name(self) -> dict[str, Any]:
        """Its own fields and the policy's, side by side."""
        stored = json.loads(self.to_text())
        del stored["format"]
        return {"whole_commands": False, **stored.pop("policy"), **stored}

    @classmethod
    def from_names(cls, named: Mapping[str, Any]) -> WatchOptions:
        own = {name: named[name] for name in cls._fields if name in named}
        return cls(Policy.parse(named), **{**own, "ignore_rules": tuple(own.get("ignore_rules", ()))}).checked()

    @classmethod
    def from_text(cls, text: str) -> WatchOptions:
        try:
            data: dict[str, Any] = json.loads(text)
            if data.pop("format") != WATCH_FORMAT:
                raise RoostError(f"{WATCH} is of another release: run roost.htcondor.harden")
            # The role has checked the exemptions before it stored them.
            policy = Policy.parse({**data["policy"], "exemptions_checked": True})
            return cls(**{**data, "policy": policy, "ignore_rules": tuple(data["ignore_rules"])}).checked()
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise RoostError(f"{WATCH} is damaged ({error!r}): run roost.htcondor.harden") from error

    @classmethod
    def load(cls, files: Files) -> WatchOptions:
        text = files.read(WATCH)
        return cls() if text is None else cls.from_text(text)


def refuse_newer(text: str | None) -> None:
    """A damaged file is written anew, and one of a later release is not."""
    with contextlib.suppress(ValueError, KeyError, TypeError):
        found = json.loads(text or "")["format"]
        if found != WATCH_FORMAT:
            raise RoostError(f"{WATCH} has format {found!r}, and this release writes format {WATCH_FORMAT}: upgrade")
