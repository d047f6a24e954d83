"""Generated hosts, in the form that audit_info returns."""

from __future__ import annotations

import json
import random
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from _engine.model.results import Evidence, Finding
from _engine.rules import unaudited
from _engine.rules.base import Hit
from _engine.rules.catalog import RULES

_RULES = {rule.id: rule for rule in RULES}
_VERSIONS = ("23.0.19", "23.9.6", "24.0.8", "24.0.8", "25.0.1", "25.0.1")
_ACCOUNTS = ("atlas", "cms", "lhcb", "alice")


def finding(rule: str, user: str = "atlas001", cpu_hours: float = 0, pid: int = 4711) -> Finding:
    if rule != "orphan-process":
        return _RULES[rule].finding(Hit(f"a generated {rule}"))
    command = "/usr/bin/python3 /srv/pilot/payload.py --seed=<hidden>"
    evidence: Evidence = {
        "user": user,
        "job": f"{pid + 7}.0",
        "cpu_seconds": cpu_hours * 3600,
        "age_seconds": round(cpu_hours * 3600),
        "proof": "it is in a job's cgroup whose starter is gone",
        "command": command,
        "processes": [{"pid": pid, "ppid": 1, "depth": 0, "state": "R", "command": command}],
    }
    summary = f"1 orphan process of {user} from job {pid + 7}.0 (pid {pid}, {cpu_hours:.0f} h of CPU): {command}"
    return _RULES[rule].finding(Hit(summary, str(pid) if pid != 4711 else "", [pid], evidence=evidence))


def orphan(number: int, hours: float, age: float, pids: Sequence[int] = (), user: str = "cms") -> Finding:
    """The orphans of one job. Their key names the oldest, as on a node."""
    pids = pids or [number]
    found = finding("orphan-process", user, hours, pids[0])
    cgroup = f"/htcondor/slot1_{number}"
    evidence: Evidence = {**found["evidence"], "age_seconds": round(age), "slot": f"slot1_{number}"}
    key = f"orphan-process:boot:{cgroup}:{pids[0]}:1"
    return {**found, "key": key, "cgroup": cgroup, "pids": list(pids), "pid_count": len(pids), "evidence": evidence}


def refusal(role: str) -> Finding:
    return unaudited.setting_refused.finding(Hit(f"{role}: it would break jobs", role))


def role_result(role: str, predicted: bool = False, **fields: Any) -> dict[str, Any]:
    """As a role's task registers it."""
    empty: dict[str, Any] = {"changes": [], "findings": [], "pending_steps": [], "unproven": False}
    return {"role": role, "predicted": predicted, **empty, **fields}


def job_exit(job: str, time: float, cause: str = "memory-limit", **fields: Any) -> dict[str, Any]:
    ended = datetime.fromtimestamp(time, UTC).isoformat()
    about = {"job": job, "pid": int(float(job)), "signal": 9, "exit_code": None, "cause": cause, "sender": None}
    words = {"summary": f"job {job} died: {cause}", "advice": f"Mend {cause}.", "evidence": []}
    where = {"slot": "slot1_1", "user": "cms", "submitter": "ap1", "starter_pid": 1}
    return {**about, **words, **where, "time": ended, "started": None, **fields}


def explained(exits: Sequence[Any], job: str | None = None, **fields: Any) -> dict[str, Any]:
    """A host, in the form that job_exit_info returns."""
    empty: dict[str, Any] = {"unknowns": [], "jobs": [], "findings": [], "patterns": [], "notes": []}
    sources = [{"source": "StarterLog", "since": None}]
    told = {"exits": list(exits), "exit_count": len(exits), "asked": {"job": job, "copied_logs": False}}
    return {"status": "clean", **empty, "sources": sources, **told, **fields}


def repair_of(orphan: Finding, outcome: str = "done") -> dict[str, Any]:
    about = {name: orphan[name] for name in ("key", "summary", "cgroup", "pids")}
    return {"action": "end", "outcome": outcome, **about, **orphan["evidence"]}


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


def looked_at(part: dict[str, Any], time: float, boot: str = "first") -> dict[str, Any]:
    """With the node's own clocks, which the results of the earlier releases lack."""
    return {**part, "looked": {"time": time, "boot": boot, "uptime": time}}


def _orphans(number: int, day: int) -> tuple[list[Finding], list[dict[str, Any]]]:
    """Those that it has on that day, and those that are repaired then. That happens once a week."""
    chance = random.Random(f"{number} {day // 7}")
    has_one, born, user = chance.random() < 0.08, chance.randrange(7), f"{chance.choice(_ACCOUNTS)}001"
    if not has_one or day % 7 < born:
        return [], []
    orphan = finding(
        "orphan-process", user, 24 * (day % 7 - born) + chance.uniform(1, 24), chance.randrange(5000, 10**6)
    )
    return ([], [repair_of(orphan)]) if day % 7 == 6 else ([orphan, finding("stale-cgroup")], [])


def generate(count: int, jobs: int, day: int = 4) -> Iterator[tuple[str, Any]]:
    for number in range(count):
        chance = random.Random(f"{number} on {day}")
        rack = random.Random(number // 40).randrange(len(_VERSIONS))
        version = _VERSIONS[rack]
        found = [finding(rule) for rule in {0: ["cgroup-v1"], 1: ["version-has-known-bugs"]}.get(rack, [])]
        found += [finding("delegation-off")] if number % 200 in range(120, 136 + max(0, 30 - day)) else []
        orphans, repairs = _orphans(number, day)
        part = host(found + orphans, jobs, version, number) | ({"repairs": repairs} if repairs else {})
        if chance.random() < 0.015:
            unknowns = [{"part": "connection", "reason": "no route to host"}]
            part = {"status": "unreachable", "unknowns": unknowns, "jobs": [], "findings": []}
        yield f"wn{number + 1:04}", part


def write_old_report(folder: Path, hosts: Iterable[tuple[str, Any]], days_ago: float, playbook: str = "audit") -> Path:
    """As the dated copy that a run left then."""
    then = datetime.now(UTC) - timedelta(days=days_ago)
    header = {"format": 1, "collection_version": "0.2.0", "playbook": playbook, "check_mode": False}
    path = folder / f"report-{then:%Y%m%dT%H%M%SZ}-{playbook}.json"
    folder.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({**header, "generated_at": f"{then:%Y-%m-%dT%H:%M:%SZ}", "hosts": dict(hosts)}))
    return path


def write_past(folder: Path, count: int, days: int) -> None:
    """One report a day, up to yesterday."""
    for day in range(days):
        write_old_report(folder, generate(count, 0, day), days - day, "repair" if day % 7 == 6 else "audit")
