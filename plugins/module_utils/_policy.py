"""A module's policy: its arguments, and the node's own exemptions."""

from __future__ import annotations

import contextlib

from ._engine.base.errors import RoostError
from ._engine.base.stored import WATCH
from ._engine.model.arguments import Arguments
from ._engine.model.policy import Policy
from ._engine.system.clients import System
from ._engine.watch.options import WatchOptions


def binding_policy(params: Arguments, system: System) -> Policy:
    """With the exemptions that the role watch has stored. If they cannot be read, nothing may be repaired."""
    policy = Policy.parse(params)
    stored = system.read_file(WATCH)
    if stored is None:
        return policy
    return policy.with_exemptions_of(WatchOptions.from_text(stored).policy)


def policy_for_audit(params: Arguments, system: System) -> Policy:
    """An audit goes on without a damaged file, and harden then writes it anew."""
    policy = Policy.parse(params)
    with contextlib.suppress(RoostError):
        return binding_policy(params, system)
    return policy
