"""Makes the docs' pictures from a generated fleet."""

from __future__ import annotations

import tempfile
from pathlib import Path

from lab.host import CHECKOUT

from . import browser
from .showcase import write_showcase

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_showcase(Path(folder), 480, days=39)
        with browser.opened(Path(folder) / "report.html") as page:
            page.save_screenshot(CHECKOUT / "docs/report.png")
            browser.go(page, "#/rate")
            page.save_screenshot(CHECKOUT / "docs/failure-rate.png")
