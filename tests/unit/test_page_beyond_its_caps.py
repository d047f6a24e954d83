"""The page of a pool that has ten times as much of everything as the page has room for."""

import subprocess
import time
from typing import NamedTuple

import pytest
from ansible_collections.roost.htcondor.plugins.plugin_utils._page import caps
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.request import HistoryOptions, Request
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.write import write_report

from tools import browser
from tools.fleet import finding, host, repair_of
from tools.showcase import DAY, changed, iso, schedds_answer, write_dated

NOW = int(time.time())
CAPS = {name: value for name, value in vars(caps).items() if name.startswith("MOST_")}
REMEDIES = 100


class Site(NamedTuple):
    nodes: list
    rows: int
    exits: int
    marks: int


def orphans(site, first_pid):
    """By node, as many in all as the site has rows."""
    each = site.rows // len(site.nodes)
    return {node: [finding("orphan-process", pid=first_pid + n) for n in range(each)] for node in site.nodes}


def died(job, cause, moment):
    told = {"summary": f"job {job}.0 died", "advice": "Look.", "evidence": []}
    return {"job": f"{job}.0", "pid": 9, "signal": 9, "cause": cause, "time": iso(moment), "user": "alice", **told}


def explained(exits, job=None):
    asked = {"job": job, "copied_logs": False}
    return {"status": "findings", "unknowns": [], "findings": [], "jobs": [], "exits": exits, "asked": asked}


def write_exits(folder, site):
    """The oldest have a cause of their own, and some that are nearly as old were asked about."""
    first, second, *_ = site.nodes
    rare = [died(job, "cgroup-busy", NOW - 9 * DAY + job) for job in range(10 * caps.MOST_OF_A_CAUSE)]
    write_dated(folder, "explain", NOW - 8 * DAY, [(first, explained(rare))])
    asked = [died(10**6 + job, "held", NOW - 7 * DAY + job) for job in range(10 * caps.MOST_ASKED)]
    write_dated(folder, "explain", NOW - 6 * DAY, [(second, explained(asked, "1000000"))])
    each = site.exits // len(site.nodes)
    for first_node in range(0, len(site.nodes), 100):
        hosts = []
        for index, node in enumerate(site.nodes[first_node : first_node + 100], first_node):
            jobs = range(2 * 10**6 + index * each, 2 * 10**6 + (index + 1) * each)
            hosts.append((node, explained([died(job, "memory-limit", NOW - 30 * DAY + job) for job in jobs])))
        write_dated(folder, "explain", NOW - 5000 + first_node, hosts)
    write_dated(folder, "explain", NOW - 900, [(second, explained([died(77, "held", NOW - 20 * DAY)], "77.0"))])


def write_schedds_answers(folder, site):
    ends = [(node, f"user{n}", f"signal-{n}", NOW - DAY) for n, node in enumerate(site.nodes)]
    write_dated(folder, "explain", NOW - 800, [], outcomes=[], pool=schedds_answer(NOW - 2 * DAY, ends))
    run = {"schedd": "ap1", "node": "gone", "slot": "slot1", "started": iso(NOW - DAY), "ended": iso(NOW - DAY + 9)}
    runs = [{**run, "job": f"5.{n}", "cause": "held", "reason": "over budget"} for n in range(site.rows)]
    write_dated(folder, "explain", NOW - 700, [], outcomes=[], pool=schedds_answer(0, job="5") | {"runs": runs})


def write_work(folder, site):
    for number in range(site.rows):
        write_dated(folder, "audit", NOW - 40 * DAY + number, [])
    for mark in range(site.marks):
        moment = NOW - 30 * DAY + mark
        changes = [f"create /etc/{mark}-{n}.conf" for n in range(site.rows // site.marks)]
        write_dated(folder, "harden", moment, [(site.nodes[0], changed(host([]), moment, *changes))])
    everywhere = changed(host([]), NOW - 3 * DAY, "create /etc/everywhere.conf")
    write_dated(folder, "harden", NOW - 3 * DAY, [(node, everywhere) for node in site.nodes])
    repaired = [(node, host([]) | {"repairs": list(map(repair_of, own))}) for node, own in orphans(site, 100).items()]
    write_dated(folder, "repair", NOW - 2 * DAY, repaired)


def write_audits(folder, site):
    """Every other node has a finding that stays. The orphans of the first audit give way to others."""
    inventory = folder / "hosts"
    inventory.write_text("\n".join(site.nodes))
    for first_pid in (200, 300):
        hosts = {node: host(own) for node, own in orphans(site, first_pid).items()}
        for index, node in enumerate(site.nodes[::2]):
            hosts[node]["findings"].append(finding("kill-mode-unsafe"))
            hosts[node]["findings"].append(finding("unit-copied") | {"remedy": f"Remove copy {index % REMEDIES}."})
        write_report(Request("audit", folder, history=HistoryOptions(inventory=[str(inventory)])), hosts.items())


@pytest.fixture(scope="module", params=[pytest.param(20, id="small caps"), pytest.param(1, marks=pytest.mark.slow)])
def site(request):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in CAPS.items():
            patch.setattr(caps, name, value // request.param)
        nodes = [f"wn{number + 1:04}" for number in range(max(1000, 10 * caps.MOST_OUTCOMES))]
        yield Site(nodes, 10 * caps.MOST_ROWS, 10 * caps.MOST_SEARCHED, 10 * caps.MOST_MARKS)


@pytest.fixture(scope="module")
def page(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    for write in (write_work, write_exits, write_schedds_answers, write_audits):
        write(folder, site)
    with browser.opened(folder / "report.html") as driver:
        yield driver


def missing(view, *sentences):
    return [words for words in sentences if words not in view]


def test_the_work_has_true_totals_and_a_change_has_all_its_nodes(page, site):
    assert not missing(
        browser.go(page, "#/work"),
        f"This page has {caps.MOST_ROWS:,} of the {site.rows:,} repairs",
        f"This page has {caps.MOST_ROWS:,} of the {site.rows + 1:,} changes",
        f"This page has {caps.MOST_ROWS:,} of the {site.rows + site.marks + len(site.nodes) // 100 + 9:,} runs",
        f"The first 50 of {caps.MOST_ROWS:,} rows.",
    )
    everywhere = ["create /etc/everywhere.conf", f"{len(site.nodes):,}", f"wn[0001-{len(site.nodes)}]"]
    assert browser.rows(page, "Changes")[0][2:] == everywhere


def test_new_and_resolved_are_counted_before_the_cut(page, site):
    assert not missing(
        browser.go(page, "#/new"),
        *(f"This page has {caps.MOST_ROWS:,} of the {site.rows:,} {kind} findings" for kind in ("new", "resolved")),
    )
    by_rule = [["orphan-process", f"{site.rows:,}", f"{len(site.nodes):,}", f"wn[0001-{len(site.nodes)}]"]]
    assert [browser.rows(page, f"{site.rows:,} {kind}") for kind in ("new", "resolved")] == [by_rule, by_rule]


def test_no_cause_drops_out_and_a_job_that_was_just_explained_is_found(page, site):
    rare, asked = 10 * caps.MOST_OF_A_CAUSE, 10 * caps.MOST_ASKED + 1
    total = site.exits + rare + asked
    assert not missing(
        browser.go(page, "#/jobs"),
        f"of the {total:,} exits with their evidence",
        f"This page has {caps.MOST_ROWS:,} of the {site.rows:,} runs that only a schedd knows",
    )
    counts = [["memory-limit", f"{site.exits:,}"], ["held", f"{asked:,}"], ["cgroup-busy", f"{rare:,}"]]
    assert [row[:2] for row in browser.rows(page, "What the logs show")] == counts
    assert f"This page has {caps.MOST_OF_A_CAUSE} of the {rare} " in browser.follow(page, "cgroup-busy")
    assert "job 77.0 died" in browser.search(page, "77.0")
    assert f"This page has {caps.MOST_SEARCHED:,} of the {total:,} exits" in browser.search(page, "3.0")


def test_an_exit_beyond_the_listed_ones_is_still_found(page, site):
    job = f"{2 * 10**6 + site.exits - 2 * caps.MOST_ROWS}.0"
    browser.search(page, job)
    assert [row[2:6] for row in browser.rows(page, "Job exits")] == [[job, "", "alice", "memory-limit"]]


def test_a_node_whose_rows_were_all_cut_does_not_look_untouched(page, site):
    view = browser.go(page, "#/node/wn0003")
    each = site.rows // len(site.nodes)
    assert not missing(
        view,
        f"Job exits\nThis page has 0 of the {site.exits // len(site.nodes)} on this node",
        f"Repairs\nThis page has 0 of the {each} on this node",
        f"Resolved\nThis page has 0 of the {each} on this node",
        "create /etc/everywhere.conf",
    )


def test_the_rates_say_what_they_leave_out(page, site):
    count = len(site.nodes)
    assert not missing(
        browser.go(page, "#/rate"),
        f"100% of {count:,} runs",
        f"This page has {caps.MOST_MARKS} of the {site.marks + 1} runs that changed nodes",
        *(f"This page has {caps.MOST_OUTCOMES} of the {count:,} {kind}" for kind in ("causes", "accounts", "nodes")),
    )


def test_a_list_that_is_cut_leads_to_all_its_nodes(page, site):
    assert f"These are 10 of {REMEDIES} remedies" in browser.go(page, "#/cause/unit-copied")
    browser.go(page, "#/cause/kill-mode-unsafe")
    assert f"{len(site.nodes) // 2:,} nodes of the list" in browser.follow(page, "(see all")
    assert browser.copied(page, "names") == f"wn[{','.join(node[2:] for node in site.nodes[::2])}]"


def test_a_copied_command_reaches_just_its_nodes(page, site, tmp_path):
    browser.go(page, "#/cause/kill-mode-unsafe")
    line = f"{browser.copied(page)} --list-hosts"
    said = subprocess.check_output(["sh", "-c", line], cwd=tmp_path, stdin=subprocess.DEVNULL, text=True)
    assert sorted({word for word in said.split() if word.startswith("wn")}) == site.nodes[::2]


@pytest.mark.parametrize("address", [*browser.VIEWS, "#/cause/orphan-process"])
def test_each_view_prints_on_a_few_pages(page, address):
    browser.go(page, address)
    assert 1 <= browser.printed_pages(page) <= 12
