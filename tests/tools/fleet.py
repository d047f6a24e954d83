"""Generated hosts, in the form that audit_info returns."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from typing import Any

from _engine.model.results import Evidence, Finding
from _engine.rules.base import Hit
from _engine.rules.catalog import RULES

_RULES = {rule.id: rule for rule in RULES}
_VERSIONS = ("23.0.19", "23.9.6", "24.0.8", "24.0.8", "25.0.1", "25.0.1")
_ACCOUNTS = ("atlas", "cms", "lhcb", "alice")


def finding(rule: str, user: str = "atlas001", cpu_hours: float = 0) -> Finding:
    evidence: Evidence = {"user": user, "cpu_seconds": cpu_hours * 3600} if rule == "orphan-process" else {}
    return _RULES[rule].finding(Hit(f"a generated {rule}", evidence=evidence))


def _job(number: int, chance: random.Random) -> dict[str, Any]:
    pid, job, slot = chance.randrange(1000, 4000000), f"{chance.randrange(10**7)}.0", f"slot1_{number}"
    commands = ("/bin/bash pilot.sh", f"apptainer exec --pid image run {job}", f"payload --input data{pid}.root")
    return {
        "id": job,
        "global_id": f"ap1.example.org#{job}#1772366400",
        "slot": slot,
        "user": f"{chance.choice(_ACCOUNTS)}001",
        "starter_pid": pid - 1,
        "root_pid": pid,
        "cgroup": f"/system.slice/htcondor/condor_var_lib_condor_execute_{slot}@wn.example.org",
        "suspended": False,
        "memory_bytes": chance.randrange(1 << 31),
        "memory_limit_bytes": 1 << 31,
        "pid_count": len(commands),
        "processes": [
            {"pid": pid + depth, "ppid": pid + depth - 1, "depth": depth, "state": "S", "command": command}
            for depth, command in enumerate(commands)
        ],
    }


def host(findings: Sequence[Finding], jobs: int = 0, version: str = "25.0.1", seed: int = 0) -> dict[str, Any]:
    chance = random.Random(seed)
    old = version.startswith("23.0")
    facts = {"systemd_version": "239" if old else "252", "cgroup_mode": "v1" if old else "v2", "unit": "condor.service"}
    return {
        "status": "findings" if findings else "clean",
        "unknowns": [],
        "jobs": [_job(number + 1, chance) for number in range(jobs)],
        "findings": list(findings),
        "node": {"condor_version": version, **facts},
    }


def generate(count: int, jobs: int) -> Iterator[tuple[str, Any]]:
    for number in range(count):
        chance = random.Random(number)
        rack = random.Random(number // 40).randrange(len(_VERSIONS))
        version = _VERSIONS[rack]
        found = [finding(rule) for rule in {0: ["cgroup-v1"], 1: ["version-has-known-bugs"]}.get(rack, [])]
        found += [finding("delegation-off")] if number % 200 in range(120, 136) else []
        if chance.random() < 0.04:
            found += [finding("orphan-process", f"{chance.choice(_ACCOUNTS)}001", chance.uniform(1, 400))]
            found += [finding("stale-cgroup")]
        part = host(found, jobs, version, number)
        if chance.random() < 0.015:
            unknowns = [{"part": "connection", "reason": "no route to host"}]
            part = {"status": "unreachable", "unknowns": unknowns, "jobs": [], "findings": []}
        yield f"wn{number + 1:04}", part
