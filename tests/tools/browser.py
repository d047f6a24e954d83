"""The report's page in headless Chromium."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.common.by import By

from lab.host import CHECKOUT, LabError

_AXE = CHECKOUT / ".work/axe/package/axe.min.js"
_OPTIONS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--window-size=1280,1000"),
)


@contextlib.contextmanager
def opened(page: Path) -> Iterator[webdriver.Chrome]:
    program = next(filter(None, map(shutil.which, ("chromium", "google-chrome", "chromium-browser"))), None)
    driver = shutil.which("chromedriver")
    if program is None or driver is None:
        raise LabError("Chromium or its driver is missing: run 'make setup'")
    options = webdriver.ChromeOptions()
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    options.binary_location = program
    for option in (*_OPTIONS, *(["--no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(option)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chromium:
        chromium.get(page.as_uri())
        await_view(chromium)
        yield chromium


def await_view(page: webdriver.Chrome) -> None:
    """Until the page has drawn the view that its address names."""
    drawn = "const done = arguments[0]; (function look() { requestAnimationFrame(() => setTimeout("
    page.execute_async_script(drawn + "() => document.querySelector('h1') ? done() : look())) })()")


def follow(page: webdriver.Chrome, words: str) -> str:
    """Click the first link with those words. Returns the text of the view then."""
    page.find_element(By.PARTIAL_LINK_TEXT, words).click()
    return shown(page)


def go(page: webdriver.Chrome, address: str) -> str:
    page.execute_script("location.hash = arguments[0]", address)
    return shown(page)


def search(page: webdriver.Chrome, words: str) -> str:
    box = page.find_element(By.ID, "search")
    box.clear()
    box.send_keys(words)
    return shown(page)


def shown(page: webdriver.Chrome) -> str:
    await_view(page)
    return page.find_element(By.ID, "view").text


def complaints(page: webdriver.Chrome) -> list[str]:
    """Of axe about the view, and of the console."""
    if not page.execute_script("return 'axe' in window"):
        page.execute_script(_AXE.read_text())
    found = page.execute_async_script(
        "axe.run({resultTypes: ['violations']}).then((all) => arguments[0](all.violations))"
    )
    logged = [entry["message"] for entry in page.execute("getLog", {"type": "browser"})["value"]]
    return [f"{one['id']}: {one['nodes'][0]['html'][:200]}" for one in found] + logged


def walk(path: Path) -> str:
    """Check each view, and one node, cause and finding. Returns all their text."""
    texts = []
    with opened(path) as page:
        addresses = ["#/", "#/nodes", "#/work", "#/jobs", "#/accounts"]
        for address in addresses:
            texts.append(go(page, address))
            if faults := complaints(page):
                raise LabError(f"{address}: {faults}")
            for kind in (
                kind for kind in ("node", "cause", "finding") if not any(f"#/{kind}/" in one for one in addresses)
            ):
                links = page.find_elements(By.CSS_SELECTOR, f'main a[href^="#/{kind}/"]')
                addresses += [str(link.get_dom_attribute("href")) for link in links[:1]]
    return "\n".join(texts)
