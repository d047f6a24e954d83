"""One pass of a rollout on the controller: gather the nodes' states, choose their steps, and wait if none can move."""

from __future__ import annotations

import re
import time
from datetime import datetime, timezone
from typing import Any

from ansible.utils.display import Display

from ..module_utils._engine.base.durations import seconds
from ..module_utils._engine.base.errors import RoostError
from ..module_utils._engine.base.names import ROLES
from ..module_utils._engine.base.text import printable
from ..module_utils._engine.rollout.state import NodeState
from ..plugin_utils._controller import ControllerAction, plain
from ..plugin_utils._report.hostlist import fold
from ..plugin_utils._report.parts import RolloutHistory
from ..plugin_utils._results import TaskResult
from ..plugin_utils._rollout.choose import Choice, Limits, choose

MOST_PASSES = 1000
"""Each 25 are one more level of includes, and Python's stack is finite."""
_LONGEST_WAIT = 600


def _limits(options: dict[str, Any], nodes: int) -> Limits:
    bound = re.fullmatch(r"([1-9][0-9]*)(%?)", str(options["max_closed"]))
    if bound is None:
        raise RoostError(
            f"roost_rollout_max_closed must be a count such as 20 or a share such as 10%, not {options['max_closed']!r}"
        )
    for name, least in (("canary", 1), ("drain_timeout", 1), ("reboot_timeout", 1), ("poll", 0)):
        if options[name] < least:
            raise RoostError(f"roost_rollout_{name} must be at least {least}, not {options[name]}")
    return Limits(
        max(1, nodes * int(bound[1]) // 100) if bound[2] else int(bound[1]),
        options["canary"],
        options["restart"],
        options["reboot"],
        options["drain_timeout"],
        options["on_timeout"] == "reopen",
    )


def _take_in(host_vars: Any, entry: RolloutHistory) -> bool:
    """Note what came of a node's last step, and say whether it was put off."""
    results = [TaskResult(host_vars, "roost_rollout_step")]
    results += [TaskResult(host_vars, "roost_rollout_followup")] if results[0].data().get("followup") else []
    for result in results:
        data = result.data()
        entry["steps"] += [
            change for change in data.get("changes", ()) if not change.startswith(("create ", "edit ", "remove "))
        ]
        if result.failed or data.get("halted"):
            entry["failure"] = result.message if result.failed else f"verification failed: {data['halted']}"
        entry["stalled"] = (
            entry.get("stalled") or data.get("stalled") or ("its last step failed" if result.failed else None)
        )
    return any(result.data().get("postponed") for result in results)


def _would_do(state: NodeState, limits: Limits, predicted: list[str]) -> str | None:
    disruption = limits.disruption_for(NodeState(pending=(*state.pending, *predicted)))
    obstacle = state.closed_by_another or state.blocked
    if disruption and obstacle:
        return f"no {disruption}, because {obstacle}"
    return disruption and f"would be closed, drained, and get a {disruption}"


def _announce(number: int, choice: Choice) -> None:
    by_step: dict[str, list[str]] = {}
    for host, step in {**choice.waiting, **choice.steps}.items():
        by_step.setdefault(step, []).append(host)
    lines = [f"  {fold(hosts)}: {step}" for step, hosts in by_step.items()] or ["  nothing is left to do"]
    Display().display("\n".join(map(printable, [f"Rollout, pass {number}", *lines])))


class ActionModule(ControllerAction):
    SPEC = {
        "start": {"type": "bool", "default": False},
        "max_closed": {"type": "raw", "default": "10%"},
        "canary": {"type": "int", "default": Limits.canary},
        "restart": {"type": "bool", "default": False},
        "reboot": {"type": "bool", "default": False},
        "reboot_timeout": {"type": "raw", "default": 1800},
        "drain_timeout": {"type": "raw", "default": Limits.drain_timeout},
        "on_timeout": {"type": "str", "default": "leave", "choices": ["leave", "reopen"]},
        "poll": {"type": "raw", "default": 30},
        "one_pass": {"type": "bool", "default": False},
    }

    def act(self, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        hosts = plain(task_vars["ansible_play_hosts_all"])
        for name in ("drain_timeout", "reboot_timeout", "poll"):
            options[name] = seconds(f"roost_rollout_{name}", options[name])
        if options["start"]:
            _limits(options, len(hosts))
            return {"number": 0, "steps": {}, "history": {}, "finished": False}
        last = plain(task_vars["roost_rollout_plan"])
        history: dict[str, RolloutHistory] = {
            host: last["history"].get(host, {"steps": [], "waiting": None}) for host in hosts
        }
        states: dict[str, NodeState] = {}
        predicted: dict[str, list[str]] = {}
        changing, unseen, postponed = set(), 0, 0
        for host in hosts:
            host_vars, entry = task_vars["hostvars"][host], history[host]
            postponed += host in last["steps"] and _take_in(host_vars, entry)
            status = TaskResult(host_vars, "roost_rollout_state")
            entry["waiting"] = entry.get("stalled") or None
            if "state" in status.data():
                states[host] = NodeState(
                    **{**status.data()["state"], "pending": tuple(status.data()["state"]["pending"])}
                )
            elif not status.data().get("skip_reason"):
                unseen += 1
                entry["waiting"] = f"counted as closed, since its state could not be read: {status.message}"
            roles = [TaskResult(host_vars, f"roost_{role}_result") for role in ROLES] if last["number"] == 0 else []
            predicted[host] = [step["step"] for role in roles for step in role.data().get("pending_steps", ())]
            if roles and TaskResult(host_vars, "roost_failure").failed:
                entry["stalled"] = "its roles failed in check mode"
            elif any(role.changed for role in roles):
                changing.add(host)

        limits = _limits(options, len(states) + unseen)
        choice = choose(
            states,
            limits,
            last.get("campaign") or f"{datetime.now(timezone.utc):%Y%m%dT%H%M%S.%fZ}",
            unseen=unseen,
            changing=changing & states.keys() if last["number"] == 0 else None,
            stalled=[host for host, entry in history.items() if entry.get("stalled")],
        )
        for host, state in states.items():
            left = (
                _would_do(state, limits, predicted[host])
                if self._task.check_mode or state.phase in (None, "done")
                else None
            )
            history[host]["waiting"] = (
                (left if self._task.check_mode else None)
                or choice.waiting.get(host)
                or history[host]["waiting"]
                or left
            )
            if host == choice.halted_by or (choice.halted_by and choice.halted_by not in states and state.stopped_by):
                history[host].setdefault(
                    "failure", f"the rollout has stopped at {choice.halted_by}: {state.halted or 'see there'}"
                )

        number = last["number"] + 1
        finished = choice.finished or self._task.check_mode or number > (1 if options["one_pass"] else MOST_PASSES)
        if finished:
            choice.steps = {}
        _announce(number, choice)
        if not finished and not options["one_pass"] and (not choice.steps or postponed == len(choice.steps)):
            time.sleep(max(options["poll"], min(min(choice.draining, default=0) / 20, _LONGEST_WAIT)))
        return {
            "number": number,
            "finished": finished,
            "campaign": choice.campaign,
            "steps": choice.steps,
            "halted_by": choice.halted_by or "",
            "reboot_timeout": round(options["reboot_timeout"]),
            "history": history,
        }
