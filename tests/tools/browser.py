"""The report's page in headless Chromium."""

from __future__ import annotations

import base64
import contextlib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By

from lab.host import CHECKOUT, LabError

_AXE = CHECKOUT / ".work/axe/package/axe.min.js"
_OPTIONS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--window-size=1280,1000"),
)
VIEWS = ("#/", "#/nodes", "#/new", "#/work", "#/jobs", "#/rate", "#/accounts")
_ROWS = """
const section = [...document.querySelectorAll("section")].find(
  (one) => one.querySelector("h2")?.innerText.startsWith(arguments[0]));
const rows = [...section.querySelectorAll(".rows tbody tr")];
return rows.map((row) => [...row.cells].map((cell) => cell.innerText.trim()));
"""
_TOO_WIDE = """
for (const details of document.querySelectorAll("details")) details.open = true;
const width = document.documentElement.clientWidth;
const scrolls = (one) => one.matches(".rows, pre") && one.scrollWidth > one.clientWidth;
return [...document.querySelectorAll("body *")]
  .filter((one) => one.getBoundingClientRect().right > width || scrolls(one))
  .map((one) => one.outerHTML.slice(0, 120));
"""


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


def load(page: webdriver.Chrome, path: Path) -> str:
    """Another report in the same browser, which takes seconds to start."""
    page.get(path.as_uri())
    return shown(page)


def await_drawn(page: webdriver.Chrome, selector: str) -> None:
    drawn = "const [selector, done] = arguments; (function look() { requestAnimationFrame(() => setTimeout("
    page.execute_async_script(drawn + "() => document.querySelector(selector) ? done() : look())) })()", selector)


def await_view(page: webdriver.Chrome) -> None:
    """Until the page has all its data, and has drawn the view that its address names."""
    await_drawn(page, "main:not([aria-busy]) h1")


def follow(page: webdriver.Chrome, words: str) -> str:
    """Click the first link with those words. Returns the text of the view then."""
    page.find_element(By.PARTIAL_LINK_TEXT, words).click()
    return shown(page)


def go(page: webdriver.Chrome, address: str) -> str:
    page.execute_script("location.hash = arguments[0]", address)
    return shown(page)


def search(page: webdriver.Chrome, words: str) -> str:
    """Pasted, since typing would draw a view for each letter."""
    page.execute_script("arguments[0].focus(); arguments[0].select()", page.find_element(By.ID, "search"))
    page.execute_cdp_cmd("Input.insertText", {"text": words})
    return shown(page)


def shown(page: webdriver.Chrome) -> str:
    await_view(page)
    return page.find_element(By.ID, "view").text


def rows(page: webdriver.Chrome, title: str) -> list[list[str]]:
    """The cells of the first section whose title begins so."""
    found: list[list[str]] = page.execute_script(_ROWS, title)
    return found


def commands(page: webdriver.Chrome) -> list[str]:
    return [one.get_attribute("textContent") or "" for one in page.find_elements(By.CSS_SELECTOR, ".command pre")]


def copied(page: webdriver.Chrome, kind: str = "command") -> str:
    """Press the first button Copy, and return what can then be pasted."""
    page.find_element(By.CSS_SELECTOR, f".{kind} button").click()
    field = page.execute_script("return document.body.appendChild(document.createElement('textarea'))")
    field.send_keys(Keys.CONTROL, "v")
    pasted: str = page.execute_script("arguments[0].remove(); return arguments[0].value", field)
    return pasted


def printed_pages(page: webdriver.Chrome) -> int:
    return len(re.findall(rb"/Type /Page\b", base64.b64decode(page.print_page())))


@contextlib.contextmanager
def on_a_phone(page: webdriver.Chrome, scheme: str = "light") -> Iterator[None]:
    screen = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": True}
    page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    page.execute_cdp_cmd(
        "Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
    )
    try:
        yield
    finally:
        page.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
        page.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})


def too_wide(page: webdriver.Chrome) -> list[str]:
    """What can be read only by scrolling sideways, with all evidence unfolded."""
    found: list[str] = page.execute_script(_TOO_WIDE)
    return found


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
        addresses = list(VIEWS)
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
