"""Benchmarks of whole playbooks on live nodes."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from _engine.harden.roles.catalog import ROLES

from lab import condor, inventory, lifecycle, playbooks
from lab.host import LabError
from lab.machine import CALM
from lab.node import Node

from .figures import Figure, Figures, medians

_PING = [{"hosts": "all", "gather_facts": False, "become": True, "tasks": [{"ansible.builtin.ping": {}}]}]


def ping_playbook(folder: Path) -> str:
    (folder / "ping.yml").write_text(json.dumps(_PING))
    return str(folder / "ping.yml")


def _quiet_runs(node: Node, *names: str, **variables: Any) -> Iterator[tuple[str, float, float]]:
    """The run that warms up makes all the changes."""
    ping = ping_playbook(inventory.path().parent)
    took = medians(*(partial(playbooks.run, name, **variables) for name in (ping, *names)), runs=5)
    if playbooks.last_report()["hosts"][node.name].get("changes"):
        raise LabError("the benchmark is void: harden still had something to change")
    return ((name, one, took[0]) for name, one in zip(names, took[1:], strict=True))


def quiet() -> Figures:
    targets = {"audit": 2, "repair": 3, "harden": 4}
    every_role = {f"{role}_enabled": True for role in ROLES} | {"job_accounts": ["alice"], "watch_interval": 3600}
    with lifecycle.temporary("bench", lifecycle.Spec("forky", files=CALM, stock_python=True)) as node:
        condor.start_job(node)
        for name, took, ping in _quiet_runs(node, *targets):
            yield Figure(f"{name} / ping ({took:.2f} s / {ping:.2f} s)", took / ping, "x", targets[name])
        for name, took, ping in _quiet_runs(node, "harden", **every_role):
            yield Figure(f"{name} with every role / ping ({took:.2f} s / {ping:.2f} s)", took / ping, "x", 4)


def fleet() -> Figures:
    try:
        spec = lifecycle.Spec(files=CALM, stock_python=True)
        nodes = [lifecycle.start(f"wn{n:02}", spec, await_slots=False) for n in range(20)]
        for node in nodes:
            condor.await_slots(node)
        for node, queued in [(node, condor.submit(node)) for node in nodes]:
            condor.await_start(node, *queued)
        plays = (
            partial(playbooks.run, name, "--forks=10") for name in (ping_playbook(inventory.path().parent), "audit")
        )
        ping, audit = medians(*plays, runs=3)
        if playbooks.last_report()["summary"]["jobs"] != 20:
            raise LabError("the benchmark is void: the audit did not see every node's job")
    finally:
        lifecycle.stop_all()
    yield Figure("ping on 20 nodes", ping, "s")
    yield Figure("audit on 20 nodes", audit, "s")
    yield Figure("audit / ping", audit / ping, "x", 3)
