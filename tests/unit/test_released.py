"""What a release offered stays, and what it wrote opens whole. The tests on nodes have the node's files."""

import json
import lzma
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import time
from contextlib import closing
from datetime import datetime, timedelta

import pytest
from ansible_collections.roost.htcondor.plugins.plugin_utils._history import turns
from ansible_collections.roost.htcondor.plugins.plugin_utils._history.database import as_text
from ansible_collections.roost.htcondor.plugins.plugin_utils._page.data import pool_data

from lab.host import CHECKOUT
from tools.fleet import finding, host
from tools.folder import DAY, HOUR, Folder
from tools.interface import offered
from tools.stranger import check_schema

RELEASES = CHECKOUT / "tests/released"
WITHDRAWN = ("rollout_plan", "rollout_step")
UNREACHABLE = "--ssh-common-args=-o ProxyCommand=false"


@pytest.fixture(params=["056f644", "fea50a8"])
def released(request):
    return RELEASES / request.param


def play(folder, playbook, *arguments, **variables):
    argv = ["ansible-playbook", f"roost.htcondor.{playbook}", *arguments, "-e", json.dumps(variables)]
    done = subprocess.run(argv, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout


def test_every_released_name_is_still_offered(released):
    names = set(json.loads((released / "interface.json").read_text()))
    assert {name.partition(" ")[0] for name in names} == {"playbook", "role", "module", "variable", "rule"}
    lost = names - set(offered(CHECKOUT))
    assert {name for name in lost if name.split()[1] not in WITHDRAWN} == set()


def test_a_released_report_is_compared_with_and_serves_as_the_review(tmp_path, released):
    report = json.loads((released / "report.json").read_text())
    check_schema(report)
    name, part = next((name, part) for name, part in report["hosts"].items() if part["findings"])
    (tmp_path / "roost-report").mkdir()
    shutil.copy(released / "report.json", tmp_path / "roost-report")
    unreachable = ("-i", f"{name},", UNREACHABLE, "-v")
    status, output = play(tmp_path, "repair", *unreachable, roost_repair_reviewed_report=str(released / "report.json"))
    assert status == 0
    assert [one["key"] for one in part["findings"] if one["key"] not in output] == []
    assert json.loads((tmp_path / "roost-report/report.json").read_text())["compared_with"] == report["generated_at"]


def test_a_wrong_option_of_explain_fails_the_playbook(tmp_path):
    options = {"roost_explain_log_dir": str(tmp_path), "roost_become": False, "roost_explain_since": "soon"}
    copy = ("-i", "copy,", "-c", "local")
    status, output = play(tmp_path, "explain", *copy, ansible_python_interpreter=sys.executable, **options)
    assert (status, "since: 'soon' is not a time" in output) == (2, True)


def test_a_released_record_of_repairs_is_evidence_for_explain(tmp_path, released):
    record = json.loads((released / "repairs.jsonl").read_text().splitlines()[0])
    died = datetime.fromisoformat(record["time"]) + timedelta(seconds=1)
    (tmp_path / "logs").mkdir()
    shutil.copy(released / "repairs.jsonl", tmp_path / "logs")
    (tmp_path / "logs/StarterLog.slot1_1").write_text(
        f"{died:%m/%d/%y %H:%M:%S} Process exited, pid={record['pids'][0]}, signal=9\n"
    )
    options = {"roost_explain_log_dir": str(tmp_path / "logs"), "roost_explain_timezone": "UTC", "roost_become": False}
    options["roost_whole_commands"] = True
    play(tmp_path, "explain", "-i", "copy,", "-c", "local", ansible_python_interpreter=sys.executable, **options)
    (ended,) = json.loads((tmp_path / "roost-report/report.json").read_text())["hosts"]["copy"]["exits"]
    assert (ended["cause"], record["summary"] in ended["evidence"][-1]) == ("ended-by-repair", True)


@pytest.mark.parametrize("newer", ['{"format": 2, "hosts": {}}', '{\n  "hosts": {},\n  "format": 10\n}\n'])
def test_a_report_of_a_later_release_is_left_as_it_is(tmp_path, newer):
    (tmp_path / "report.json").write_text(newer)
    status, output = play(tmp_path, "audit", "-i", "wn1,", UNREACHABLE, roost_report_dir=".")
    assert (status, "upgrade the collection" in output) == (2, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == [newer]


def rows_by_table(path):
    with closing(sqlite3.connect(path)) as state:
        tables = [name for (name,) in state.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {table: set(state.execute(f"SELECT * FROM {table}")) for table in tables}


def test_a_released_state_of_the_pool_opens_whole_without_its_reports(tmp_path):
    state = tmp_path / "pool.sqlite"
    state.write_bytes(lzma.decompress((RELEASES / "fea50a8/pool.sqlite.xz").read_bytes()))
    before = rows_by_table(state)
    assert play(tmp_path, "audit", "-i", "other,", UNREACHABLE, roost_report_dir=".")[0] == 0
    after = rows_by_table(state)
    assert before["trend"] < after["trend"]
    assert {row[:-1] for row in after["repairs"]} == before["repairs"]
    assert {row[-1] for row in after["exits"]} == {as_text(json.loads(row[-1])) for row in before["exits"]}
    assert len(after["findings"]) + len(after["resolved"]) == len(before["findings"])

    with turns.opened(tmp_path) as opened:
        page = pool_data(opened, int(time.time()))
    assert [page[part]["total"] for part in ("runs", "repairs", "changes", "exits")] == [7, 2, 18, 2]
    assert (len(page["nodes"]), page["lost_by_week"][0]["repairs"], page["failures"]["mark_count"]) == (2, 2, 1)
    (node,) = (one for one in page["nodes"] if one["name"] == "own")
    commands = {one["rule"]: page["remedies"][one["remedy"]] for one in node["result"]["findings"]}
    assert commands["orphan-process"] == [["roost.htcondor.repair"]]
    assert commands["pid-namespaces-off"] == [["roost.htcondor.harden", "-e", "roost_pid_namespaces_enabled=true"]]
    assert commands["controller-missing"] == []
    assert "setting-refused" in commands  # That release had let an audit resolve it.


def test_a_released_folder_whose_old_reports_were_pruned_opens_whole(tmp_path):
    with tarfile.open(RELEASES / "fea50a8/pruned-folder.tar.xz") as packed:
        packed.extractall(tmp_path, filter="data")
    folder = Folder(tmp_path)
    accounts, repairs = folder.csv("accounts"), folder.csv("repairs")
    folder.run("audit", {})
    assert (folder.csv("accounts"), folder.csv("repairs")) == (accounts, [{**repairs[0], "made_by": "playbook"}])
    page = folder.page
    statuses = {node["name"]: node["status"] for node in page["nodes"]}
    assert statuses == {"wn1": "findings", "wn2": "unknown", "wn3": "failed", "wn4": "clean"}
    (kept,) = folder.node("wn2")["result"]["findings"]
    assert (
        (kept["rule"], kept["since"])
        == ("cgroup-v1", page["known_since"])
        == ("cgroup-v1", folder.now - HOUR - 60 * DAY)
    )
    assert (folder.node("wn4")["result"]["pending"], len(folder.node("wn4")["predicted"])) == ([], 1)
    assert sorted(row["node"] for row in page["exits"]["rows"]) == ["", "wn1"]
    assert (page["explained"]["outcomes"][0]["failed"], page["rollout"]["cores"], page["runs"]["total"]) == (2, 16, 8)
    assert folder.searched["jobs"]["wn1"].split()[1:3] == ["slot1_1", "-"]

    folder.run("audit", {"wn1": host([finding("orphan-process", "cms", 49, 5003)]), "wn2": host([])})
    assert ("0 new, 2 resolved" in folder.terminal, round(folder.page["lost_seconds"] / HOUR)) == (True, 72 + 10 + 49)


@pytest.mark.parametrize("kept", [3, 1, 0], ids=["all", "pruned", "only-report.json"])
def test_a_folder_of_the_first_release_opens_with_the_reports_that_it_has(tmp_path, kept):
    report = json.loads((RELEASES / "056f644/report.json").read_text())
    last = datetime.fromisoformat(report["generated_at"])
    (tmp_path / "report.json").write_text(json.dumps(report))
    for then in (last - timedelta(days) for days in range(kept)):
        dated = {**report, "generated_at": f"{then:%Y-%m-%dT%H:%M:%SZ}"}
        (tmp_path / f"report-{then:%Y%m%dT%H%M%SZ}-audit.json").write_text(json.dumps(dated))
    folder = Folder(tmp_path, int(last.timestamp()))
    folder.run("audit", {})
    standing = folder.node("wn001")["result"]["findings"]
    assert [one["key"] for one in standing] == [one["key"] for one in report["hosts"]["wn001"]["findings"]]
    runs = max(kept, 1)
    assert ({one["since"] for one in standing}, folder.page["runs"]["total"]) == (
        {last.timestamp() - (runs - 1) * DAY},
        runs + 1,
    )
    folder.run("audit", {"wn001": host([])})
    assert "0 new, 5 resolved" in folder.terminal
