"""Tags, a site's own playbook, ansible-runner and slices, from the installed package."""

import json
import re

import pytest
from _engine.harden.roles.catalog import ROLES

from lab import incidents, lifecycle, playbooks
from tools import browser
from tools.stranger import Stranger, check_schema

GONE = "ansible_ssh_common_args='-o ProxyCommand=false'"
ALL_ON = [f"-eroost_{role}_enabled=true" for role in ROLES]


@pytest.fixture(scope="module")
def shared_node():
    with lifecycle.temporary("wn1", lifecycle.Spec(files=incidents.NO_DELEGATION)) as node:
        yield node


@pytest.fixture(scope="module", params=["tarball", pytest.param("git", marks=pytest.mark.slow)])
def user(request, tmp_path_factory, shared_node):
    user = Stranger(tmp_path_factory.mktemp("site"), playbooks.NEWEST)
    user.install(request.param)
    (user.folder / "more.ini").write_text(f"db1 {GONE}\ndb2 {GONE}\n")
    return user


def words(output):
    return " ".join(output.split())


@pytest.mark.parametrize(
    "role", [pytest.param(role, marks=() if role == "watch" else pytest.mark.slow) for role in ROLES]
)
def test_each_role_has_its_tag(user, role):
    _, said = user.play("harden", "-v", "--check", "--tags", role, "-eroost_job_accounts=alice", *ALL_ON)
    (look,) = (json.loads(line.partition(" => ")[2]) for line in said.splitlines() if '"with_work"' in line)
    assert [*look["with_work"], *look["idle"]] == [role]
    assert set(re.findall(r"TASK \[roost\.htcondor\.(\w+) :", said)) == set(look["with_work"])


def test_each_repair_has_its_tag_and_any_tag_gives_a_report(user, node):
    job = incidents.orphan(node)
    daemon, blocked = incidents.daemon_of(job), incidents.blocked_cgroup(node, job.base)

    def repaired(tag):
        hosts, _ = user.play("repair", "--tags", tag, "-eroost_min_age=0")
        is_there = node.attempt(f"test -d /sys/fs/cgroup{blocked}").returncode == 0
        return len(hosts["wn1"].get("repairs", ())), node.is_running(daemon), is_there

    assert [repaired("other"), repaired("cgroups"), repaired("orphans")] == [
        (0, True, True),
        (1, True, False),
        (1, False, False),
    ]


def test_roost_hosts_keeps_every_playbook_off_the_other_hosts(user):
    for playbook in ("audit", "repair", "harden", "rollout", "revert", "explain"):
        hosts, said = user.play(playbook, "-i", "more.ini", "--check", "-eroost_hosts=nodes")
        assert (list(hosts), "db1" in said) == (["wn1"], False)
    (user.folder / "vars.ini").write_text("[all:vars]\nroost_hosts=nodes\n")
    sources = ("-i", user.inventory, "-i", "more.ini", "-i", "vars.ini")
    assert "only with -e" in user.run("ansible-playbook", *sources, "roost.htcondor.harden", status=2)


def test_roles_speak_in_a_playbook_of_the_site(user, node):
    play = {
        "hosts": "nodes",
        "gather_facts": False,
        "roles": [f"roost.htcondor.{role}" for role in ("pid_namespaces", "condor_settings")],
    }
    (user.folder / "site.yml").write_text(json.dumps([play]))

    def run(*arguments):
        return words(user.run("ansible-playbook", "-i", user.inventory, "site.yml", *arguments))

    assert "The role pid_namespaces is off, and has changed nothing" in run("-eroost_condor_settings_disable_swap=true")
    said = run("-eroost_pid_namespaces_enabled=true", "-eroost_condor_settings_disable_swap=absent")
    assert ("Upgrade HTCondor to 25.0.11" in said, "DISABLE_SWAP_FOR_JOB = true goes" in said) == (True, True)


def test_three_slices_under_ansible_runner_are_merged(user):
    sources = f"-i {user.inventory} -i {user.folder}/more.ini"
    for name in ("wn1", "db1", "db2"):
        arguments = f"{sources} -l {name} -e roost_report_dir={user.folder}/slices/{name}"
        user.run("ansible-runner", "run", "runner", "-p", "roost.htcondor.audit", "-i", name, f"--cmdline={arguments}")
    events = [json.loads(path.read_text()) for path in user.folder.glob("runner/artifacts/wn1/job_events/*.json")]
    (stats,) = (event["event_data"] for event in events if event["event"] == "playbook_on_stats")
    assert stats["artifact_data"]["roost"]["nodes"]["findings"] == 1

    user.run("ansible-playbook", "roost.htcondor.merge", "-eroost_merge_reports=slices/*", "-eroost_report_dir=pool")
    report = playbooks.last_report(user.folder / "pool")
    check_schema(report)
    statuses = {name: host["status"] for name, host in report["hosts"].items()}
    assert statuses == {"wn1": "findings", "db1": "unreachable", "db2": "unreachable"}
    assert "db2" in browser.walk(user.folder / "pool/report.html")


def test_a_slice_repairs_no_more_than_its_share(user, node):
    daemon = incidents.daemon_of(incidents.orphan(node))
    limits = ("-eroost_min_age=0", "-eroost_repair_pool_max_jobs=2", "-eroost_slices=3")
    assert ("0 for each slice" in user.play("repair", *limits, status=2)[1], node.is_running(daemon)) == (True, True)
