"""The causes that explain gives for the end of a run. docs/explain.md has the evidence for each."""

from __future__ import annotations

from typing import Literal

Cause = Literal[
    "memory-limit",
    "node-out-of-memory",
    "out-of-memory",
    "systemd-oomd",
    "input-transfer-failed",
    "output-transfer-failed",
    "start-failed",
    "cgroup-busy",
    "held",
    "removed-or-evicted",
    "starter-died",
    "service-killed",
    "shadow-lost",
    "shadow-failed",
    "process-group-kill",
    "killed-from-outside",
    "killed-by-same-account",
    "killed-by-itself",
    "killed-by-another-job",
    "killed-by-htcondor",
    "killed-by-kernel",
    "resource-limit",
    "crashed",
    "ended-by-repair",
    "unknown",
    "exited",
]
SenderKind = Literal[
    "own-job",
    "other-job",
    "hook",
    "htcondor",
    "kernel",
    "systemd-oomd",
    "repair",
    "unit",
    "cron",
    "login",
    "container",
    "docker",
]
