"""The HTML page in a real browser."""

import pytest
from ansible_collections.roost.htcondor.plugins.plugin_utils._report.write import Request, write_report
from selenium.webdriver.common.by import By

from tools import browser
from tools.fleet import finding, generate, host

HOSTILE = '{{ 6*7 }} </script><script>document.title = "run"</script><img src=x> \\x1b[2J'


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    hostile = host([{**finding("orphan-process"), "summary": HOSTILE}], jobs=1)
    hostile["jobs"][0]["processes"][0]["command"] = HOSTILE
    write_report(Request("audit", folder), [*generate(300, jobs=2), ("hostile", hostile)])
    with browser.opened(folder / "report.html") as driver:
        yield driver
        assert driver.get_log("browser") == []


def test_all_nodes_at_a_glance_with_nothing_from_the_network(page):
    assert len(page.find_elements(By.CSS_SELECTOR, "#map button")) == 301
    assert page.find_element(By.CSS_SELECTOR, "#causes .badge").text.lower() == "critical"
    assert "atlas" in page.find_element(By.ID, "lost").text
    assert page.execute_script("return performance.getEntriesByType('resource').length") == 0


def test_filtering_and_a_node_whose_text_stays_text(page):
    assert browser.filter_by(page, "hostile orphan-process") == "1 of 301"
    details = browser.open_first_node(page)
    assert details.text.count(HOSTILE) == 2
    assert (page.title, page.find_elements(By.TAG_NAME, "img")) == ("HTCondor pool report", [])
