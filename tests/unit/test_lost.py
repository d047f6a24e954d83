"""Nodes that have left the collector, through a play's report."""

import json
import time

import pytest
from ansible_collections.roost.htcondor.plugins.module_utils._engine.base.errors import RoostError
from ansible_collections.roost.htcondor.plugins.plugin_utils._pool import presence
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.play import report_play
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.request import HistoryOptions
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.write import Request
from ansible_collections.roost.htcondor.plugins.plugin_utils._report import collector
from ansible_collections.roost.htcondor.plugins.plugin_utils._report.lost import retired
from ansible_collections.roost.htcondor.plugins.plugin_utils._report.waivers import parse_waivers
from ansible_collections.roost.htcondor.plugins.plugin_utils._rollout.record import LastSeen, write_record

from tools.fleet import host, looked_at, write_old_report
from tools.folder import as_text
from tools.stranger import check_schema

SUBMIT_HOST = {"status": "skipped", "reason": "it runs no startd", "unknowns": [], "jobs": [], "findings": []}
NEVER_REACHED = {**SUBMIT_HOST, "status": "unreachable", "unknowns": [{"part": "connection", "reason": "no route"}]}
RETIRED = {"match": "rule == 'left-the-collector' && host == 'wn2'", "reason": "Scrapped."}


class Site:
    """Its folder knows wn1 and wn2 from three days ago, and wn2 has left the collector since."""

    def __init__(self, folder):
        self.folder = folder
        self.pools = {"cm": ["wn1"]}
        self.asked = []
        write_old_report(folder, [("wn1", host([])), ("wn2", host([]))], days_ago=3)

    def ask_collector(self, pool, selection, timeout):
        self.asked.append(pool)
        if pool not in self.pools:
            raise RoostError(f"the collector {pool} is down")
        return dict.fromkeys(self.pools[pool])

    def run(self, inventory=("wn1",), play=None, plugins=("cm",), roost_pool=None, playbook="audit", **request):
        result = {"roost_audit_result": {"json": json.dumps(looked_at(host([]), time.time()))}}
        task_vars = {
            "groups": {"all": list(inventory), presence.GROUP: list(inventory) if plugins else []},
            "hostvars": dict.fromkeys(inventory, result),
            "ansible_play_hosts_all": play or inventory,
            "ansible_inventory_sources": ["one"],
            presence.POOLS_VARIABLE: plugins,
        }
        self.tally, lines = report_play(Request(playbook, self.folder, **request), roost_pool, 60, task_vars)
        self.text = as_text(lines)
        self.report = json.loads((self.folder / "report.json").read_text())
        check_schema(self.report)
        return [node["node"] for node in self.report.get("lost", ())]


@pytest.fixture
def site(tmp_path, monkeypatch):
    site = Site(tmp_path)
    monkeypatch.setattr(presence, "ask_collector", site.ask_collector)
    monkeypatch.setattr(collector, "ask_collector", site.ask_collector)
    return site


@pytest.mark.parametrize("playbook", ["audit", "progress", "rollout"])
@pytest.mark.parametrize("source", [{}, {"plugins": (), "roost_pool": "cm"}], ids=["plugin", "roost_pool"])
def test_a_node_that_has_left_is_named_by_every_run_until_it_is_back(site, playbook, source):
    for _ in range(2):
        assert site.run(playbook=playbook, **source) == ["wn2"]
        (node,) = site.report["lost"]
        assert f"Left the collector: wn2 (last seen at {node['seen_at']})" in site.text
        assert (node["status"], node["rollout"], node["waiver"]) == ("clean", None, None)
        assert site.tally.reason_to_fail("critical").endswith("1 could not be seen")
    site.pools["cm"].append("wn2")
    assert site.run(["wn1", "wn2"], playbook=playbook, **source) == []
    assert ("Left the" in site.text, site.tally.reason_to_fail("critical")) == (False, None)


def test_a_host_outside_the_limit_is_not_lost_and_the_collector_is_not_asked(site):
    assert (site.run(["wn1", "wn2"], play=["wn1"]), site.asked) == ([], [])


def test_a_node_outside_the_constraint_or_in_another_pool_is_not_lost(site):
    site.pools["other"] = ["WN2.example.org"]
    assert site.run(plugins=["cm", "other"]) == []
    site.pools["cm"].append("wn2")
    assert site.run() == []


def test_a_run_for_some_nodes_names_a_lost_one_and_does_not_fail_for_it(site):
    assert site.run(["wn1", "wn3"], play=["wn3"]) == ["wn2"]
    assert site.tally.reason_to_fail("warning") is None


def test_a_host_that_the_inventory_still_has_is_named_as_one_that_the_collector_lacks(site):
    assert site.run(["wn1", "wn2"], plugins=(), roost_pool="cm") == []
    assert site.report["collector"]["not_in_collector"] == ["wn2"]


def test_only_an_execute_node_can_be_lost(site):
    write_old_report(site.folder, [("ap1", SUBMIT_HOST), ("dark", NEVER_REACHED)], days_ago=2)
    write_old_report(site.folder, [("ap1", NEVER_REACHED), ("wn2", NEVER_REACHED)], days_ago=1)
    write_old_report(site.folder, [("logs", {**host([]), "exits": []})], days_ago=1, playbook="explain")
    assert site.run(plugins=(), roost_pool="cm") == ["wn2"]
    assert site.run() == ["dark", "wn2"]
    assert "Left the collector: dark (never reached)" in site.text


def test_without_an_answer_nothing_is_claimed_and_the_doubt_is_told(site):
    site.pools.clear()
    site.run()
    assert "lost" not in site.report
    assert "the inventory lacks wn2, and the collector cm is down" in site.text


def test_what_a_rollout_had_is_told_even_if_it_left_no_report(site):
    closed = LastSeen("in maintenance", closed=True)
    write_record(site.folder, {"wn1": closed, "wn2": closed, "wn3": LastSeen("soaking", closed=False)})
    assert site.run() == ["wn2", "wn3"]
    assert [node["rollout"] for node in site.report["lost"]] == [
        {"stage": "in maintenance", "closed": True},
        {"stage": "soaking", "closed": False},
    ]
    assert "Z; a rollout had it: in maintenance, closed)" in site.text
    assert "Left the collector: wn3 (a rollout had it: soaking)" in site.text


@pytest.mark.parametrize("file", ["pool.sqlite", "rollout.json"])
def test_a_damaged_file_is_not_taken_for_a_pool_without_losses(site, file):
    (site.folder / file).write_text("junk" * 100)
    site.run()
    assert ("lost" in site.report, "Not checked for nodes that have left" in site.text) == (False, True)


@pytest.mark.parametrize("run", [{"plugins": ()}, {"playbook": "explain"}])
def test_without_a_collector_or_an_audit_nothing_is_asked(site, run):
    site.run(**run)
    assert ("lost" in site.report, site.asked) == (False, [])


def test_a_waiver_retires_a_node_and_pruning_forgets_it(site):
    assert site.run(waivers=parse_waivers([RETIRED])) == ["wn2"]
    assert site.report["lost"][0]["waiver"] == {"reason": "Scrapped.", "expires": None}
    assert ("Left the" in site.text, site.tally.reason_to_fail("warning")) == (False, None)
    site.run(waivers=parse_waivers([{**RETIRED, "expires": "2020-01-01"}]))
    assert "Left the collector: wn2" in site.text
    site.run(history=HistoryOptions(prune_age=2 * 86400))
    assert site.run() == []


def test_only_a_waiver_that_holds_retires_a_node():
    assert retired(["wn1", "wn2"], parse_waivers([RETIRED])) == {"wn2"}
    others = [{**RETIRED, "expires": "2020-01-01"}, {"match": "severity == 'warning'", "reason": "No time."}]
    assert retired(["wn1", "wn2"], parse_waivers(others)) == set()


def test_many_lost_nodes_take_few_lines_and_are_all_counted(site):
    for number in range(10, 30):
        write_old_report(site.folder, [(f"wn{number}", host([]))], days_ago=number)
    assert len(site.run()) == 21
    assert (site.text.count("Left the collector"), "21 nodes in all" in site.text) == (13, True)
