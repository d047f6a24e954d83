"""The HTML page in a real browser, on a generated pool with a past."""

import base64
import json
import shlex
import subprocess

import pytest
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.request import HistoryOptions
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.write import Request, write_report
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from tools import browser
from tools.fleet import finding, generate, host, repair_of, write_past

HOSTILE = '{{ 6*7 }} </script><script>document.title = "run"</script><img src=x> \\x1b[2J'
ODD_NAME = "it's $(touch ran)"
ORPHAN = finding("orphan-process", "belle007", 30, pid=31337)
EXIT = {"job": "88.0", "pid": 5, "signal": 9, "cause": "memory-limit", "time": "2026-03-01T12:00:00+00:00"}
OUTCOMES = {
    **dict.fromkeys(("since", "until", "error")),
    "runs": [],
    "schedds": [{"name": "ap2", "error": "timed out", "gaps": []}],
    "outcomes": [
        {"by": by, "name": name, "runs": 200, "failed": 21} for by, name in (("node", "wn0007"), ("user", HOSTILE))
    ],
    "standouts": [{"summary": "node wn0007 stands out"}],
}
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
    write_report(Request("audit", folder), generate(300, jobs=2, day=11))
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
    request = Request("rollout", folder, progress=PROGRESS, history=HistoryOptions(inventory=["my hosts.yml"]))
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


def commands(page):
    return [one.get_attribute("textContent") for one in page.find_elements(By.CSS_SELECTOR, ".command pre")]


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
    page.find_element(By.CSS_SELECTOR, ".command button").click()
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
        "roost who 31337",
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
        "32 of 64 cores were closed",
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
        ("#/%E0%A4", "303 nodes"),
        ("#/constructor", "303 nodes"),
    ],
)
def test_an_address_opens_its_view_and_back_returns(page, address, title):
    browser.go(page, address)
    page.refresh()
    assert browser.shown(page).startswith(title)
    page.back()
    assert browser.shown(page).startswith("303 nodes")


def test_with_the_keyboard_alone(page):
    ActionChains(page).send_keys("/wn0004", Keys.ENTER).perform()
    for _ in range(10):
        if page.switch_to.active_element.text == "wn0004" and page.switch_to.active_element.tag_name == "a":
            break
        ActionChains(page).send_keys(Keys.TAB).perform()
    ActionChains(page).send_keys(Keys.ENTER).perform()
    assert (browser.shown(page).split()[0], page.switch_to.active_element.tag_name) == ("wn0004", "h1")


def test_a_table_is_sorted_and_print_has_all_its_rows(page):
    browser.follow(page, "Nodes")
    for first_rows in (["it's", "wn0001", "wn0002"], ["wn0302", "wn0301", "wn0300"]):
        page.find_element(By.CSS_SELECTOR, "th button").click()
        assert [row.text.split()[0] for row in page.find_elements(By.CSS_SELECTOR, "tbody tr")[:3]] == first_rows
    page.execute_script(
        "addEventListener('beforeprint', () => window.printed = document.querySelectorAll('tbody tr').length)"
    )
    assert base64.b64decode(page.print_page()).startswith(b"%PDF")
    assert (page.execute_script("return printed"), len(page.find_elements(By.CSS_SELECTOR, "tbody tr"))) == (303, 50)


@pytest.mark.parametrize("address", ["#/", "#/work", "#/node/wn0002"])
def test_a_small_dark_screen_needs_no_sideways_scrolling(page, address):
    page.execute_cdp_cmd(
        "Emulation.setDeviceMetricsOverride", {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": True}
    )
    page.execute_cdp_cmd(
        "Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": "dark"}]}
    )
    try:
        browser.go(page, address)
        browser.await_view(page)
        assert (page.execute_script("return document.documentElement.scrollWidth"), browser.complaints(page)) == (
            360,
            [],
        )
    finally:
        page.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
        page.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})
