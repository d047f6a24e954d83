"""The commands of the guides, run as they are written."""

import re

import pytest

from lab import condor, incidents, inventory, playbooks
from lab.host import CHECKOUT
from tools.stranger import Stranger

pytestmark = pytest.mark.slow


def commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", (CHECKOUT / page).read_text(), re.DOTALL)
    return [line for block in blocks for line in block.replace("\\\n", "").splitlines() if not line.startswith("make ")]


def test_the_readme_and_the_guides(own_node, tmp_path):
    node = own_node("wn001", files=incidents.NO_DELEGATION)
    live = condor.start_job(node)
    incidents.orphan(node)
    user = Stranger(tmp_path, playbooks.NEWEST)
    user.folder = user.clone()
    (user.folder / "inventory").write_text(inventory.path().read_text())
    user.sit_beside(node)
    (user.folder / "pool.htcondor.yml").write_text("plugin: roost.htcondor.collector\npool: 127.0.0.1\n")
    (user.folder / "ticket-1234").write_text(node.run("cat /var/log/condor/StarterLog.slot1_1"))

    for page in (
        "README.md",
        "docs/first-audit.md",
        "docs/explain.md",
        "docs/puppet.md",
        "docs/report.md",
        "docs/rollout.md",
    ):
        if page == "docs/rollout.md":
            assert live.finish() == 0
        assert commands(page)
        for command in commands(page):
            user.run("sh", "-c", command)
    restarts = [
        path for path in user.folder.glob("roost-report/*-rollout*.json") if "restart HTCondor" in path.read_text()
    ]
    assert len(restarts) == 1
