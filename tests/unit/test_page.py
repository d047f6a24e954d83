"""The HTML page in a real browser, on a generated pool with a past."""

import csv
import json
import re
import shlex
import subprocess
from datetime import date

import pytest
from ansible_collections.roost.htcondor.plugins.plugin_utils._base.hostlist import short_form
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.request import HistoryOptions, Request
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.write import write_report
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from tools import browser
from tools.browser import commands
from tools.fleet import finding, generate, host, repair_of, write_past

HOSTILE = '{{ 6*7 }} </script><script>document.title = "run"</script><img src=x> \\x1b[2J'
ODD_NAME = "it's $(touch ran)"
ORPHAN = finding("orphan-process", "belle007", 30, pid=31337)
EXIT = {"job": "88.0", "pid": 5, "signal": 9, "cause": "memory-limit", "time": "2026-03-01T12:00:00+00:00"}
OUTCOMES = {
    **dict.fromkeys(("until", "error")),
    "since": "2026-03-01T00:00:00+00:00",
    "runs": [],
    "schedds": [{"name": "ap1", "error": None, "gaps": []}, {"name": "ap2", "error": "timed out", "gaps": []}],
    "outcomes": [
        {"by": by, "name": name, "runs": 200, "failed": 21} for by, name in (("node", "wn0007"), ("user", HOSTILE))
    ],
    "standouts": [{"summary": "node wn0007 stands out"}],
}
UNKNOWN_ADDRESSES = (
    *("#/%E0%A4", "#/constructor", "#top", "#/work/more", "#/node", "#/nodes/critcal", "#/cause/no-such"),
    *("#/cause/cgroup-v1/grave", "#/accounts/1999-W01", "#/rate/rollout/1", "#/finding/wn0002"),
)
PROGRESS = {
    "stages": {"draining": ["wn0002"], "done": ["wn0003"]},
    "cores": 64,
    "closed_cores": 32,
    "draining": [{"node": "wn0002", "jobs": 1, "job": "job 9.0 of cms001", "age_seconds": 259200, "closed_seconds": 9}],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    write_past(folder, 302, days=11)
    inventory = HistoryOptions(inventory=["my hosts.yml"])
    write_report(Request("audit", folder, history=inventory), generate(300, jobs=2, day=11))
    died = {**EXIT, "summary": f"job 88.0 died: {HOSTILE}", "advice": "Raise it.", "evidence": [HOSTILE]}
    write_report(Request("explain", folder, schedds=OUTCOMES), [("wn0007", {**host([]), "exits": [died]})])
    hostile = host([{**finding("unit-copied"), "summary": HOSTILE}, finding("kill-mode-unsafe")], jobs=1)
    hostile["jobs"][0]["processes"][0]["command"] = HOSTILE
    work = {
        "pending": [{"role": "x", "step": "restart", "reason": "it starts in its subgroup"}],
        "changes": [{"role": "x", "made": True, "unproven": False, "change": "create /etc/x.conf"}],
        "repairs": [
            {**repair_of(ORPHAN), "key": "orphan-process:boot:/htcondor/slot:4242:89805", "summary": "one stray"}
        ],
        "spared": [{**repair_of(ORPHAN), "reason": "it is too young"}],
    }
    request = Request("rollout", folder, progress=PROGRESS, history=inventory)
    write_report(request, [(ODD_NAME, hostile), ("wn0002", {**host([ORPHAN], jobs=2), **work})])
    return folder


@pytest.fixture(scope="module")
def chromium(folder):
    with browser.opened(folder / "report.html") as driver:
        yield driver


@pytest.fixture
def page(chromium):
    chromium.set_window_size(1280, 1000)
    browser.go(chromium, "#/")
    yield chromium
    assert browser.complaints(chromium) == []


def test_every_view_passes_the_checker_and_the_console_is_quiet(folder):
    assert "303 nodes" in browser.walk(folder / "report.html")


def test_after_a_partial_run_the_whole_pool_is_there_with_nothing_from_the_network(page):
    assert len(page.find_elements(By.CSS_SELECTOR, "#map span")) == 303
    assert "The last run was rollout on 2 nodes" in browser.shown(page)
    assert page.execute_script("return performance.getEntriesByType('resource').length") == 0
    rows = [line.split()[0] for line in browser.follow(page, " old").splitlines() if " ago old" in line]
    assert {"wn0301", "wn0302"} <= set(rows)


def test_the_charts_are_drawn_and_have_their_figures(page):
    inked = """return [...document.querySelectorAll('canvas')].map(
        (one) => new Set(one.getContext('2d').getImageData(0, 0, one.width, one.height).data).size)"""
    assert [shades > 20 for shades in page.execute_script(inked)] == [True, True]
    page.find_element(By.TAG_NAME, "summary").click()
    assert len(page.find_elements(By.CSS_SELECTOR, "details[open] tbody tr")) >= 12


def test_from_a_cause_to_its_nodes_and_a_command(page):
    view = browser.follow(page, "delegation-off")
    words = shlex.split(commands(page)[0])
    assert words[:4] == ["ansible-playbook", "-i", "my hosts.yml", "roost.htcondor.harden"]
    assert words[4:6] == ["-e", "roost_accept_limits=true"]
    assert ("wn0121" in words[6].split("=")[1].split(","), "11 d ago" in view) == (True, True)
    assert browser.copied(page) == commands(page)[0]
    assert page.find_element(By.CSS_SELECTOR, ".command button").text == "Copied"


def test_a_nodes_name_stays_one_word_of_the_command(page, tmp_path):
    browser.follow(page, "kill-mode-unsafe")
    script = f'ansible-playbook() {{ printf "%s\\n" "$@"; }}; {commands(page)[0]}'
    said = subprocess.check_output(["bash", "-c", script], cwd=tmp_path, text=True)
    assert (said.splitlines()[-1], list(tmp_path.iterdir())) == (f"--limit={ODD_NAME}", [])


def test_from_a_process_to_the_evidence(page):
    browser.search(page, "31337")
    view = browser.follow(page, "1 orphan process of belle007")
    assert [
        words for words in ("whose starter is gone", "31337 R /usr/bin/python3", "it is too young") if words not in view
    ] == []
    assert commands(page) == [
        "ps -ww -o pid,user,lstart,args -p 31337",
        "ansible-playbook -i 'my hosts.yml' roost.htcondor.repair --limit=wn0002",
    ]


def test_whatever_a_ticket_names_is_found(page, folder):
    job = json.loads(next(folder.glob("*-rollout.json")).read_text())["hosts"]["wn0002"]["jobs"][1]
    for typed in (
        "WN0002.example.org",
        "slot1_3@wn0002",
        job["id"],
        job["global_id"],
        job["id"].split(".")[0],
        "belle007@lab",
    ):
        assert "wn0002" in browser.search(page, f" {typed} ").split("\n", 1)[1], typed
    assert "memory-limit" in browser.search(page, "88.0")
    assert browser.search(page, "no-such") == "0 results for no-such"


def test_a_repair_is_found_by_the_pid_in_its_key(page):
    assert "end one stray" in browser.search(page, "4242")
    assert "end one stray" not in browser.search(page, "89805")


def test_what_the_runs_did_and_left_to_do(page):
    view = browser.follow(page, "Done and to do")
    expected = (
        "This is about 2 of the 303 nodes",
        "32 of their 64 cores were closed",
        "job 9.0 of cms001 3 d",
        "Pending restart on 1 node",
        "create /etc/x.conf",
        "end 1 orphan",
    )
    assert [words for words in expected if words not in view] == []
    assert commands(page)[0].endswith("roost.htcondor.rollout -e roost_rollout_restart=true --limit=wn0002")


def test_why_jobs_died(page):
    view = browser.follow(page, "Why jobs died")
    expected = ("200 21 10.5%", "wn0007 stands out", "Schedd ap2: it did not answer", "memory-limit 1", HOSTILE)
    assert [words for words in expected if words not in view] == []


def test_hostile_text_stays_text(page, folder):
    browser.search(page, "touch")
    assert browser.follow(page, ODD_NAME).count(HOSTILE) == 2
    assert page.find_elements(By.CSS_SELECTOR, "main img, main script") == []
    assert "6*7" not in (folder / "report.html").read_text()


@pytest.mark.parametrize(
    ("address", "title"),
    [
        ("#/node/wn0005", "wn0005"),
        ("#/node/gone", "gone is not"),
        ("#/nodes/", "303 nodes"),
        ("#/nodes/failed", "0 nodes: failed"),
        ("#/cause/service-down", "service-down on 0 nodes"),
        ("#/jobs/no-such", "This report has no exit with the cause no-such"),
        *((address, "This report has no such address") for address in UNKNOWN_ADDRESSES),
    ],
)
def test_an_address_opens_its_view_and_back_returns(page, address, title):
    browser.go(page, address)
    page.refresh()
    assert browser.shown(page).startswith(title)
    page.back()
    assert browser.shown(page).startswith("303 nodes")


@pytest.mark.parametrize(
    ("meanwhile", "title"),
    [("location.hash = '#/nodes/failed'", "0 nodes: failed"), ("box.focus(); box.value = 'wn0007'", "1 result")],
)
def test_what_is_asked_while_the_page_still_loads_is_shown(page, meanwhile, title):
    source = f"""new MutationObserver((_, observer) => {{
        const box = document.getElementById("search");
        if (document.querySelector("main[aria-busy] h1")) {{ observer.disconnect(); {meanwhile} }}
    }}).observe(document, {{childList: true, subtree: true}})"""
    script = page.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": source})
    page.refresh()
    page.execute_cdp_cmd("Page.removeScriptToEvaluateOnNewDocument", script)
    assert browser.shown(page).startswith(title)


def test_with_the_keyboard_alone(page):
    ActionChains(page).send_keys("/wn0004", Keys.ENTER).perform()
    for _ in range(10):
        if page.switch_to.active_element.text == "wn0004" and page.switch_to.active_element.tag_name == "a":
            break
        ActionChains(page).send_keys(Keys.TAB).perform()
    ActionChains(page).send_keys(Keys.ENTER).perform()
    assert (browser.shown(page).split()[0], page.switch_to.active_element.tag_name) == ("wn0004", "h1")


def first_names(page):
    return [row[0] for row in browser.rows(page, "Worst first")[:3]]


def sort_by_name(page):
    page.find_element(By.CSS_SELECTOR, "th button").click()


def test_a_table_sorts_and_says_how_much_of_it_is_shown(page):
    assert "The first 50 of 303 rows." in browser.follow(page, "Nodes")
    for names in ([ODD_NAME, "wn0001", "wn0002"], ["wn0302", "wn0301", "wn0300"]):
        sort_by_name(page)
        assert first_names(page) == names
    for _ in range(2):
        page.find_element(By.XPATH, "//button[.='Show more']").click()
    assert (len(browser.rows(page, "Worst first")), "The first" in browser.shown(page)) == (303, False)


def test_back_keeps_the_place_and_the_order(page):
    browser.follow(page, "Nodes")
    for _ in range(2):
        sort_by_name(page)
    page.find_element(By.XPATH, "//button[.='Show more']").click()
    link = page.find_element(By.LINK_TEXT, "wn0150")
    scrolled = page.execute_script("arguments[0].scrollIntoView({block: 'center'}); return scrollY", link)
    assert browser.follow(page, "wn0150").startswith("wn0150")
    assert (scrolled > 4000, page.execute_script("return scrollY")) == (True, 0)

    page.back()
    browser.await_view(page)
    assert (first_names(page), page.execute_script("return scrollY")) == (["wn0302", "wn0301", "wn0300"], scrolled)
    assert page.switch_to.active_element.text == "wn0150"
    browser.follow(page, "Overview")
    browser.follow(page, "Nodes")
    assert len(browser.rows(page, "Worst first")) == 50


def test_back_keeps_what_was_unfolded_and_the_place_below_a_chart(page):
    page.find_element(By.TAG_NAME, "summary").click()
    scrolled = page.execute_script("scrollTo(0, document.body.scrollHeight); return scrollY")
    browser.go(page, "#/nodes/failed")
    page.back()
    browser.await_view(page)
    unfolded = page.find_elements(By.CSS_SELECTOR, "details[open]")
    assert (len(unfolded), page.execute_script("return scrollY")) == (1, scrolled)


def test_print_has_dates_and_keeps_the_order(page):
    browser.follow(page, "Nodes")
    for _ in range(2):
        sort_by_name(page)
    assert browser.printed_pages(page) <= 3
    page.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    try:
        on_paper = browser.shown(page)
    finally:
        page.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
    assert (" ago" in on_paper, len(re.findall(r"\d{4}-\d\d-\d\d \d\d:\d\d UTC", on_paper))) == (False, 50)
    assert (first_names(page), "The first 50 of 303 rows." in on_paper) == (["wn0302", "wn0301", "wn0300"], True)


def test_core_hours_by_week_are_those_of_the_csv(page, folder):
    with (folder / "accounts.csv").open(encoding="utf-8-sig") as file:
        in_csv = {(row["week"], row["account"]): float(row["core_hours_lost"]) for row in csv.DictReader(file)}
    view = browser.follow(page, "Accounts")
    total = float(re.search(r"In total, ([\d,.]+) core-hours", view)[1].replace(",", ""))
    assert total == pytest.approx(sum(in_csv.values()), abs=0.1)
    on_page = {}
    for week, first_day, last_day, *_ in browser.rows(page, "By calendar week"):
        assert [f"{date.fromisoformat(day):%G-W%V %a}" for day in (first_day, last_day)] == [
            f"{week} Mon",
            f"{week} Sun",
        ]
        browser.go(page, f"#/accounts/{week}")
        for account, hours, _ in browser.rows(page, "By account"):
            on_page[week, account] = float(hours.replace(",", ""))
    assert (len(in_csv) > 5, on_page) == (True, pytest.approx(in_csv, abs=0.011))


@pytest.mark.parametrize(
    "names",
    [
        [f"wn{number:04}" for number in (1, 2, 3, 5, 99, 100, 800)],
        ["n8", "n9", "n10", "n011", "n012", "n", "r1n1", "r1n2", "r2n1", "10.0.0.1", "11.0.0.1"],
        ["gpu1.a.org", "gpu2.a.org", "gpu3.b.org", "gpu4-ib.a.org", "gpu5-ib.a.org", "i-99999999999999999999", "i-1"],
    ],
)
def test_the_page_writes_and_reads_lists_of_nodes_as_the_terminal_does(page, names):
    script = """
        const [names, others] = arguments, nodes = pool.nodes;
        pool.nodes = [...names, ...others].map((name) => ({name}));
        const named = nodesNamedBy(fold(names)).map((node) => node.name);
        pool.nodes = nodes;
        return [fold(names), named];"""
    short, named = page.execute_script(script, names, ["wn1", "wn0004", "n09", "n11", "gpu3.a.org", "r2n2"])
    assert (sorted(short.split(",")), named) == (sorted(short_form(names).split(",")), names)
