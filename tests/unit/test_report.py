"""The fleet report, on generated hosts."""

import json
from datetime import date, timedelta

import pytest
from ansible_collections.roost.htcondor.plugins.module_utils._engine.base.errors import RoostError
from ansible_collections.roost.htcondor.plugins.plugin_utils._report.hostlist import fold
from ansible_collections.roost.htcondor.plugins.plugin_utils._report.hosts import host_part
from ansible_collections.roost.htcondor.plugins.plugin_utils._report.waivers import parse_waivers
from ansible_collections.roost.htcondor.plugins.plugin_utils._report.write import Request, write_report

from tools.fleet import finding, generate, host
from tools.stranger import check_schema


@pytest.fixture
def write(tmp_path):
    def write(hosts, waivers=(), playbook="audit"):
        tally, text = write_report(Request(playbook, tmp_path, waivers=parse_waivers(waivers)), hosts.items())
        report = json.loads((tmp_path / "report.json").read_text())
        check_schema(report)
        return tally, text, report["hosts"]

    return write


def test_the_summary_groups_by_cause_and_drops_no_node(write):
    hosts = {f"wn{number:03}": host([finding("delegation-off")]) for number in range(1, 213)}
    hosts["gone"] = host_part("audit", {"roost_audit_result": {"unreachable": True, "msg": "no route"}})
    hosts["late"] = host_part("audit", {})
    _, text, written = write(hosts)
    assert "delegation-off on 212 nodes: wn[001-212]" in text
    assert "delegation-off: Run roost.htcondor.harden." in text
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
        "key": "x",
        "severity": "info",
        "summary": "why",
    }
    assert "Refused\n  wn: why. Run" in write({"wn": host([refusal])}, playbook="harden")[1]
    assert write({"wn": host([])})[2]["wn"]["resolved"] == []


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
    assert "Not compared" in write({"wn": host([])})[1]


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
