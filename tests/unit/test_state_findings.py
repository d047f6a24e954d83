"""A run changes only what it has looked at: what is new, what is resolved, and what no later run erases."""

import pytest
from ansible_collections.roost.htcondor.plugins.module_utils._engine.audit.shorten import fit
from ansible_collections.roost.htcondor.plugins.plugin_utils._report.hosts import host_part
from ansible_collections.roost.htcondor.plugins.plugin_utils._report.waivers import parse_waivers

from tools.fleet import explained, finding, host, orphan, refusal, repair_of, role_result
from tools.folder import DAY, HOUR, Folder
from tools.stranger import check_schema

V1, COPIED = finding("cgroup-v1"), finding("unit-copied")
PARTLY = {"status": "unknown", "unknowns": [{"part": "unit", "reason": "it did not answer"}]}
UNREACHABLE = host_part("audit", {"roost_audit_result": {"unreachable": True, "msg": "no route"}})
RESTART = {"role": "watch", "step": "restart", "reason": "it is unread"}


@pytest.fixture
def folder(tmp_path):
    folder = Folder(tmp_path / "pool")
    yield folder
    check_schema(folder.report)


def harden(role="watch", audit=None, **result):
    registered = {"roost_audit_result": audit or host([]), f"roost_{role}_result": role_result(role, **result)}
    return host_part("harden", registered)


def cut(findings):
    return host(fit([], [findings], whole_commands=False)[1])


def new_and_resolved(folder):
    summary, comparison = folder.report["summary"], folder.page["comparison"]
    counts = (summary["new"], summary["resolved"])
    assert (comparison["new"]["total"], comparison["resolved"]["total"]) == counts
    assert "{:,} new, {:,} resolved".format(*counts) in folder.terminal
    return counts


@pytest.mark.parametrize("between", [("explain", {"a": explained([])}), ("audit", {"b": host([])})])
def test_an_audit_is_compared_with_each_nodes_last_result(folder, between):
    folder.run("audit", {"a": host([V1]), "b": host([])})
    folder.run(*between)
    folder.run("audit", {"a": host([COPIED]), "b": host([])})
    assert new_and_resolved(folder) == (1, 1)
    assert "new       unit-copied (1): a\n  resolved  cgroup-v1 (1): a" in folder.terminal
    comparison = folder.page["comparison"]
    assert [(row["node"], row["rule"]) for row in comparison["resolved"]["rows"]] == [("a", "cgroup-v1")]


def test_nothing_new_is_not_claimed_of_nodes_that_could_not_be_compared(folder):
    folder.run("audit", {"a": host([]), "b": host([])})
    folder.run("audit", {"a": host([]), "b": UNREACHABLE, "c": host([V1])})
    assert "0 new, 0 resolved, on the 1 of 3 nodes that could be compared" in folder.terminal
    folder.run("audit", {"a": UNREACHABLE})
    assert ("no node could be compared" in folder.terminal, folder.page["comparison"]["compared"]) == (True, 0)


def test_a_named_report_is_the_baseline_and_the_page_says_the_same(folder, tmp_path):
    other = Folder(tmp_path / "other")
    other.run("audit", {"a": host([V1])})
    folder.run("audit", {"a": host([COPIED])})
    folder.run("audit", {"a": host([COPIED])}, compare_with=other.path / "report.json")
    assert (new_and_resolved(folder), folder.report["compared_with"]) == ((1, 1), other.report["generated_at"])


def test_only_its_role_resolves_a_refusal(folder):
    folder.run("harden", {"a": harden(findings=[refusal("watch")])})
    for playbook, part, check_mode in (
        ("audit", host([]), False),
        ("harden", harden("condor_settings"), False),
        ("harden", harden(predicted=True), True),
    ):
        written = folder.run(playbook, {"a": part}, check_mode=check_mode)["a"]
        assert (written["resolved"], [one["rule"] for one in written["standing"]]) == ([], ["setting-refused"])
        assert (folder.standing("a"), folder.node("a")["status"]) == (["setting-refused:watch"], "findings")
    folder.run("harden", {"a": harden()})
    assert (new_and_resolved(folder), folder.node("a")["status"]) == ((0, 1), "clean")


def test_a_waiver_holds_for_a_finding_that_is_only_carried(folder):
    folder.run("harden", {"a": harden(findings=[refusal("watch")])})
    waivers = parse_waivers([{"match": "rule == 'setting-refused'", "reason": "Known."}])
    folder.run("audit", {"a": host([])}, waivers=waivers)
    assert (folder.node("a")["status"], "waived    setting-refused" in folder.terminal) == ("clean", True)
    folder.run("audit", {"a": host([])})
    assert folder.node("a")["status"] == "findings"


def test_findings_that_move_behind_the_remainder_are_neither_resolved_nor_new(folder):
    orphans = [orphan(number, 1, 9 * DAY) for number in range(1, 401)]
    folder.run("audit", {"a": cut(orphans[:100])})
    first_seen = folder.now
    for order in (orphans[::-1], orphans):
        written = folder.run("audit", {"a": cut(order)})["a"]
        assert (written["resolved"], written["findings"][-1]["key"]) == ([], "orphan-process:more")
        assert (folder.page["causes"][0]["findings"], folder.page["trend"][-1]["critical"]) == (400, 400)
    assert (new_and_resolved(folder), folder.node("a")["result"]["findings"][0]["since"]) == ((0, 0), first_seen)


def test_a_remainder_counts_for_all_that_it_stands_for(folder):
    folder.run("audit", {"a": host([])})
    folder.run("audit", {"a": cut([orphan(number, 1, HOUR) for number in range(1, 401)])})
    assert new_and_resolved(folder) == (400, 0)
    folder.run("audit", {"a": host([])})
    assert (new_and_resolved(folder), folder.page["resolved"]["total"]) == ((0, 400), 400)


SKIPPED = {"status": "skipped", "reason": "it runs no startd", "unknowns": [], "jobs": [], "findings": []}


@pytest.mark.parametrize("part", [{**host([]), **PARTLY}, UNREACHABLE, SKIPPED])
def test_a_node_that_is_not_seen_whole_keeps_its_findings_in_every_view(folder, part):
    folder.run("audit", {"a": {**host([V1]), "pending": [RESTART]}})
    written = folder.run("audit", {"a": part})["a"]
    assert ("resolved" in written, [one["key"] for one in written["standing"]]) == (False, ["cgroup-v1"])
    assert "not seen to be gone\n  warning   cgroup-v1 on 1 node: a" in folder.terminal
    assert (folder.standing("a"), folder.page["causes"][0]["nodes"]["short"]) == (["cgroup-v1"], "a")
    assert folder.node("a")["result"]["pending"] == [RESTART]
    folder.run("audit", {"a": host([V1, COPIED])})
    assert new_and_resolved(folder) == (1, 0)


def test_a_suspect_is_not_resolved_because_its_account_has_left_the_history(folder):
    suspect = {**finding("suspect-process"), "evidence": {"user": "alice", "slot": None}}
    folder.run("audit", {"a": host([suspect])})
    written = folder.run("audit", {"a": {**host([]), "other_accounts": ["alice", "chrony"]}})["a"]
    assert (written["resolved"], folder.standing("a")) == ([], ["suspect-process"])
    folder.run("audit", {"a": {**host([]), "other_accounts": ["chrony"]}})
    assert new_and_resolved(folder) == (0, 1)


def test_an_orphan_whose_oldest_process_has_exited_is_the_same_finding(folder):
    folder.run("audit", {"a": host([orphan(1, 5, DAY, [10, 11])])})
    folder.run("audit", {"a": host([orphan(1, 5, DAY, [11])])})
    assert (new_and_resolved(folder), folder.node("a")["result"]["findings"][0]["since"]) == ((0, 0), folder.now - HOUR)
    folder.run("audit", {"a": host([orphan(1, 1, HOUR, [9, 11])])}, after=DAY)  # The slot and a pid are reused.
    assert new_and_resolved(folder) == (1, 1)


def test_a_failed_harden_stands_until_its_role_has_run_well(folder):
    folder.run("harden", {"a": harden(failed=True, msg="the disk is full")})
    for playbook, part in (("audit", host([])), ("harden", harden("condor_settings"))):
        written = folder.run(playbook, {"a": part})["a"]
        assert (written["status"], written["earlier_failures"][0]["why"]) == ("clean", "the disk is full")
        assert (folder.node("a")["status"], "the disk is full" in folder.terminal) == ("failed", True)
    written = folder.run("harden", {"a": harden()})["a"]
    assert (folder.node("a")["status"], "earlier_failures" in written) == ("clean", False)


def test_a_failure_of_no_role_stands_until_its_playbook_has_run_well(folder):
    folder.run("harden", {"a": host_part("harden", {"roost_failure": {"failed": True, "msg": "it broke"}})})
    folder.run("audit", {"a": host([])})
    folder.run("harden", {"a": UNREACHABLE})
    folder.run("harden", {"a": host([])}, check_mode=True)
    assert folder.node("a")["status"] == "failed"
    folder.run("harden", {"a": host([])})
    assert folder.node("a")["status"] == "clean"


def test_an_orphan_that_could_not_be_ended_stands_until_it_is_gone(folder):
    stuck = orphan(1, 5, DAY, [10, 11])
    survivor = {**repair_of(stuck, "survived"), "reason": "it is in D state"}
    folder.run("repair", {"a": {**host([stuck]), "survivors": [survivor]}})
    for part in (host([stuck]), {**host([]), **PARTLY}, host([orphan(1, 5, DAY, [11])])):
        folder.run("audit", {"a": part})
        assert [one["reason"] for one in folder.node("a")["result"]["survivors"]] == ["it is in D state"]
    folder.run("audit", {"a": host([])})
    assert folder.node("a")["result"]["survivors"] == []


def test_what_check_mode_predicts_is_no_fact(folder):
    reconfig = {"role": "condor_settings", "step": "reconfig", "reason": "it is unread"}
    would = {"changes": ["create a file"], "change_kinds": ["reconfigure-startd"], "findings": [refusal("watch")]}
    part = harden(audit={**host([]), "pending": [reconfig]}, predicted=True, pending_steps=[RESTART], **would)
    folder.run("harden", {"a": part}, check_mode=True)
    node = folder.node("a")
    assert (node["result"]["pending"], node["status"], folder.page["changes"]["total"]) == ([reconfig], "clean", 0)
    (predicted,) = node["predicted"]
    assert [len(predicted[part]) for part in ("changes", "pending", "findings")] == [1, 1, 1]
    assert ("Would be pending\n  a: restart" in folder.terminal, "pending restart" in folder.terminal) == (True, False)
    folder.run("harden", {"a": harden(changes=["create a file"])})
    assert folder.node("a")["predicted"] == []


def test_progress_on_one_node_speaks_only_for_that_node(folder):
    def progress(**stages):
        return {"stages": stages, "cores": 8 * sum(map(len, stages.values())), "closed_cores": 8, "draining": []}

    waits = {**host([]), "rollout": {"steps": [], "waiting": "the bound is reached"}}
    folder.run("rollout", dict.fromkeys("abc", waits), progress=progress(waiting=["a", "b", "c"]))
    assert folder.page["rollout"]["cores"] == 24
    folder.run("progress", {"a": host([]), "b": host([])}, progress=progress(done=["a"], waiting=["b"]))
    folder.run("rollout", {"a": host([])}, check_mode=True, progress=progress(waiting=["a"]))
    rollout = folder.page["rollout"]
    assert {row["stage"]: row["nodes"]["short"] for row in rollout["stages"]} == {"waiting": "b,c", "done": "a"}
    assert [(row["why"], row["nodes"]["short"]) for row in rollout["waiting"]] == [("the bound is reached", "b,c")]
    assert (rollout["nodes"], rollout["cores"]) == (3, None)


def test_a_job_is_running_only_if_it_was_seen_lately(folder):
    folder.run("audit", dict.fromkeys("abc", host([], jobs=1)))
    folder.run("audit", {"b": host([], jobs=1), "c": host([], jobs=1)}, after=30 * DAY)
    folder.run("audit", {"c": UNREACHABLE})
    assert [node["jobs_are_current"] for node in folder.page["nodes"]] == [False, True, False]


def test_a_change_is_counted_before_the_list_is_cut(folder):
    changes = [f"create file {number}" for number in range(9)]
    folder.run("harden", {f"wn{number:04}": harden(changes=changes) for number in range(1, 481)})
    nodes = {"count": 480, "short": "wn[0001-0480]", "ranges": [[0, 479]]}
    assert [row["nodes"] for row in folder.page["changes"]["rows"]] == [nodes] * 9


def test_a_list_of_nodes_that_the_terminal_cuts_is_whole_in_the_report(folder):
    folder.run("audit", {f"wn{number:03}": host([V1]) for number in range(1, 100, 2)})
    whole = "wn[{}]".format(",".join(f"{number:03}" for number in range(1, 100, 2)))
    assert (whole in folder.terminal, "is whole in the report, under node_lists" in folder.terminal) == (False, True)
    assert folder.report["node_lists"] == {"status": {"findings": whole}, "findings": {"warning cgroup-v1": whole}}


def test_commands_have_each_nodes_inventory_and_only_the_nodes_of_their_row(folder, tmp_path):
    with_roost = host([{**V1, "severity": "critical"}])
    with_roost["node"]["roost_version"] = "0.3.0"
    folder.run("audit", {"a": with_roost, "b": host([V1])}, inventory=["east"])
    folder.run("explain", {"localhost": explained([], asked={"job": None, "copied_logs": True})}, inventory=["x,"])
    other = Folder(tmp_path / "other", folder.now)
    other.run("audit", {"c": host([V1])}, inventory=["west"])
    folder.merge(other.path)
    page = folder.page
    assert [(page["inventories"][node["inventory"]], node["has_roost"]) for node in page["nodes"]] == [
        (["east"], True),
        (["east"], False),
        (["west"], False),
    ]
    assert [(one["weight"], one["nodes"]["short"]) for one in page["causes"]] == [("critical", "a"), ("warning", "b,c")]
