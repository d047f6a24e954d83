"""What the modules that repair share."""

from __future__ import annotations

from ._adapter import system_for
from ._engine.base.errors import RoostError
from ._engine.base.text import listed
from ._engine.model.arguments import Arguments
from ._engine.model.results import failures_among
from ._engine.repair.run import Options, run_repair
from ._policy import binding_policy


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
