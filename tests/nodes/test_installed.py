"""The collection as a stranger gets it: built or cloned, installed, and run outside the checkout."""

import re
import tarfile

import pytest
from _engine.rules.catalog import RULES

from lab import incidents, playbooks
from lab.engine import findings
from lab.host import CHECKOUT
from tools import browser
from tools.stranger import Stranger

SHIPPED = {
    "CHANGELOG.rst",
    "CONTRIBUTING.md",
    "COPYING",
    "FILES.json",
    "MANIFEST.json",
    "README.md",
    "changelogs",
    "docs",
    "examples",
    "meta",
    "playbooks",
    "plugins",
    "roles",
}


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    builder = Stranger(tmp_path_factory.mktemp("built"), playbooks.NEWEST)
    builder.run("ansible-galaxy", "collection", "build", CHECKOUT)
    return next(builder.folder.glob("roost-htcondor-*.tar.gz"))


def test_the_tarball_holds_nothing_but_the_collection(tarball):
    with tarfile.open(tarball) as archive:
        names = archive.getnames()
    assert {name.partition("/")[0] for name in names} == SHIPPED
    compiled = sorted(name for name in names if name.endswith((".pyc", ".o", "__pycache__")))
    assert compiled == [f"roles/{role}/files/{role}.o" for role in ("signal_fence", "signal_recorder")]


@pytest.mark.parametrize(
    "ansible", [pytest.param(playbooks.NEWEST, marks=pytest.mark.slow), playbooks.OLDEST], ids=["newest", "2.16"]
)
def test_audit_from_the_tarball(node, tarball, tmp_path, ansible):
    user = Stranger(tmp_path, ansible)
    user.run("ansible-galaxy", "collection", "install", tarball)
    dead = incidents.orphan(node)
    # Nodes whose ssh fails at once, and that have no Python.
    (tmp_path / "more.ini").write_text(
        "gone ansible_ssh_common_args='-o ProxyCommand=false'\n"
        f"bare ansible_host={node.name} ansible_ssh_args='-F {node.ssh_config}'"
        " ansible_python_interpreter=/no/python3\n"
    )

    hosts, _ = user.play("audit", "-i", "more.ini")
    assert {name: host["status"] for name, host in hosts.items()} == {
        node.name: "findings",
        "gone": "unreachable",
        "bare": "unknown",
    }
    assert "Install Python 3.9" in hosts["bare"]["unknowns"][0]["reason"]
    assert hosts[node.name]["rules_evaluated"] == len(RULES)

    through_sudo = ("-u", "admin", "-e", "ansible_become=true")
    hosts, output = user.play("audit", "-i", "more.ini", "--check", "--limit", node.name, *through_sudo, "-vvv")
    (called,) = re.findall(r"Using module file (.*)", output)
    assert called.startswith(f"{tmp_path}/.ansible/")
    assert list(hosts) == [node.name]
    assert incidents.daemon_of(dead) in findings(hosts[node.name], "orphan-process")[0]["pids"]

    hosts, _ = user.play("audit", "-u", "guest", "-e", "roost_fail_on=critical", status=2)
    assert "sudo failed" in hosts[node.name]["unknowns"][0]["reason"]
    assert "min_age" in user.run("ansible-doc", "roost.htcondor.orphan_repair")


@pytest.mark.slow
def test_every_playbook_from_a_git_url(node, tmp_path):
    user = Stranger(tmp_path, playbooks.NEWEST)
    user.install("git")
    optional = [f"-eroost_{role}_enabled=true" for role in ("signal_fence", "signal_audit", "watch")]
    for playbook in ("harden", "repair", "rollout", "explain", "revert"):
        hosts, _ = user.play(playbook, "--check", *optional)
        assert hosts[node.name]["status"] in ("clean", "findings")


def test_every_playbook_on_the_oldest_ansible_and_their_reports_on_the_page(own_node, tmp_path):
    node = own_node(files=incidents.NO_DELEGATION)
    dead = incidents.orphan(node)

    def play(playbook, **variables):
        return playbooks.run(playbook, "-l", node.name, ansible=playbooks.OLDEST, **variables).host(node)

    assert findings(play("audit"), "orphan-process")
    assert [one["outcome"] for one in play("repair", min_age=0)["repairs"]] == ["done", "done"]
    assert [one["job"] for one in play("explain")["exits"]] == [dead.id]
    assert [one["step"] for one in play("harden", watch_enabled=True)["pending"]] == ["restart"]
    (tmp_path / "tasks.yml").write_text("- ansible.builtin.shell: echo ran >> /srv/log\n")
    rolled = play("rollout", rollout_restart=True, rollout_task_file=str(tmp_path / "tasks.yml"), rollout_name="once")
    assert ("restart HTCondor" in rolled["rollout"]["steps"], node.run("cat /srv/log")) == (True, "ran")
    assert findings(play("revert"), "delegation-off")

    shown = browser.walk(playbooks.report_dir() / "report.html")
    # Remedies name the playbooks too, so look for the rows of the table of runs.
    rows = [f" ago {playbook} 1 " for playbook in ("audit", "repair", "explain", "harden", "rollout", "revert")]
    on_the_page = (*rows, "starter-died", "restart HTCondor", "orphan process")
    assert [words for words in on_the_page if words not in shown] == []
