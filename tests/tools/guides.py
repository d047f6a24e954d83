"""The commands in the docs, and which test runs those of which page."""

from __future__ import annotations

import re

from lab.host import CHECKOUT

PAGES = {
    "guides": (
        "README.md",
        "docs/first-audit.md",
        "docs/explain.md",
        "docs/report.md",
        "docs/closing.md",
        "docs/monitoring.md",
        "docs/signals.md",
        "docs/rollout.md",
        "docs/symptoms.md",
        "docs/puppet.md",
        "docs/awx.md",
    ),
    "examples": ("examples/README.md",),
    "lab": ("docs/lab.md",),
    "maintenance": ("docs/maintenance.md",),
    "package": ("CONTRIBUTING.md",),
}
_IN_BLOCKS_AND_TABLES = re.compile(r"```sh\n(.*?)```|\| `(ansible-playbook [^`]*)`", re.DOTALL)
# These are the tests themselves, or have their own: test_demo and test_own_htcondor.
_NOT_RUN_HERE = ("make test", "make demo")
_OWN_HTCONDOR = "export ROOST_LAB_HTCONDOR"


def commands(page: str, on_the_node: bool = False) -> list[str]:
    found = []
    for block, cell in _IN_BLOCKS_AND_TABLES.findall((CHECKOUT / page).read_text()):
        if not block.startswith(_OWN_HTCONDOR):
            found += (block or cell).replace("\\\n", "").splitlines()
    runnable = [command for command in found if not command.startswith(_NOT_RUN_HERE)]
    return [command for command in runnable if command.startswith("condor_") == on_the_node]
