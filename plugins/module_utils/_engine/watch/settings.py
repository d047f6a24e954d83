"""The site's choices, as the role watch leaves them on the node. docs/architecture.md describes the format."""

from __future__ import annotations

import contextlib
import json
from dataclasses import asdict, dataclass, field
from typing import Any

from ..deadline import DEFAULT_TIMEOUT, Deadline
from ..errors import RoostError
from ..observe.files import read_text
from ..policy import DEFAULT_GRACE, DEFAULT_MAX_JOBS, Policy, policy_from
from ..repair.plan import OrphanOptions
from ..rules.catalog import RULES

PATH = "/etc/roost/watch.json"
FORMAT = 1
DEFAULT_INTERVAL = 300
SHORTEST_INTERVAL = 5


@dataclass(frozen=True)
class Settings:
    policy: Policy = field(default_factory=Policy)
    interval: int = DEFAULT_INTERVAL
    timeout: float = DEFAULT_TIMEOUT
    repair: bool = False
    grace: float = DEFAULT_GRACE
    max_jobs: int = DEFAULT_MAX_JOBS
    ignore_rules: tuple[str, ...] = ()
    textfile_dir: str | None = None

    def __post_init__(self) -> None:
        OrphanOptions(self.grace, self.max_jobs)  # These two check their own ranges.
        Deadline(self.timeout)
        if self.interval < SHORTEST_INTERVAL:
            raise RoostError(f"interval must be at least {SHORTEST_INTERVAL} seconds, not {self.interval}")
        if self.textfile_dir is not None and not self.textfile_dir.startswith("/"):
            raise RoostError(f"textfile_dir: {self.textfile_dir!r} is not an absolute path")
        for name in set(self.ignore_rules) - {rule.id for rule in RULES}:
            raise RoostError(f"ignore_rules: the audit has no rule {name!r}")

    @property
    def longest_run(self) -> int:
        """Seconds for one audit, and for two repairs that may each wait for a lock."""
        return round(self.timeout + 30 + (self.grace + 4 * self.timeout if self.repair else 0))

    @property
    def lifetime(self) -> int:
        """Seconds after which a result counts as stale."""
        return 2 * self.interval + self.longest_run

    def to_text(self) -> str:
        policy = {
            name: value["entries"] if isinstance(value, dict) else value for name, value in asdict(self.policy).items()
        }
        return json.dumps({"format": FORMAT, **asdict(self), "policy": policy}, indent=1) + "\n"

    @classmethod
    def from_text(cls, text: str) -> Settings:
        try:
            data: dict[str, Any] = json.loads(text)
            if data.pop("format") != FORMAT:
                raise RoostError(f"{PATH} is of another release: run roost.htcondor.harden")
            return cls(**{**data, "policy": policy_from(data["policy"]), "ignore_rules": tuple(data["ignore_rules"])})
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise RoostError(f"{PATH} is damaged ({error!r}): run roost.htcondor.harden") from error

    @classmethod
    def load(cls) -> Settings:
        text = read_text(PATH)
        return cls() if text is None else cls.from_text(text)


def refuse_newer() -> None:
    """A damaged file is written anew, and one of a later release is not."""
    with contextlib.suppress(ValueError, KeyError, TypeError):
        found = json.loads(read_text(PATH) or "")["format"]
        if found != FORMAT:
            raise RoostError(f"{PATH} has format {found!r}, and this release writes format {FORMAT}: upgrade")
