"""The page of a site with long host names, two schedds and two inventories, after runs of every kind."""

import shlex
import time

import pytest
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.request import HistoryOptions, Request
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.write import write_report

from tools import browser
from tools.fleet import finding, host
from tools.showcase import DAY, iso, schedds_answer, write_dated

NOW = int(time.time())
AP1, AP2 = "ap1.grid.physics.example.org", "ap2.grid.physics.example.org"
SENDER = "<b>pkill in epilogue.service"
LONG_PATH = "/var/lib/condor/execute/dir_1234567/glide_AbCdEf/execute/dir_7654321/PanDA_Pilot-1234567890/payload.stdout"


def name(number):
    return f"htc-compute-{number:03}.grid.physics.example.org"


def names(first, last):
    return [name(number) for number in range(first, last + 1)]


def short(numbers):
    return f"htc-compute-[{numbers}].grid.physics.example.org"


def with_job(part, job, schedd, account):
    entry = {**host([], jobs=1)["jobs"][0], "id": job, "global_id": f"{schedd}#{job}#1772366400", "user": account}
    return {**part, "jobs": [entry]}


def died(job, schedd, account):
    return {
        "job": job,
        "pid": 4321,
        "signal": 9,
        "cause": "memory-limit",
        "time": iso(NOW - 600),
        "slot": "slot1_1",
        "user": account,
        "submitter": schedd,
        "summary": f"job {job} of {account} ran out of memory in {LONG_PATH}",
        "advice": "Raise request_memory.",
        "evidence": [f"kernel: Memory cgroup out of memory: {LONG_PATH}"],
    }


def explained(exits=(), copied_logs=False, **more):
    asked = {"job": None, "copied_logs": copied_logs}
    return {
        "status": "findings",
        "unknowns": [],
        "findings": [],
        "jobs": [],
        "exits": list(exits),
        "asked": asked,
        **more,
    }


def run(folder, playbook, hosts, inventory="main.yml", **more):
    write_report(Request(playbook, folder, history=HistoryOptions(inventory=[inventory]), **more), hosts)


def audit_twice(folder):
    mild = finding("delegation-off") | {"severity": "warning"}
    grave = finding("delegation-off") | {"severity": "critical"}
    hosts = {node: host([mild]) for node in names(6, 25)} | {node: host([grave]) for node in names(1, 5)}
    hosts[name(1)] = with_job(hosts[name(1)], "88.0", AP1, "cms001")
    hosts[name(2)] = with_job(hosts[name(2)], "88.0", AP2, "cms0011")
    hosts[name(3)] = with_job(hosts[name(3)], "880.0", AP1, "cms001")
    run(folder, "audit", {**hosts, name(26): host([finding("unit-copied")]), name(27): host([])}.items())
    watched = host([finding("orphan-process", "cms0011", 3, pid=31337)])
    watched["node"]["roost_version"] = "0.3.0"
    run(folder, "audit", {**hosts, name(26): host([]), name(27): watched}.items())


def explain_thrice(folder):
    gap = {"part": "StarterLog", "reason": "it begins after the window's start"}
    lead = {"pattern": "repeated-sender", "summary": "one program has killed 3 jobs", "jobs": ["70.0", "71.0"]}
    hosts = {node: explained(unknowns=[gap], status="unknown") for node in names(7, 9)}
    hosts[name(4)] = explained([died("77.0", AP1, "cms001")], patterns=[lead], exit_count=13)
    hosts[name(5)] = explained([died("77.0", AP2, "cms0011")])
    for node in names(4, 5):
        hosts[node]["killers"] = [
            {"killer": SENDER, "count": 3, "remedy": "Correct it.", "fix": {"by": "administrator"}}
        ]
    run(folder, "explain", hosts.items(), schedds=schedds_answer(NOW - DAY))
    held = {"job": "55.0", "schedd": AP2, "node": "gone.example.org", "slot": "slot1", "started": iso(NOW - 900)}
    held |= {"ended": iso(NOW - 800), "cause": "held", "reason": "over budget"}
    run(folder, "explain", [], schedds=schedds_answer(NOW - DAY, job="55.0") | {"runs": [held]})
    copy = explained([died("66.0", AP1, "guest")], copied_logs=True)
    run(folder, "explain", [("localhost", copy)], inventory="localhost,")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    write_dated(
        folder, "audit", NOW - 30 * DAY, [(name(99), with_job(host([finding("cgroup-v1")]), "33.0", AP1, "old"))]
    )
    run(folder, "audit", [(name(50), host([finding("kill-mode-unsafe")]))], inventory="annex.yml")
    would = {"changes": [{"role": "watch", "made": False, "unproven": False, "change": "create /usr/local/bin/roost"}]}
    would["pending"] = [{"role": "watch", "step": "reload", "reason": "of its units", "predicted": True}]
    run(folder, "harden", [(node, host([]) | would) for node in names(60, 62)], check_mode=True)
    waits = {"rollout": {"steps": [], "waiting": "too many nodes are closed"}}
    progress = {"stages": {"waiting": names(70, 73)}, "cores": 128, "closed_cores": 0, "draining": []}
    waiting = [(node, host([finding("kill-mode-unsafe")]) | waits) for node in names(70, 73)]
    run(folder, "rollout", waiting, progress=progress)
    audit_twice(folder)
    explain_thrice(folder)
    return folder


@pytest.fixture(scope="module")
def chromium(folder):
    with browser.opened(folder / "report.html") as driver:
        yield driver


@pytest.fixture
def page(chromium):
    browser.go(chromium, "#/")
    return chromium


def inventories_and_limits(page):
    found = []
    for words in map(shlex.split, browser.commands(page)):
        inventory = words[words.index("-i") + 1] if "-i" in words else None
        found.append((inventory, words[-1].removeprefix("--limit=").split(",")))
    return found


def test_a_row_of_causes_leads_to_a_command_for_its_own_nodes(page):
    assert ["critical", "delegation-off", "5"] in [row[:3] for row in browser.rows(page, "Causes")]
    assert browser.follow(page, "delegation-off").startswith("delegation-off on 5 nodes critical")
    assert inventories_and_limits(page) == [("main.yml", names(1, 5))]
    assert browser.follow(page, "another severity").startswith("delegation-off on 25 nodes")


def test_a_command_has_the_inventory_in_which_its_nodes_were_seen(page):
    browser.follow(page, "kill-mode-unsafe")
    assert inventories_and_limits(page) == [("annex.yml", [name(50)]), ("main.yml", names(70, 73))]
    assert "Add yours with -i" in browser.go(page, "#/cause/cgroup-v1")
    assert inventories_and_limits(page) == [(None, [name(99)])]


def test_roost_who_is_offered_where_roost_is_installed(page):
    browser.search(page, "pid=31337")
    browser.follow(page, "1 orphan process")
    assert browser.commands(page)[0] == "roost who 31337"


def test_what_is_new_and_resolved_has_names_also_after_an_explain(page):
    browser.follow(page, "1 new and 1 resolved")
    assert [row[:3] for row in browser.rows(page, "Each new")] == [[name(27), "critical", "orphan-process"]]
    assert [(row[0], row[2]) for row in browser.rows(page, "Each resolved")] == [(name(26), "unit-copied")]


def test_what_explain_could_not_see_its_leads_and_what_only_the_schedd_knows(page):
    browser.follow(page, "Why jobs died")
    assert [row[2:] for row in browser.rows(page, "What explain could not see")] == [
        ["StarterLog: it begins after the window's start", "3", short("007-009")],
        ["The node left out 12 earlier exits. Ask about a shorter window for them.", "1", name(4)],
    ]
    assert [(row[1], row[2].split("\n")[0]) for row in browser.rows(page, "Leads")] == [
        (name(4), "one program has killed 3 jobs")
    ]
    only_there = [["gone.example.org", "55.0", AP2, "held: over budget"]]
    assert [row[1:] for row in browser.rows(page, "What only the schedds know")] == only_there
    assert ["copied logs", "66.0"] in [row[1:3] for row in browser.rows(page, "Job exits")]
    for typed in ("55.0", "gone.example.org"):
        assert "held: over budget" in browser.search(page, typed)


def test_deaths_are_grouped_by_their_sender(page):
    browser.follow(page, "Why jobs died")
    assert browser.rows(page, "Who killed jobs") == [[SENDER, "6", "2", short("004-005"), "Correct it."]]


def test_why_a_rollouts_nodes_wait_and_that_a_prediction_is_not_pending(page):
    view = browser.follow(page, "Done and to do")
    assert browser.rows(page, "Why its nodes wait") == [["too many nodes are closed", "4", short("070-073")]]
    assert [row[2:] for row in browser.rows(page, "What check mode predicts")] == [
        ["create /usr/local/bin/roost", "3", short("060-062")],
        ["It would leave a reload to do: of its units", "3", short("060-062")],
    ]
    assert "Pending" not in view
    browser.follow(page, short("070-073"))
    assert (browser.copied(page, "names"), len(browser.rows(page, "4 nodes"))) == (short("070-073"), 4)


def nodes_in(page, title):
    return sorted(cell for row in browser.rows(page, title) for cell in row if cell.startswith("htc-compute"))


@pytest.mark.parametrize("typed", ["cms001", "Cms001", "cms001@physics.example.org"])
def test_an_account_is_matched_exactly(page, typed):
    assert browser.search(page, typed).startswith("3 results")
    assert (nodes_in(page, "Running jobs"), nodes_in(page, "Job exits")) == ([name(1), name(3)], [name(4)])
    assert browser.rows(page, "Accounts with similar names") == [["cms0011"]]


def test_part_of_an_accounts_name_finds_only_the_names(page):
    assert browser.search(page, "cms00").startswith("0 results")
    assert browser.rows(page, "Accounts with similar names") == [["cms001"], ["cms0011"]]


@pytest.mark.parametrize(
    ("typed", "nodes"),
    [
        *((typed, [1, 2]) for typed in ("88.0", "88", "088.000.000", "(88.0)", "Job 88.0.", "(88.0) (4711):")),
        ("005 (088.000.000) 2027-01-04 09:30:00 Job terminated.", [1, 2]),
        ("*** Offset = 0 ClusterId = 88 ProcId = 0", [1, 2]),
        (f"{AP1}#88.0#1772366400", [1]),
        (f'GlobalJobId = "{AP2}#88.0#1772366400"', [2]),
        ("AP2#88.0", [2]),
    ],
)
def test_a_jobs_id_as_logs_write_it(page, typed, nodes):
    browser.search(page, typed)
    assert nodes_in(page, "Running jobs") == [name(number) for number in nodes]


def test_jobs_of_two_schedds_are_told_apart(page):
    browser.search(page, "77.0")
    assert sorted(row[3] for row in browser.rows(page, "Job exits")) == [AP1, AP2]
    browser.follow(page, "77.0")
    assert len(browser.rows(page, "Job exits")) == 1
    assert browser.search(page, "ap3#77.0").startswith("0 results")


def test_a_list_of_nodes_can_be_searched_for(page):
    assert browser.search(page, short("004-006,050,900-999999999999")).startswith("4 results")


def test_a_job_that_was_seen_a_month_ago_is_not_running(page):
    for view in (browser.search(page, "33.0"), browser.go(page, f"#/node/{name(99)}")):
        assert ("Running jobs" in view, "Jobs that ran when" in view, "30 d ago" in view) == (False, True, True)


@pytest.mark.parametrize(
    "address", [*browser.VIEWS, f"#/node/{name(4)}", "#/search/77.0", "#/jobs/memory-limit", "#/cause/orphan-process"]
)
def test_a_phone_needs_no_sideways_swipe(page, address):
    with browser.on_a_phone(page, "dark"):
        browser.go(page, address)
        assert (browser.too_wide(page), browser.complaints(page)) == ([], [])
