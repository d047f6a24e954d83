"""What the modules that audit and repair share: the node's own exemptions, and how a repair ends."""

from __future__ import annotations

import contextlib

from ._adapter import system_for
from ._engine.base.errors import RoostError
from ._engine.base.stored import WATCH
from ._engine.base.text import listed
from ._engine.command.options import WatchOptions
from ._engine.model.arguments import Arguments
from ._engine.model.policy import Policy
from ._engine.model.results import failures_among
from ._engine.repair.run import Options, run_repair
from ._engine.system.clients import System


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


def repair(params: Arguments, options: Options, check_mode: bool) -> dict[str, object]:
    system = system_for(params)
    idle: list[str] = []
    done = run_repair(system, binding_policy(params, system), options, check_mode, idle.append)
    if params["exemptions_checked"]:
        idle = []  # The playbook has named them, for the whole pool.
    result = {**done, "warnings": idle}
    failures = failures_among(done["repairs"])
    if failures:
        reasons = dict.fromkeys(survivor["reason"] for survivor in done["survivors"])
        tried = listed(f"{failure['action']} {failure['summary']}" for failure in failures)
        raise RoostError(f"could not {tried}: {' '.join(reasons)}", result)
    return result
