"""The pool's state under wrong clocks, late reports, merges, readers and damage."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from ansible_collections.roost.htcondor.plugins.plugin_utils._history import turns
from ansible_collections.roost.htcondor.plugins.plugin_utils._report.hosts import host_part

from tools.fleet import explained, finding, host, job_exit, looked_at, orphan, repair_of, role_result
from tools.folder import DAY, HOUR, Folder, schedds_say
from tools.stranger import check_schema

CRITICAL = host([finding("delegation-off")])
UNREACHABLE = host_part("audit", {"roost_audit_result": {"unreachable": True, "msg": "no route"}})


@pytest.fixture
def folder(tmp_path):
    folder = Folder(tmp_path / "pool")
    yield folder
    check_schema(folder.report)


def elsewhere(folder, name, playbook, hosts, skew=0, **request):
    other = Folder(folder.path.with_name(name), folder.now)
    other.skew = skew
    other.run(playbook, hosts, **request)
    folder.now = other.now
    return other.path


def dated(folder):
    return len(list(folder.path.glob("report-*.json")))


@pytest.mark.parametrize("skew", [400 * DAY, -400 * DAY])
@pytest.mark.parametrize("hosts", [{"a": host([])}, dict.fromkeys("abc", host([])), {"a": UNREACHABLE}])
def test_a_wrong_clock_of_the_controller_freezes_nothing_and_prunes_nothing(folder, skew, hosts):
    folder.run("audit", {"a": host([])})
    folder.skew = skew
    folder.run("audit", hosts, prune_age=30 * DAY)
    says = "Not pruned" if hosts["a"] is UNREACHABLE else "This run is dated by theirs"
    assert (dated(folder), says in folder.terminal) == (2, True)
    folder.skew = 0
    folder.run("audit", {"a": CRITICAL})
    page = folder.page
    assert (folder.standing("a"), page["runs"]["rows"][0]["time"]) == (["delegation-off"], folder.now)
    assert (page["trend"][-1]["critical"], page["comparison"]["new"]["total"]) == (1, 1)


def test_a_clock_that_nothing_can_settle_prunes_nothing(folder):
    folder.run("audit", {"a": host([])})
    folder.skew = 400 * DAY
    folder.run("audit", {"a": UNREACHABLE})
    folder.run("audit", {"a": host([])}, prune_age=30 * DAY)
    assert dated(folder) == 3


def test_a_wrong_clock_of_one_node_neither_dates_a_run_nor_freezes_the_node(folder):
    folder.run("audit", {"a": host([])})
    folder.run("audit", {"a": looked_at(host([]), folder.now + 400 * DAY, "second")}, prune_age=30 * DAY)
    assert (folder.node("a")["seen_at"], dated(folder)) == (folder.now, 2)
    folder.run("audit", {"a": looked_at(CRITICAL, folder.now + HOUR, "third")})
    assert folder.standing("a") == ["delegation-off"]


def test_a_node_that_is_restored_from_a_snapshot_is_not_frozen(folder):
    folder.run("audit", {"a": host([])})
    folder.run("audit", {"a": {**CRITICAL, "looked": {"time": folder.now + HOUR, "boot": "first", "uptime": 5}}})
    assert folder.standing("a") == ["delegation-off"]


@pytest.mark.parametrize("boot", ["first", "second"])
def test_a_slow_run_keeps_its_failure_and_does_not_replace_a_later_look(folder, boot):
    folder.run("audit", {"a": host([])})
    registered = {
        "roost_audit_result": looked_at(host([]), folder.now + 1),
        "roost_watch_result": role_result("watch", failed=True, msg="it broke"),
    }
    folder.run("audit", {"a": looked_at(CRITICAL, folder.now + HOUR, boot)})
    written = folder.run("harden", {"a": host_part("harden", registered)})["a"]
    assert (folder.standing("a"), folder.node("a")["status"]) == (["delegation-off"], "failed")
    assert ("resolved" in written, written["standing"][0]["key"]) == (False, "delegation-off")


def test_a_late_report_adds_what_no_later_look_could_have_seen(folder):
    late = elsewhere(folder, "late", "audit", {"a": CRITICAL})
    folder.run("audit", {"a": {**host([]), "unknowns": [{"part": "unit", "reason": "it did not answer"}]}})
    shutil.copy(next(late.glob("report-*.json")), folder.path)
    folder.run("audit", {})
    assert (folder.standing("a"), folder.node("a")["status"]) == (["delegation-off"], "unknown")


def test_merge_does_not_prefer_an_older_result_in_a_newer_merged_report(folder):
    clean = elsewhere(folder, "clean", "audit", {"a": host([])})
    critical = elsewhere(folder, "critical", "audit", {"a": CRITICAL})
    merged = Folder(folder.path.with_name("merged"), folder.now)
    merged.merge(clean)
    assert folder.merge(critical, merged.path)["a"]["status"] == folder.node("a")["status"] == "findings"


def test_merge_does_not_prefer_an_older_result_from_a_controller_that_is_ahead(folder):
    clean = elsewhere(folder, "clean", "audit", {"a": host([])}, skew=5 * HOUR)
    critical = elsewhere(folder, "critical", "audit", {"a": CRITICAL})
    assert folder.merge(critical, clean, after=DAY)["a"]["status"] == folder.node("a")["status"] == "findings"


def test_merge_keeps_the_repairs_changes_and_failures_of_every_report_once(folder):
    registered = {"roost_audit_result": host([]), "roost_condor_settings_result": role_result("condor_settings")}
    registered["roost_condor_settings_result"]["changes"] = ["create a file"]
    registered["roost_watch_result"] = role_result("watch", failed=True, msg="it broke")
    paths = [
        elsewhere(folder, "1", "repair", {"a": {**host([]), "repairs": [repair_of(orphan(1, 5, DAY))]}}),
        elsewhere(folder, "2", "harden", {"a": host_part("harden", registered)}),
        elsewhere(folder, "3", "audit", {"a": host([])}),
    ]
    for again in ([], [folder.path]):
        written = folder.merge(*paths, *again)["a"]
        assert [len(written[part]) for part in ("repairs", "changes", "earlier_failures")] == [1, 1, 1]
        page = folder.page
        assert (page["repairs"]["total"], page["changes"]["total"], round(page["lost_seconds"])) == (1, 1, 5 * HOUR)
        assert (folder.node("a")["status"], "Repaired\n  a: end" in folder.terminal) == ("failed", True)
    (folder.path / "pool.sqlite").unlink()
    folder.run("audit", {})
    assert (folder.page["repairs"]["total"], folder.page["changes"]["total"]) == (1, 1)


def test_merge_keeps_the_outcomes_and_the_exits(folder):
    answer = schedds_say([(folder.now, "a", "cms", True), (folder.now, "b", "cms", False)], 1, folder.now)
    paths = [
        elsewhere(folder, "1", "explain", {"a": explained([job_exit("1.0", folder.now)])}, schedds=answer),
        elsewhere(folder, "2", "explain", {"a": explained([job_exit("2.0", folder.now)])}, schedds=answer),
    ]
    written = folder.merge(*paths)["a"]
    assert ([one["job"] for one in written["exits"]], folder.report["outcomes"]) == (["1.0", "2.0"], answer["outcomes"])
    assert ("1 of 2 runs failed" in folder.terminal, folder.page["failures"]["recent"]["runs"]) == (True, 2)


def test_a_reader_of_the_state_holds_up_no_run(folder, monkeypatch):
    monkeypatch.setattr(turns, "_WAIT_FOR_READERS", 0)
    folder.run("audit", {"a": host([orphan(1, 5, DAY)])})
    with closing(sqlite3.connect(folder.path / "pool.sqlite", isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM nodes").fetchall()
        folder.run("audit", {"a": host([])}, after=9 * DAY, prune_age=DAY)
        assert ("If a program is reading it" in folder.terminal, dated(folder)) == (True, 2)
        assert (folder.report["summary"]["resolved"], folder.page["partial"], folder.standing("a")) == (1, None, [])
    folder.run("audit", {})
    assert (folder.page["runs"]["total"], folder.page["resolved"]["total"]) == (3, 1)


@pytest.mark.parametrize("damage", ["UPDATE nodes SET detail = x'00'", "DROP TABLE losses", None])
def test_a_damaged_state_is_not_taken_for_a_pool_without_orphans(folder, damage):
    folder.run("audit", {"a": host([orphan(1, 5, DAY)])})
    accounts = folder.csv("accounts")
    if damage:
        with closing(sqlite3.connect(folder.path / "pool.sqlite", isolation_level=None)) as state:
            state.execute(damage)
    else:
        (folder.path / "pool.sqlite").write_text("junk" * 100)
    folder.run("audit", {"b": host([])})
    assert ("could not be used" in folder.page["partial"], folder.page["partial"] in folder.terminal) == (True, True)
    assert (folder.csv("accounts"), dated(folder)) == (accounts, 2)
