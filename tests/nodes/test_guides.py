"""The commands of the guides and the examples, run as they are written."""

import re
import shutil
import subprocess

import pytest

from lab import condor, incidents, inventory, lifecycle, playbooks, pool
from lab.host import CHECKOUT
from tools.guides import PAGES, commands
from tools.stranger import Stranger

pytestmark = pytest.mark.slow


def follow(user, page):
    assert commands(page)
    return [user.run("sh", "-c", command) for command in commands(page)]


def test_the_readme_and_the_guides(own_node, tmp_path):
    node = own_node("wn001", files=incidents.NO_DELEGATION)
    live = condor.start_job(node)
    incidents.orphan(node)
    user = Stranger(tmp_path, playbooks.NEWEST)
    user.folder = user.clone()
    (user.folder / "inventory").write_text(inventory.path().read_text())
    user.sit_beside(node)
    readme = (CHECKOUT / "README.md").read_text()
    plugin = re.search(r"```yaml\n(.*?)```", readme, re.DOTALL)[1]
    (user.folder / "pool.htcondor.yml").write_text(plugin.replace("cm.example.org", "127.0.0.1"))
    (user.folder / "ticket-1234").write_text(node.run("cat /var/log/condor/StarterLog.slot1_1"))

    for page in PAGES["guides"]:
        if page == "docs/rollout.md":
            assert live.finish() == 0
        if page == "docs/awx.md":
            shutil.copytree(user.folder / "roost-report", user.folder / "reports/1")
        follow(user, page)
    for command in commands("docs/monitoring.md", on_the_node=True):
        assert node.name in node.run(command)
    restarts = [
        path for path in user.folder.glob("roost-report/*-rollout*.json") if "restart HTCondor" in path.read_text()
    ]
    assert len(restarts) == 1


def test_the_examples(tmp_path):
    try:
        spec = lifecycle.Spec(files=incidents.NO_DELEGATION)
        manager, nodes = pool.start_pool("manager", {"wn001": spec, "wn002": spec})
        user = Stranger(tmp_path, playbooks.NEWEST)
        user.install("tarball")
        user.folder = shutil.copytree(CHECKOUT / "examples", tmp_path / "site")
        user.sit_beside(manager)

        nightly, _, _, _ = follow(user, *PAGES["examples"])
        assert "delegation-off on 2 nodes" in nightly
        for node in nodes:
            assert (pool.takes_jobs(node), node.run("condor_config_val DISABLE_SWAP_FOR_JOB")) == (True, "true")
            assert (
                node.run("systemctl show --value -p Delegate condor; systemctl is-active roost-guard") == "yes\nactive"
            )
        (rolled,) = [
            path for path in user.folder.glob("roost-report/*-rollout*.json") if '"verified"' in path.read_text()
        ]
        assert playbooks.last_report(rolled.parent)["progress"]["stages"]["done"] == ["wn001", "wn002"]

        # A container may have no controllers.
        with (user.folder / "inventory.yml").open("a") as site:
            site.write("      - {match: rule == 'controller-missing', reason: A container.}\n")
        assert user.run("./nightly-audit.sh") == ""
    finally:
        lifecycle.stop_all()


def test_the_labs_commands_by_hand():
    said = []
    try:
        for command in commands(*PAGES["lab"]):
            done = subprocess.run(
                ["sh", "-c", command], cwd=CHECKOUT, input="hostname\n", capture_output=True, text=True, check=True
            )
            said.append(done.stdout)
    finally:
        lifecycle.stop_all()
    assert ("\nwn001\n" in said[3], '"census"' in said[4]) == (True, True)
