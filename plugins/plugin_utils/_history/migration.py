"""Turns a state of format 1 into today's. The reports that it was made from may be gone."""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict

from ...module_utils._engine.model.results import Finding
from ...module_utils._engine.rules import unaudited
from ...module_utils._engine.rules.base import Hit, Rule
from ...module_utils._engine.rules.catalog import RULES
from .._base.times import DAY, HOUR, iso
from .._model.parts import Header, HostPart
from .._model.playbooks import playbook_named
from .._report.comparison import Standing, compare
from .._report.groups import Group
from .._report.observation import Observation, role_of
from .._report.order import Arrival
from . import exits, findings, latest, nodes, stages, work
from .database import Row, put, rows, unpacked, value_of
from .losses import HOURLY_DAYS, Meter, add_losses, save_meter, spread
from .nodes import AUDIT, WHOLE_AUDIT, NodeRecord
from .record import add_answer
from .repairs import count_repair
from .schema import TABLES

_OLD_TABLES = ("reports", "runs", "nodes", "findings", "repairs", "changes", "exits", "orphans", "losses", "trend")
_COPIES = (
    "INSERT INTO reports (name) SELECT name FROM old_reports",
    "INSERT INTO runs (time, playbook, check_mode, nodes, repairs, changes)"
    " SELECT time, playbook, check_mode, nodes, repairs, changes FROM old_runs ORDER BY time, rowid",
    "INSERT INTO trend (time, critical, warning, unseen) SELECT time, critical, warning, unseen FROM old_trend",
    "INSERT INTO repairs (time, node, key, action, account, job, cpu_seconds, summary, proof, made_by)"
    " SELECT time, node, key, action, account, job, cpu_seconds, summary, proof, 'playbook' FROM old_repairs",
    "INSERT INTO changes (time, playbook, change, node) SELECT time, playbook, change, node FROM old_changes",
    "INSERT INTO changed_nodes (time, playbook, node, began) SELECT DISTINCT time, playbook, node, time FROM changes",
)
_RULES = {rule.id: rule for rule in (*RULES, *unaudited.RULES)}
_IN_ORDER = Arrival(now=0, is_live=True)


def _without_detail(row: Row) -> Finding:
    """Format 1 had a finding's words only while it was in the node's last result."""
    rule = _RULES.get(row["rule"]) or Rule(row["rule"], "warning", row["rule"], unaudited.setting_refused.remedy)
    finding = rule.finding(Hit(rule.cause))
    finding["key"] = row["key"]
    if row["severity"] == "waived":
        finding["waiver"] = {"reason": "It was waived.", "expires": None}
    else:
        finding["severity"] = row["severity"]
    return finding


def _last_look(database: sqlite3.Connection, row: Row) -> Observation:
    host: HostPart = unpacked(row["result"])
    host.pop("seen_at", None)
    header: Header = {
        "format": 1,
        "collection_version": "",
        "playbook": "audit",
        "check_mode": False,
        "generated_at": iso(row["seen_at"]),
        "compared_with": None,
    }
    for run in rows(database, "SELECT playbook, check_mode FROM old_runs WHERE time = ?", row["seen_at"]):
        if not playbook_named(run["playbook"]).explains:
            header["playbook"] = run["playbook"]
            header["check_mode"] = bool(run["check_mode"])
    return Observation.of(header, host, _IN_ORDER)


def _add_look(database: sqlite3.Connection, node: NodeRecord, row: Row) -> dict[str, Finding]:
    """Returns its findings by key."""
    look = _last_look(database, row)
    host = look.host
    node.advance(AUDIT, look.moment)
    node.advance(WHOLE_AUDIT, look.moment)
    node.scope = compare(findings.known(database, node), look.sight()).known.scope
    node.summary = host.get("node")
    node.reason = host.get("reason")
    node.unknowns = host["unknowns"]
    node.notes = host.get("notes", [])
    if not look.only_predicts:
        node.pending = host.get("pending", [])
    if node.problem is None:
        node.status = look.status
    work.update_failures(node, look)
    work.add_unrepaired(node, look)
    work.update_predictions(node, look)
    listed = ""
    for line in (row["job_list"] or "").splitlines():
        job, slot, account = line.split(" ", 2)
        listed += f"{job} {slot} - {account}\n"
    put(database, "jobs", node=node.name, listed=listed, trees=row["jobs"])
    return {finding["key"]: finding for finding in host["findings"]}


def _roles_ran_last_at(database: sqlite3.Connection) -> int:
    times = [0]
    for time, playbook in database.execute("SELECT time, playbook FROM old_runs WHERE NOT check_mode"):
        if playbook_named(playbook).role_results:
            times.append(time)
    return max(times)


def _add_findings(
    database: sqlite3.Connection, node: NodeRecord, old_rows: list[Row], found: dict[str, Finding], roles_ran_at: int
) -> None:
    """Format 1 let any audit resolve what only a role can find."""
    for row in old_rows:
        since, resolved_at = row["since"], row["resolved_at"]
        if resolved_at is None and row["key"] in found:
            findings.add_standing(database, node.name, Standing(found[row["key"]], since, node.seen_at or since))
            continue
        standing = Standing(_without_detail(row), since, since, "carried")
        if resolved_at is None or (role_of(standing.finding) is not None and since >= roles_ran_at):
            findings.add_standing(database, node.name, standing)
        else:
            findings.add_resolved(database, node.name, standing, resolved_at)


def _add_meters(database: sqlite3.Connection, node: NodeRecord, found: dict[str, Finding]) -> None:
    for row in rows(database, "SELECT * FROM old_orphans WHERE node = ?", node.name):
        group = Group(row["key"], None, row["account"], [], 0, 0, row["seen_at"])
        if row["key"] in found:
            group = Group.of(found[row["key"]], row["seen_at"])._replace(account=row["account"])
        stands = value_of(database, "SELECT 1 FROM findings WHERE node = ? AND key = ?", node.name, row["key"])
        save_meter(database, node.name, Meter(group, row["cpu_seconds"], is_gone=not stands))


def _add_nodes(database: sqlite3.Connection) -> None:
    roles_ran_at = _roles_ran_last_at(database)
    old_findings = defaultdict(list)
    for row in rows(database, "SELECT * FROM old_findings ORDER BY since, rowid"):
        old_findings[row["node"]].append(row)
    for row in rows(database, "SELECT * FROM old_nodes"):
        node = NodeRecord(row["name"], row["status"], row["tried_at"], row["problem"], row["seen_at"], row["report"])
        explained = unpacked(row["explained"])
        if explained:
            node.explained = [exits.explanation_of(explained, explained["time"])]
        if explained and node.status is None and exits.is_of_copied_logs(node.name, explained):
            latest.say(database, "copied logs", explained["time"], _IN_ORDER, node.explained[0])
            database.execute("UPDATE old_exits SET node = ? WHERE node = ?", (exits.COPIED, node.name))
            continue
        found = _add_look(database, node, row) if row["result"] else {}
        _add_findings(database, node, old_findings[node.name], found, roles_ran_at)
        _add_meters(database, node, found)
        nodes.save(database, node)


def _add_losses(database: sqlite3.Connection) -> None:
    """They were by day."""
    last_run = value_of(database, "SELECT max(time) FROM old_runs") or 0
    by_time: dict[tuple[int, str], float] = defaultdict(float)
    for day, account, seconds in database.execute("SELECT day, account, cpu_seconds FROM old_losses").fetchall():
        if day < last_run - (HOURLY_DAYS - 1) * DAY:
            by_time[day, account] += seconds
            continue
        for time, share in spread(day, min(day + DAY, max(last_run, day + HOUR)), seconds):
            by_time[time, account] += share
    add_losses(database, by_time)


def _add_what_was_said(database: sqlite3.Connection) -> None:
    for run in rows(database, "SELECT * FROM old_runs WHERE pool NOTNULL ORDER BY time, rowid"):
        said = unpacked(run["pool"])
        if "pool" in said:
            add_answer(database, said["pool"], said.get("outcomes", []), run["time"], _IN_ORDER)
        if "progress" in said and not (run["check_mode"] and playbook_named(run["playbook"]).changes_nodes):
            stages.add_progress(database, said["progress"], {}, run["time"], _IN_ORDER)


def _note_pruning(database: sqlite3.Connection) -> None:
    """Format 1 did not. It left the trend of the runs that it took."""
    first_run = value_of(database, "SELECT min(time) FROM runs")
    if value_of(database, "SELECT 1 FROM trend WHERE time < ?", first_run):
        latest.say(database, "pruned before", first_run, _IN_ORDER, {})


def migrate(database: sqlite3.Connection) -> None:
    """Within a turn, so a run that is killed meanwhile leaves the old state."""
    for table in _OLD_TABLES:
        database.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    for statement in (*TABLES, *_COPIES):
        database.execute(statement)
    for time, account in database.execute("SELECT time, account FROM repairs").fetchall():
        count_repair(database, time, account)
    _add_nodes(database)
    for node, detail in database.execute("SELECT node, detail FROM old_exits").fetchall():
        exits.add_exit(database, node, json.loads(detail))
    _add_losses(database)
    _add_what_was_said(database)
    _note_pruning(database)
    for table in _OLD_TABLES:
        database.execute(f"DROP TABLE old_{table}")
