"""The pool's state beside the reports, and the CSV files that are made from it."""

import contextlib
import csv
import json
import multiprocessing
import os
import resource
import signal
import sqlite3
import time

import pytest
from ansible_collections.roost.htcondor.plugins.module_utils._engine.base.errors import RoostError
from ansible_collections.roost.htcondor.plugins.plugin_utils._history import intake, record, turns
from ansible_collections.roost.htcondor.plugins.plugin_utils._history.prune import checked_age
from ansible_collections.roost.htcondor.plugins.plugin_utils._page.data import pool_data
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.request import HistoryOptions
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.write import Request, write_report
from ansible_collections.roost.htcondor.plugins.plugin_utils._report.hosts import host_part

from lab.host import CHECKOUT
from tools.fleet import finding, generate, host, looked_at, repair_of, write_old_report
from tools.folder import as_text

FORK = multiprocessing.get_context("fork")
UNREACHABLE = {"roost_audit_result": {"unreachable": True, "msg": "no route"}}


def write(folder, hosts, playbook="audit", **options):
    return as_text(write_report(Request(playbook, folder, history=HistoryOptions(**options)), hosts.items())[1])


def state(folder):
    with turns.opened(folder) as opened:
        data = pool_data(opened, int(time.time()))
    lists = {name: part["rows"] for name, part in data.items() if isinstance(part, dict) and "rows" in part}
    return {**data, **lists, "nodes": {node["name"]: node for node in data["nodes"]}}


def days_ago(moment):
    return round((time.time() - moment) / 86400)


def standing(folder, name):
    return {one["rule"]: days_ago(one["since"]) for one in state(folder)["nodes"][name]["result"]["findings"]}


def rows(folder, name):
    with (folder / name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_partial_run_updates_only_its_nodes(tmp_path):
    write_old_report(tmp_path, {name: host([finding("cgroup-v1")]) for name in "abcd"}.items(), 3)
    write(tmp_path, {"a": host([]), "c": host_part("audit", UNREACHABLE), "d": host_part("audit", {})})
    nodes = state(tmp_path)["nodes"]
    assert {name: (node["status"], days_ago(node["seen_at"])) for name, node in nodes.items()} == {
        "a": ("clean", 0),
        "b": ("findings", 3),
        "c": ("unreachable", 3),
        "d": ("findings", 3),
    }
    assert (nodes["c"]["problem"], standing(tmp_path, "c")) == ("connection: no route", {"cgroup-v1": 3})
    assert list(json.loads((tmp_path / "report.json").read_text())["hosts"]) == ["a", "c", "d"]


def test_a_finding_stands_since_it_was_first_seen_and_only_a_whole_look_resolves_it(tmp_path):
    both = [finding("cgroup-v1"), finding("unit-copied")]
    half_seen = {**host(both[:1]), "unknowns": [{"part": "unit", "reason": "why"}]}
    for ago, part in ((9, host(both)), (7, host(both[1:])), (5, host(both)), (3, half_seen)):
        write_old_report(tmp_path, [("a", part)], ago)
    write(tmp_path, {"a": host(both)})
    write(tmp_path, {"a": {**host([]), "exits": []}}, "explain")
    assert standing(tmp_path, "a") == {"cgroup-v1": 5, "unit-copied": 9}
    write_old_report(tmp_path, [("a", host(both))], 20)
    write(tmp_path, {})
    assert (standing(tmp_path, "a"), days_ago(state(tmp_path)["nodes"]["a"]["seen_at"])) == (
        {"cgroup-v1": 5, "unit-copied": 20},
        0,
    )


@pytest.mark.parametrize("name", ["report.json", "report-20261225T120000Z-repair.json"])
def test_a_released_report_opens_as_history_without_its_secrets(tmp_path, name):
    text = (CHECKOUT / "tests/released/056f644/report.json").read_text()
    released = json.loads(text)
    (tmp_path / name).write_text(text.replace("sleep 9000", "mysql -phunter2"))
    assert "sleep 9000" in text
    write(tmp_path, {"new": host([])})
    found = state(tmp_path)
    for node, part in released["hosts"].items():
        assert [one["key"] for one in found["nodes"][node]["result"]["findings"]] == [
            one["key"] for one in part["findings"]
        ]
    assert (len(found["runs"]), "hunter2" in json.dumps(found), "mysql -p<hidden>" in json.dumps(found)) == (
        2,
        False,
        True,
    )


def test_an_orphans_cpu_counts_once_and_on_the_days_when_it_was_used(tmp_path):
    for ago, hours in ((4, 10), (2, 58)):
        write_old_report(tmp_path, [("a", host([finding("orphan-process", "cms", hours)]))], ago)
    ended = {
        **host([]),
        "repairs": [
            repair_of(finding("orphan-process", "cms", 106)),
            repair_of(finding("orphan-process", "x", 9, 5), "planned"),
        ],
    }
    write(tmp_path, {"a": ended}, "repair", csv_period="day")
    by_day = rows(tmp_path, "accounts.csv")
    assert sum(float(row["core_hours_lost"]) for row in by_day) == pytest.approx(106, abs=0.05)
    assert ([float(row["core_hours_lost"]) for row in by_day[-4:-1]], by_day[-1]["repairs"]) == ([24] * 3, "1")
    assert [(row["account"], row["node"], row["core_hours"]) for row in rows(tmp_path, "repairs.csv")] == [
        ("cms", "a", "106.0")
    ]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "a;=1+1", 'a","=1+1'])
def test_no_cell_of_the_csv_is_a_formula(tmp_path, text):
    repair = {**repair_of(finding("orphan-process", text, 1)), "summary": text, "proof": text, "job": text}
    write(tmp_path, {text: {**host([]), "repairs": [repair]}}, "repair")
    cells = [cell for name in ("repairs.csv", "accounts.csv") for row in rows(tmp_path, name) for cell in row.values()]
    assert sum(cell.replace("'", "") == text for cell in cells) >= 6
    assert [cell for cell in cells for part in cell.split(";") if part.strip().startswith(tuple("=+-@"))] == []


def in_children(*works):
    children = [FORK.Process(target=work) for work in works]
    for child in children:
        child.start()
    for child in children:
        child.join()
    return [child.exitcode for child in children]


def test_runs_at_the_same_time_lose_nothing(tmp_path):
    assert in_children(*(lambda n=n: write(tmp_path, {f"wn{n}": host([])}) for n in range(6))) == [0] * 6
    assert (len(state(tmp_path)["nodes"]), len(state(tmp_path)["runs"])) == (6, 6)


@pytest.mark.parametrize("moment", ["add", "finish"])
def test_a_run_that_is_killed_is_taken_in_by_the_next(tmp_path, moment):
    def killed():
        whole = getattr(record.Recorder, moment)
        setattr(record.Recorder, moment, lambda *a, **k: (whole(*a, **k), os.kill(os.getpid(), signal.SIGKILL)))
        write(tmp_path, {"b": {**host([]), "repairs": [repair_of(finding("orphan-process", "cms", 5))]}}, "repair")

    write(tmp_path, {"a": host([])})
    assert in_children(killed) == [-signal.SIGKILL]
    write(tmp_path, {"c": host([])})
    found = state(tmp_path)
    assert (list(found["nodes"]), len(found["repairs"]), found["lost_by_account"][0]["ever"]) == (
        ["a", "b", "c"],
        1,
        pytest.approx(18000),
    )


@pytest.mark.parametrize(("room", "nodes"), [(1000, 1), (60_000, 61)], ids=["for-the-report", "for-the-state"])
def test_a_disk_that_is_full_loses_nothing_that_was_written(tmp_path, room, nodes):
    def without_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        with contextlib.suppress(OSError):
            write(tmp_path, dict(generate(60, jobs=0)))

    write(tmp_path, {"a": host([])})
    page = (tmp_path / "report.html").read_text()
    assert in_children(without_room) == [0]
    assert ((tmp_path / "report.html").read_text(), list(tmp_path.glob(".*"))) == (page, [])
    assert json.loads((tmp_path / "report.json").read_text())["hosts"]
    write(tmp_path, {})
    assert len(state(tmp_path)["nodes"]) == nodes


def test_damage_is_told_and_nothing_is_overwritten(tmp_path):
    write(tmp_path, {"a": host([])})
    whole = (tmp_path / "report.json").read_text()
    (tmp_path / "report-20200101T000000Z-audit.json").write_text(whole.replace('"a"', '"cut"')[:-20])
    assert "report-20200101T000000Z-audit.json is not in the history" in write(tmp_path, {})
    (tmp_path / "pool.sqlite").write_text("junk" * 100)
    assert "The page shows only this run" in write(tmp_path, {"b": host([])})
    (tmp_path / "pool.sqlite").rename(tmp_path / "moved")
    write(tmp_path, {})
    assert (list(state(tmp_path)["nodes"]), (tmp_path / "moved").read_text()) == (["a", "b"], "junk" * 100)


def test_the_state_of_a_later_release_is_left_as_it_is(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "pool.sqlite")) as later:
        later.execute("PRAGMA user_version = 3")
    with pytest.raises(RoostError, match="upgrade the collection"):
        write(tmp_path, {})
    assert [path.name for path in tmp_path.iterdir()] == ["pool.sqlite"]


def test_pruning_takes_old_detail_and_keeps_the_sums(tmp_path):
    ended = {**host([finding("cgroup-v1")]), "repairs": [repair_of(finding("orphan-process", "cms", 5))]}
    old = write_old_report(tmp_path, [("a", ended), ("retired", host([]))], 100, "repair")
    recent = write_old_report(tmp_path, [("a", host([finding("cgroup-v1")]))], 10)
    write(tmp_path, {})
    assert (old.exists(), len(state(tmp_path)["repairs"])) == (True, 1)
    write(tmp_path, {"a": looked_at(host([finding("cgroup-v1")]), time.time())}, prune_age=checked_age("90d"))
    found = state(tmp_path)
    assert (old.exists(), recent.exists(), found["repairs"], list(found["nodes"])) == (False, True, [], ["a"])
    assert (standing(tmp_path, "a"), days_ago(found["trend"][0]["time"]), len(found["lost_by_account"])) == (
        {"cgroup-v1": 100},
        100,
        1,
    )
    with pytest.raises(RoostError, match="at least a day"):
        checked_age(90)


def test_the_page_of_a_large_pool_has_only_the_first_processes_of_each_list(tmp_path, monkeypatch):
    orphan = finding("orphan-process")
    orphan["evidence"]["processes"] *= 9
    monkeypatch.setattr(intake, "_SMALL_REPORT", 0)
    write(tmp_path, {"a": {**host([orphan]), "repairs": [repair_of(orphan, "planned")]}}, "repair")

    def lengths():
        node = state(tmp_path)["nodes"]["a"]
        listed = (node["result"]["findings"][0]["evidence"], node["predicted"][0]["repairs"][0])
        return tuple(len(one["processes"]) for one in listed)

    assert lengths() == (9, 9)
    write(tmp_path, {f"wn{number}": host([]) for number in range(500)})
    assert lengths() == (5, 5)
