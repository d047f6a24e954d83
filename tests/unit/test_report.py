"""The fleet report, on generated hosts."""

import json
import sqlite3
from contextlib import closing
from datetime import date, timedelta

import pytest
from ansible_collections.roost.htcondor.plugins.module_utils._engine.base.errors import RoostError
from ansible_collections.roost.htcondor.plugins.plugin_utils._base.hostlist import fold
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.write import Request, write_report
from ansible_collections.roost.htcondor.plugins.plugin_utils._report.hosts import has_the_job, host_part, ran_elsewhere
from ansible_collections.roost.htcondor.plugins.plugin_utils._report.waivers import parse_waivers

from tools.fleet import finding, generate, host
from tools.folder import as_text
from tools.stranger import check_schema


@pytest.fixture
def write(tmp_path):
    def write(hosts, waivers=(), playbook="audit"):
        tally, lines = write_report(Request(playbook, tmp_path, waivers=parse_waivers(waivers)), hosts.items())
        report = json.loads((tmp_path / "report.json").read_text())
        check_schema(report)
        return tally, as_text(lines), report["hosts"]

    return write


def test_the_summary_groups_by_cause_and_drops_no_node(write):
    hosts = {f"wn{number:03}": host([finding("delegation-off")]) for number in range(1, 213)}
    hosts["gone"] = host_part("audit", {"roost_audit_result": {"unreachable": True, "msg": "no route"}})
    hosts["late"] = host_part("audit", {})
    _, text, written = write(hosts)
    assert "delegation-off on 212 nodes (wn[001-212]): on wn001, " in text
    assert finding("delegation-off")["remedy"] in text
    assert [line.split() for line in text.splitlines()[2:4]] == [["unreachable", "1", "gone"], ["not_run", "1", "late"]]
    assert len(written) == 214


def test_a_generated_fleet_fits_the_schema(write):
    tally, _, _ = write(dict(generate(60, jobs=2)))
    assert sum(tally.as_data()["nodes"].values()) == 60


@pytest.mark.parametrize(
    ("names", "folded"),
    [
        (["wn9", "wn10", "wn12"], "wn[9-10,12]"),
        (["r1n01.a.org", "r1n02.a.org", "r1n03.b.org", "head"], "head,r1n[01-02].a.org,r1n03.b.org"),
        (["wn1", "wn01"], "wn[1,01]"),
    ],
)
def test_host_names_are_folded(names, folded):
    assert fold(names) == folded


def test_new_and_resolved_only_where_the_node_was_seen(write):
    unseen = {"unknowns": [{"part": "config", "reason": "why"}]}
    write({"seen": host([finding("cgroup-v1")]), "blind": host([finding("cgroup-v1")])})
    _, text, hosts = write({"seen": host([finding("unit-copied")]), "blind": {**host([]), **unseen}})
    assert "1 new, 1 resolved" in text
    assert (hosts["seen"]["findings"][0]["new"], hosts["seen"]["resolved"][0]["rule"]) == (True, "cgroup-v1")
    assert (hosts["blind"]["status"], "resolved" in hosts["blind"]) == ("unknown", False)


def test_a_refusal_is_explained_and_no_audit_resolves_it(write):
    refusal = {
        **finding("delegation-off"),
        "rule": "setting-refused",
        "key": "setting-refused:watch",
        "severity": "info",
        "summary": "why",
        "remedy": "Run it again.",
    }
    assert "setting-refused on wn: why\n          Run it again." in write({"wn": host([refusal])}, playbook="harden")[1]
    assert write({"wn": host([])})[2]["wn"]["resolved"] == []


def test_what_to_do_about_a_refusal_replaces_the_advice_to_roll_out(write):
    pending = {"pending": [{"role": "watch", "step": "reconfig", "reason": "it is unread"}]}
    refusal = {
        **finding("delegation-off"),
        "rule": "action-refused",
        "remedy": "Take the edit back.",
        "fix": {"by": "administrator"},
    }
    steps = write({"wn": {**host([refusal]), **pending}})[1]
    assert ("Take the edit back." in steps, "roost.htcondor.rollout" in steps) == (True, False)
    assert "roost.htcondor.rollout" in write({"wn": {**host([]), **pending}})[1]


def test_a_suspect_is_not_resolved_while_no_job_account_is_known(write, tmp_path):
    write({"wn": host([finding("suspect-process"), finding("cgroup-v1")])})
    hosts = write({"wn": host([finding("job-accounts-unknown")])})[2]
    assert [old["rule"] for old in hosts["wn"]["resolved"]] == ["cgroup-v1"]
    with closing(sqlite3.connect(tmp_path / "pool.sqlite")) as state:
        assert state.execute("SELECT rule FROM resolved").fetchall() == [("cgroup-v1",)]


def test_a_resolved_finding_does_not_bring_an_earlier_runs_whole_command_along(write):
    orphan = finding("orphan-process")
    orphan["evidence"]["command"] = "mysql hunter2"
    write({"wn": host([{**orphan, "summary": "in whatever words: mysql hunter2"}])})
    (resolved,) = write({"wn": host([])})[2]["wn"]["resolved"]
    assert resolved["summary"] == "in whatever words: mysql <hidden>"


def test_a_node_without_the_job_is_skipped_once_another_has_it():
    found, not_found = {**host([]), "exits": []}, {"part": "job", "reason": "job 1.0 was not found"}
    lacking = {**found, "status": "unknown", "unknowns": [not_found]}
    blind = {**lacking, "unknowns": [not_found, {"part": "StarterLog", "reason": "it is unreadable"}]}
    assert [has_the_job(part) for part in (found, lacking, host_part("explain", {}))] == [True, False, False]
    assert [ran_elsewhere(part)["status"] for part in (found, lacking, blind)] == ["clean", "skipped", "unknown"]


@pytest.mark.parametrize("layout", [None, {}, {"indent": 0}, {"indent": 2}, {"separators": (",", ":")}])
def test_an_earlier_report_is_read_in_any_layout(write, tmp_path, layout):
    tricky = {**finding("cgroup-v1"), "summary": ', "jobs": []}'}
    write({name: host([tricky], jobs=2) for name in ("a", "b")})
    if layout is not None:
        path = tmp_path / "report.json"
        path.write_text(json.dumps(json.loads(path.read_text()), **layout) + "\n")
    hosts = write({name: host([]) for name in ("a", "b")})[2]
    assert [old["summary"] for one in hosts.values() for old in one["resolved"]] == [tricky["summary"]] * 2


def test_a_damaged_earlier_report_does_not_stop_the_new_one(write, tmp_path):
    (tmp_path / "report.json").write_text("{")
    assert "The last report is replaced" in write({"wn": host([])})[1]


def test_waived_findings_stay_listed_until_the_waiver_expires(write):
    def waived(days):
        waiver = {
            "match": "rule == 'cgroup-v1' && starts_with(host, 'el8')",
            "reason": "EL8",
            "expires": date.today() + timedelta(days),
        }
        tally, text, hosts = write({name: host([finding("cgroup-v1")]) for name in ("el8-1", "el9-1")}, [waiver])
        return (
            [one["status"] for one in hosts.values()],
            len(hosts["el8-1"]["findings"]),
            "expired" in text,
            tally.reason_to_fail("warning")[26:27],
        )

    assert waived(2) == (["clean", "findings"], 1, False, "1")
    assert waived(-2) == (["findings", "findings"], 1, True, "2")


@pytest.mark.parametrize(
    ("waiver", "says"),
    [
        ({"match": "rule ==", "reason": "x"}, "entry 1"),
        ({"match": 'rule == "cgroup-v1"', "reason": "x"}, "single quotes"),
        ({"match": "rule == 'a' && nosuch(rule)", "reason": "x"}, "no function"),
        ({"match": "rule", "reason": "x"}, "true or false"),
        ({"match": "rule == 'a'"}, "reason is missing"),
        ({"match": "rule == 'a'", "reason": "x", "expires": "soon"}, "must be a date"),
    ],
)
def test_a_bad_waiver_is_named(waiver, says):
    with pytest.raises(RoostError, match=says):
        parse_waivers([waiver])


@pytest.mark.parametrize(
    ("part", "fails"),
    [
        (host([finding("remove-ipc-on")]), []),
        (host([finding("cgroup-v1")]), ["warning"]),
        (host([finding("delegation-off")]), ["critical", "warning"]),
        (host_part("audit", {"roost_audit_result": {"unreachable": True}}), ["critical", "warning"]),
        (host_part("audit", {"roost_audit_result": {"failed": True, "msg": "x"}}), ["critical", "warning"]),
        (host_part("harden", {"roost_failure": {"failed": True, "msg": "x"}}), ["never", "critical", "warning"]),
    ],
)
def test_the_gate(write, part, fails):
    tally, _, _ = write({"wn": part})
    assert [gate for gate in ("never", "critical", "warning") if tally.reason_to_fail(gate)] == fails


@pytest.mark.parametrize(
    ("output", "remedy"),
    [
        ("SyntaxError: future feature annotations is not defined", "Install Python 3.9"),
        ("sudo: a password is required", "Give the account sudo"),
        ("OSError: No space left on device", "Free some space"),
    ],
)
def test_a_module_that_cannot_run_makes_the_host_unknown_with_a_remedy(output, remedy):
    part = host_part("audit", {"roost_audit_result": {"failed": True, "module_stderr": output}})
    assert (part["status"], remedy in part["unknowns"][0]["reason"]) == ("unknown", True)
