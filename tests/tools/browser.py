"""The report's page in headless Chromium."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.remote.webelement import WebElement

from lab.host import LabError, wait_for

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
    options.binary_location = program
    for option in (*_OPTIONS, *(["--no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(option)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chromium:
        chromium.get(page.as_uri())
        yield chromium


def filter_by(page: webdriver.Chrome, words: str) -> str:
    """Returns the count that the page shows then."""
    page.find_element(By.ID, "filter").send_keys(words)
    return page.find_element(By.ID, "count").text


def open_first_node(page: webdriver.Chrome) -> WebElement:
    page.find_element(By.CSS_SELECTOR, "#nodes td button").click()
    dialog = page.find_element(By.ID, "node")
    wait_for("the node's details", dialog.is_displayed, timeout=30)
    return dialog
