"""Makes the README's picture from a generated fleet."""

from __future__ import annotations

import tempfile
from pathlib import Path

from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.write import Request, write_report

from lab.host import CHECKOUT

from . import browser
from .fleet import generate, write_past

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_past(Path(folder), 480, days=39)
        write_report(Request("audit", Path(folder)), generate(480, jobs=64, day=39))
        with browser.opened(Path(folder) / "report.html") as page:
            page.save_screenshot(CHECKOUT / "docs/report.png")
