"""The page on a first run, with a damaged past, and when a rollout has or has not helped."""

import time

import pytest
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.request import Request
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.write import write_report

from tools import browser
from tools.fleet import finding, generate, host
from tools.showcase import DAY, changed, schedds_answer, write_dated

NOW = int(time.time())
BEGAN = NOW - 5 * DAY
RANGES = "return drawnCharts.map(({plot}) => [plot.scales.x.min, plot.scales.x.max])"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    write_report(Request("audit", folder), [])
    with browser.opened(folder / "report.html") as driver:
        yield driver


def all_views(page, folder):
    browser.load(page, folder / "report.html")
    texts = {address: browser.go(page, address) for address in browser.VIEWS}
    assert browser.complaints(page) == []
    return texts


def test_a_first_run_claims_nothing_and_its_charts_stay_in_the_present(page, tmp_path):
    write_report(Request("audit", tmp_path), [("wn1", host([finding("orphan-process", cpu_hours=0.01)]))])
    views = all_views(page, tmp_path)
    assert ("It had nothing to compare with." in views["#/new"], " new" in views["#/"]) == (True, False)
    assert "No run of a job has been counted yet." in views["#/rate"]
    browser.go(page, "#/")
    ranges = page.execute_script(RANGES)
    assert [NOW - 7 * DAY < first < last < NOW + DAY for first, last in ranges] == [True, True]


def test_a_pool_that_no_audit_has_seen_is_not_without_findings(page, tmp_path):
    unreachable = {
        "status": "unreachable",
        "unknowns": [{"part": "ssh", "reason": "no route"}],
        "findings": [],
        "jobs": [],
    }
    write_report(Request("audit", tmp_path), [("wn1", unreachable)])
    assert "No audit has seen a node yet." in browser.load(page, tmp_path / "report.html")


def test_a_damaged_state_is_told_in_every_view_and_is_no_good_news(page, tmp_path):
    write_report(Request("audit", tmp_path), generate(50, 0))
    (tmp_path / "pool.sqlite").write_bytes(b"no database" * 1000)
    write_report(Request("audit", tmp_path), [("wn0001", host([]))])
    views = all_views(page, tmp_path)
    assert [address for address, text in views.items() if text.count("pool.sqlite") != 1] == []
    assert [address for address, text in views.items() if "No run " in text] == []
    assert "This is not known" in views["#/accounts"]


def runs(node, day, good, failed, account="alice"):
    causes = ["exited"] * good + ["signal-9"] * failed
    return [(node, account, cause, NOW + day * DAY - 3600 - number) for number, cause in enumerate(causes)]


def after_a_rollout(page, folder, all_runs):
    hosts = [(node, changed(host([]), BEGAN, "create /etc/x.conf")) for node in ("wn1", "wn2")]
    write_dated(folder, "rollout", BEGAN + 600, [*hosts, ("wn3", host([]))])
    write_report(Request("explain", folder, schedds=schedds_answer(NOW - 10 * DAY, all_runs)), [])
    browser.load(page, folder / "report.html")
    return browser.follow(page, "Failure rate")


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ((70, 30), (199, 1), "Their failures fell from 30% of 100 runs to 0.5% of 200 runs."),
        ((199, 1), (70, 30), "Their failures rose from 0.5% of 200 runs to 30% of 100 runs."),
        ((2, 1), (3, 0), "to 0% of 3 runs. Account by account, that shows no clear difference."),
        ((1900, 100), (1999, 1), "to under 0.1% of 2,000 runs."),
        ((70, 30), (0, 0), "No run on them is known from afterwards."),
        ((0, 0), (100, 0), "No run on them is known from before"),
    ],
)
def test_before_against_after_says_how_many_runs_it_rests_on(page, tmp_path, before, after, words):
    assert words in after_a_rollout(page, tmp_path, runs("wn1", -7, *before) + runs("wn2", -2, *after))


def test_the_nodes_that_were_not_changed_stand_beside_them_and_the_chart_has_the_mark(page, tmp_path):
    all_runs = runs("wn1", -7, 70, 30) + runs("wn1", -2, 100, 0) + runs("wn3", -7, 6, 4) + runs("wn3", -2, 15, 5)
    assert "wn[1-2]" in after_a_rollout(page, tmp_path, all_runs)
    assert [row[1:4] for row in browser.rows(page, "The rollout of")] == [
        ["100", "30", "30%"],
        ["100", "0", "0%"],
        ["10", "4", "40%"],
        ["20", "5", "25%"],
    ]
    assert browser.rows(page, "Failed runs on those nodes") == [["signal-9", "30", "0"]]
    assert browser.rows(page, "By cause") == [["signal-9", "39", "39", "17%"], ["exited", "191", "0", "83%"]]
    colour_at = """
        const {plot} = drawnCharts[0], x = plot.valToPos(arguments[0], "x", true) + 1;
        return [...plot.ctx.getImageData(x, plot.bbox.top + 5, 1, 1).data];"""
    assert page.execute_script(colour_at, BEGAN) == [0x3D, 0x7F, 0xD0, 255]
    assert None in page.execute_script("return drawnCharts[0].plot.data[1]")  # No line across the days between.
    with browser.on_a_phone(page):
        assert "On the other nodes, failures went from 40% to 25%." in browser.follow(page, "Overview")
        browser.follow(page, "Failure rate")
        assert (browser.too_wide(page), browser.complaints(page)) == ([], [])
