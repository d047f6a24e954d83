"""A report means the same in any layout, and a run parses it no more often than it must."""

import json
import shutil
import time

import pytest
from ansible_collections.roost.htcondor.plugins.module_utils._engine.base.errors import RoostError
from ansible_collections.roost.htcondor.plugins.plugin_utils._history import intake, turns
from ansible_collections.roost.htcondor.plugins.plugin_utils._model.exemptions import PoolExemptions
from ansible_collections.roost.htcondor.plugins.plugin_utils._page.data import pool_data, search_data
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.merge import merge_reports
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.write import Request, refuse_newer, write_report
from ansible_collections.roost.htcondor.plugins.plugin_utils._report import report_file
from ansible_collections.roost.htcondor.plugins.plugin_utils._report.earlier import exemptions_seen, read_report

from tools.fleet import finding, generate, host

NOW = int(time.time())
LAYOUTS = [
    {"indent": 8, "ensure_ascii": False},
    {"indent": 0, "sort_keys": True},
    {"separators": (",", ":"), "sort_keys": True},
]
EXEMPTION = {"option": "exempt_accounts", "entry": "backup", "matches": True, "meant": None, "stored": False}


def hosts():
    tricky = {**finding("cgroup-v1"), "summary": 'é, "jobs": []}'}
    yield "findings", {**host([tricky], jobs=2), "exemptions": [dict(EXEMPTION)]}
    yield "jobs", host([finding("orphan-process", "cms", 5)], jobs=1)
    yield from generate(5, jobs=2)


def reformat(path, layout):
    path.write_text(json.dumps(json.loads(path.read_bytes()), **layout), encoding="utf-8")


def state(folder):
    with turns.opened(folder) as opened:
        assert intake.take_in(opened, folder.glob("report-*.json"), NOW) == []
        return pool_data(opened, NOW), search_data(opened)["jobs"]


@pytest.fixture
def written(tmp_path):
    write_report(Request("audit", tmp_path / "written"), hosts())
    return tmp_path / "written"


def test_what_is_written_is_what_was_given(written):
    assert json.loads((written / "report.json").read_text())["hosts"] == dict(hosts())
    assert dict(report_file.hosts_of(report_file.read(written / "report.json"))) == dict(hosts())


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_reformatted_report_gives_the_same_results(written, tmp_path, layout, monkeypatch):
    # Only the widest layout's file is above this.
    monkeypatch.setattr(intake, "_SMALL_REPORT", (written / "report.json").stat().st_size + 1)
    copy = shutil.copytree(written, tmp_path / "copy", ignore=shutil.ignore_patterns("pool.sqlite"))
    for path in copy.glob("report*.json"):
        reformat(path, layout)
    refuse_newer(copy)
    assert read_report(copy / "report.json") == read_report(written / "report.json")
    assert exemptions_seen(copy) == {"backup"}
    assert state(copy) == state(written)
    merge_reports(Request("merge", tmp_path / "merged"), [str(copy)])
    merged = json.loads((tmp_path / "merged/report.json").read_text())["hosts"]
    assert {name: part["jobs"] for name, part in merged.items()} == {name: part["jobs"] for name, part in hosts()}


def test_a_reformatted_report_without_its_dated_copy_is_not_taken_in_twice(written):
    for dated in written.glob("report-*.json"):
        dated.unlink()
    reformat(written / "report.json", LAYOUTS[0])
    write_report(Request("repair", written), [])
    assert [run["playbook"] for run in state(written)[0]["runs"]["rows"]] == ["repair", "audit"]


def test_the_process_trees_of_a_large_report_stay_out_of_the_state(tmp_path, monkeypatch):
    monkeypatch.setattr(intake, "_SMALL_REPORT", 2000)
    write_report(Request("audit", tmp_path), hosts())
    data, lists = state(tmp_path)
    assert ({node["jobs"] for node in data["nodes"]}, lists["findings"].count("\n")) == ({None}, 2)


def test_a_run_parses_the_last_report_once_and_its_own_never(written, monkeypatch):
    parsed = []
    read = report_file.read
    monkeypatch.setattr(report_file, "read", lambda path, **how: parsed.append(path) or read(path, **how))
    write_report(Request("audit", written), hosts())
    assert (parsed, state(written)[0]["runs"]["total"]) == ([written / "report.json"], 2)
    merge_reports(Request("merge", written / "merged"), [str(written)])
    assert parsed == [written / "report.json"] * 3  # For the merged report, and then for the state.


@pytest.mark.parametrize("matches", [True, False])
def test_the_last_report_is_needed_only_for_an_account_that_matches_nowhere(written, matches):
    pool = PoolExemptions()
    pool.add("wn", [{**EXEMPTION, "matches": matches}, {**EXEMPTION, "option": "exempt_units", "matches": False}])
    assert (pool.has_unmatched_accounts, bool(pool.mistakes())) == (not matches, not matches)
    pool.add_accounts_seen(exemptions_seen(written))
    assert pool.mistakes() == []


def test_a_report_of_a_later_release_is_refused_wherever_it_says_so(tmp_path):
    (tmp_path / "report.json").write_text('{"about": {"format": 1}, "hosts": [], "format": 2}')
    with pytest.raises(RoostError, match="has format 2, and this release writes format 1"):
        write_report(Request("audit", tmp_path), [])
    assert ([path.name for path in tmp_path.iterdir()], exemptions_seen(tmp_path)) == (["report.json"], set())


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (None, "cannot be read: No such file"),
        ("{", "is not JSON"),
        ("[]", "is not a report"),
        ('{"format": 1}', "'hosts' is missing"),
        ('{"format": 1, "hosts": {"a": 1}}', "is not a report"),
        ('{"format": 1, "hosts": {"a": {"findings": [], "unknowns": [], "jobs": []}}}', "is not a report"),
        ('{"format": 2}', "has format 2, and this release reads format 1"),
    ],
)
def test_a_file_that_is_no_report_is_named_with_the_cause(tmp_path, text, says):
    if text is not None:
        (tmp_path / "report.json").write_text(text)
    with pytest.raises(RoostError, match=says):
        read_report(tmp_path / "report.json")
    with pytest.raises(RoostError, match=says):
        merge_reports(Request("merge", tmp_path / "merged"), [str(tmp_path)])
