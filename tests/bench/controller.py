"""Benchmarks of the controller: a live fleet, and the report of a large generated one."""

from __future__ import annotations

import json
import resource
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

from _engine.base.names import ROLES
from ansible_collections.roost.htcondor.plugins.plugin_utils._report.write import Request, write_report

from lab import condor, inventory, lifecycle, playbooks
from lab.host import LabError, run
from lab.machine import CALM
from lab.node import Node
from tools import browser
from tools.fleet import generate

from .figures import Figure, Figures, medians, seconds

_PING = [{"hosts": "all", "gather_facts": False, "become": True, "tasks": [{"ansible.builtin.ping": {}}]}]


def _ping_playbook(folder: Path) -> str:
    (folder / "ping.yml").write_text(json.dumps(_PING))
    return str(folder / "ping.yml")


def _quiet_runs(node: Node, *names: str, **variables: Any) -> Iterator[tuple[str, float, float]]:
    """The run that warms up makes all the changes."""
    ping = _ping_playbook(inventory.path().parent)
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
            partial(playbooks.run, name, "--forks=10") for name in (_ping_playbook(inventory.path().parent), "audit")
        )
        ping, audit = medians(*plays, runs=3)
        if playbooks.last_report()["summary"]["jobs"] != 20:
            raise LabError("the benchmark is void: the audit did not see every node's job")
    finally:
        lifecycle.stop_all()
    yield Figure("ping on 20 nodes", ping, "s")
    yield Figure("audit on 20 nodes", audit, "s")
    yield Figure("audit / ping", audit / ping, "x", 3)


@cache
def _results(count: int) -> dict[str, str]:
    """A playbook, too, holds all results as JSON strings."""
    return {name: json.dumps(part) for name, part in generate(count, jobs=64)}


def _peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _write(folder: Path, count: int) -> None:
    """Each report but the first is compared with the one before."""
    write_report(Request("audit", folder), ((name, json.loads(text)) for name, text in _results(count).items()))


def _through_ansible(folder: Path) -> Figures:
    """Each host's interpreter is a script that answers with a generated result."""
    hosts = {}
    for name, part in generate(500, jobs=64):
        (folder / name).write_text(json.dumps({"changed": False, "status": part["status"], "json": json.dumps(part)}))
        script = folder / f"python-{name}"
        script.write_text(f"#!/bin/sh\ncat > /dev/null; cat {folder / name}\n")
        script.chmod(0o755)
        hosts[name] = {"ansible_python_interpreter": str(script)}
    shared = {"ansible_connection": "local", "ansible_pipelining": True, "ansible_become": False}
    (folder / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts, "vars": shared}}))
    play = ("ansible-playbook", "-i", folder / "hosts.json", "--forks=10", "-e", f"roost_report_dir={folder}/report")
    yield Figure(
        "ping on 500 generated hosts, by ansible-playbook", seconds(lambda: run(*play, _ping_playbook(folder))), "s"
    )
    yield Figure(
        "audit on 500 generated hosts, by ansible-playbook", seconds(lambda: run(*play, "roost.htcondor.audit")), "s"
    )
    if playbooks.last_report(folder / "report")["summary"]["jobs"] < 30000:
        raise LabError("the benchmark is void: the report lacks hosts")


def _reports(folder: Path) -> Figures:
    with ProcessPoolExecutor(1) as small, ProcessPoolExecutor(1) as large:
        processes = {1250: small, 5000: large}

        def write(count: int, times: int) -> None:
            for _ in range(times):
                processes[count].submit(_write, folder / str(count), count).result()

        # Both take about as long this way, so a short slow spell cannot hit only one.
        four_small, one_large = medians(partial(write, 1250, 4), partial(write, 5000, 1), runs=3)
        for count, took in ((1250, four_small / 4), (5000, one_large)):
            yield Figure(f"report of {count:,} hosts with 64 jobs each", took, "s", 20)
            yield Figure(
                f"report of {count:,} hosts: peak memory", processes[count].submit(_peak_mb).result(), "MB", 1000
            )
        yield Figure("growth for 4 times the hosts", 4 * one_large / four_small, "x", 4.4)


def report() -> Figures:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        folder = Path(name)
        yield from _reports(folder)
        page = folder / "5000/report.html"
        yield Figure("its page", page.stat().st_size / 1e6, "MB")
        with browser.opened(page) as chromium:
            yield Figure("its page: load", seconds(chromium.refresh), "s")
            yield Figure(
                "its page: type a filter of 6 letters", seconds(lambda: browser.filter_by(chromium, "orphan")), "s"
            )
            yield Figure("its page: open a node", seconds(lambda: browser.open_first_node(chromium)), "s")
        yield from _through_ansible(folder)
