"""A node that fails every job at once, and the jobs that it swallows."""

from __future__ import annotations

import json

from . import condor, playbooks
from .host import wait_for
from .node import Node

PAYLOAD = "/srv/payload"
FAULTS = {"failed starts": None, "crashes": "kill -SEGV $$", "quick exit codes": "exit 3"}
WATCH = {"interval": 3600, "quarantine": True}


def mend(node: Node, seconds: float = 2) -> None:
    node.write(PAYLOAD, f"#!/bin/sh\nsleep {seconds}\n", "755")


def plant(node: Node, fault: str) -> None:
    script = FAULTS[fault]
    if script is None:
        node.run(f"rm {PAYLOAD}")
    else:
        node.write(PAYLOAD, f"#!/bin/sh\n{script}\n", "755")


def queue_jobs(schedd: Node, count: int, user: str = "alice", more: str = "") -> str:
    """Each runs its node's payload. Returns their cluster."""
    description = (
        f"executable = {PAYLOAD}\ntransfer_executable = false\nrequest_memory = 64\nrequest_disk = 1024\n"
        f"should_transfer_files = yes\n{more}\nqueue {count}\n"
    )
    return condor.queue(schedd, description, user).partition(".")[0]


def watch(node: Node) -> None:
    """With the quarantine, until the startd has heard from it."""
    assert playbooks.module(node, "watch", WATCH)["findings"] == []
    await_refusing(node, "")


def refused(node: Node) -> str:
    """The accounts, as the startd has them."""
    asked = 'condor_status -direct "$(head -n 1 /var/log/condor/.startd_address)" -af RoostRefusedAccounts'
    return node.run(f"{asked} | head -n 1")


def await_refusing(node: Node, accounts: str, timeout: float = 180) -> None:
    wait_for(f"{node.name} to refuse {accounts!r}", lambda: refused(node) == accounts, timeout)


def steps(node: Node, user: str = "alice") -> list[str]:
    lines = node.run("cat /var/lib/roost/quarantine.jsonl || true").splitlines()
    return [entry["step"] for entry in map(json.loads, lines) if entry["user"] == user]


def ended_runs(node: Node) -> int:
    return int(node.run("cat /var/log/condor/startd_history* 2>/dev/null | grep -c '^[*][*][*]' || true"))
