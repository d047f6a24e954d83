"""Why a node halts a rollout."""

from __future__ import annotations

from typing import Literal, NamedTuple

FailureKind = Literal["verification", "site-tasks"]


class Failure(NamedTuple):
    kind: FailureKind
    reason: str

    @property
    def text(self) -> str:
        if self.kind == "verification":
            return f"verification failed: {self.reason}"
        return self.reason  # It names the site's tasks itself.
