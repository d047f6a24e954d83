"""Exemptions as people write them and as nodes store them, wrong options, secrets, and repairs that cannot finish."""

import json
import subprocess

import pytest

from lab import condor, incidents, memo, playbooks
from lab.incidents import daemon_of

pytestmark = pytest.mark.slow
ANSIBLES = pytest.mark.parametrize("ansible", [playbooks.NEWEST, playbooks.OLDEST], ids=["newest", "oldest"])
SECRET = "hunter2"
RETITLED = (
    f"(setsid env -i perl -e '$0 = \"mysql -p{SECRET}\"; sleep 9000' </dev/null >/dev/null 2>&1 & echo $! > daemon)"
)


def one_line(run):
    """Ansible wraps its warnings."""
    return " ".join(run.output.split())


def test_a_cgroup_as_people_write_it(node):
    dead = incidents.orphan(node)
    for written in (f"/sys/fs/cgroup{dead.base}/", "htcondor", node.run(f"tail -n 1 /proc/{daemon_of(dead)}/cgroup")):
        part = playbooks.run("repair", min_age=0, exempt_cgroups=[written]).host(node)
        assert (part["repairs"], part["spared"][0]["reason"].endswith("is exempt")) == ([], True)
    assert node.is_running(daemon_of(dead))


@pytest.mark.parametrize(
    ("wrong", "meant"),
    [
        ({"exempt_cgroups": ["/sys/fs/cgroup/htcodnor"]}, "/htcondor'?"),
        ({"exempt_units": ["condr.service"]}, "'condor.se"),
    ],
    ids=["cgroup", "unit"],
)
def test_a_near_miss_stops_the_playbooks_and_the_modules(node, wrong, meant):
    dead = incidents.orphan(node)
    before = memo.files_of(node)
    assert meant in playbooks.run("repair", status=2, min_age=0, **wrong).output
    assert meant in playbooks.run("harden", status=2, watch_enabled=True, **wrong).output
    assert meant in playbooks.run("audit", **wrong).output
    for module in ("orphan_repair", "watch"):
        assert meant in playbooks.module(node, module, {"min_age": 0, **wrong})["msg"]
    assert (memo.files_of(node), node.is_running(daemon_of(dead))) == (before, True)


def test_an_exemption_that_protects_nothing_is_named_first(own_node):
    node = own_node(files=incidents.EL9_LAYOUT)
    dead = incidents.orphan(node)
    assert "condor.service" not in dead.tree
    run = playbooks.run("repair", "-l", node.name, min_age=0, exempt_units=["condor.service", "backup.service"])
    output = one_line(run)
    before_the_repair = output[: output.index("End the orphans")]
    assert "'backup.service' matches no unit on any node" in before_the_repair
    assert f"'condor.service' covers no job in {dead.base}" in before_the_repair
    assert not node.is_running(daemon_of(dead))


def test_what_a_node_exempts_binds_the_playbook_and_the_modules(own_node):
    node = own_node()
    only = ("-l", node.name)
    playbooks.run("harden", *only, "--tags", "watch", watch_enabled=True, exempt_accounts=["bob"])
    bobs, alices = (condor.start_job(node, incidents.DAEMON, user=user) for user in ("bob", "alice"))
    for job in (bobs, alices):
        job.kill_starter()
    part = playbooks.run("repair", *only, min_age=0, exempt_accounts=[]).host(node)
    assert {one["reason"] for one in part["spared"] if one["action"] == "end"} == {"the account bob is exempt"}
    assert not playbooks.module(node, "orphan_repair", {"min_age": 0})["changed"]
    assert not node.is_running(daemon_of(alices))

    node.run("cp /etc/roost/watch.json /root; echo { > /etc/roost/watch.json")
    assert "watch.json is damaged" in playbooks.run("repair", *only, status=2, min_age=0).output
    assert node.is_running(daemon_of(bobs))

    node.run("cp /root/watch.json /etc/roost")
    playbooks.run("harden", *only, "--tags", "watch", watch_enabled=True, exempt_accounts=[])
    playbooks.run("repair", *only, min_age=0)
    assert not node.is_running(daemon_of(bobs))


@ANSIBLES
def test_variables_of_the_inventory_and_of_the_command_line(node, tmp_path, ansible):
    dead = incidents.orphan(node)

    def repair(*arguments, **host_variables):
        (tmp_path / "more.json").write_text(json.dumps({"all": {"hosts": {"aa": {}, node.name: host_variables}}}))
        first = ("-i", str(tmp_path / "more.json"), "-e", "roost_min_age=0")
        return one_line(playbooks.run("repair", *first, *arguments, "-l", node.name, ansible=ansible, status=2))

    assert "roost_repair_reviewed_report is empty" in repair("-e", "roost_repair_reviewed_report=")
    assert "roost_hosts is empty" in repair("-e", "roost_hosts=")
    assert "roost_exempt_accounts is empty" in repair(roost_exempt_accounts=None)
    assert "did you mean roost_exempt_accounts" in repair(roost_exclude_accounts=["alice"])
    assert "belong to no variable (alice)" in repair("-e", "roost_exempt_accounts=bob alice")
    assert "did you mean orphans" in repair("--skip-tags", "orphan")
    said = repair(roost_rack=1, units=["sudo"], roost_exempt_units="{{ units }}")
    assert ("'sudo' is not a unit's" in said, "sudo failed" in said, "no variable roost_rack" in said) == (
        True,
        False,
        True,
    )
    assert node.is_running(daemon_of(dead))


@pytest.mark.parametrize("playbook", ["harden", "rollout"])
def test_a_role_that_the_tags_name_says_that_it_is_off(node, playbook):
    before = memo.files_of(node)
    run = playbooks.run(playbook, "--tags", "watch")
    assert "watch: --tags names this role, but it is off. To apply it, set roost_watch_enabled: true" in run.output
    assert {path for path in memo.files_of(node) - before if "/var/lib/roost" not in path} == set()


@pytest.mark.parametrize("mount", ["size=64k", "ro"])
def test_nothing_is_done_where_the_report_would_not_fit(node, tmp_path, mount):
    dead, before = incidents.orphan(node), memo.files_of(node)
    on_small_disk = ["unshare", "--mount", "sh", "-c", f'mount -t tmpfs -o {mount} tmpfs "$0" && exec "$@"', tmp_path]
    for playbook in ("repair", "harden", "rollout", "revert"):
        argv = [*on_small_disk, *playbooks.command(playbook, min_age=0, report_dir=str(tmp_path / "report"))]
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        assert (done.returncode, f"roost_report_dir: {tmp_path} is not a folder" in done.stdout) == (2, True)
    assert (memo.files_of(node), node.is_running(daemon_of(dead))) == (before, True)


def test_a_repair_that_fails_fails_the_playbook_and_the_module(own_node):
    node = own_node()
    live, dead = incidents.moved_by_systemd(condor.start_job(node)), incidents.orphan(node)
    way_back = f"/sys/fs/cgroup{live.cgroup}/cgroup.procs"
    node.run(f"mount --bind -o ro {way_back} {way_back}")
    part = playbooks.run("repair", "-l", node.name, status=2, min_age=0, repair_return_jobs=True).host(node)
    outcomes = {one["action"]: one["outcome"] for one in part["repairs"]}
    assert (part["status"], outcomes) == ("failed", {"end": "done", "remove": "done", "return": "failed"})
    assert f"could not return 1 process of job {live.id}" in part["failures"][0]
    assert playbooks.module(node, "cgroup_repair", {"return_jobs": True})["failed"]
    node.run(f"umount {way_back}")
    assert (node.is_running(daemon_of(dead)), live.finish()) == (False, 0)


def secrets_left(node, folder, said):
    on_node = node.run(
        "cat /var/lib/roost/*.json* || true; journalctl -o verbose -t roost -t ansible-roost.htcondor._rollout_step"
    )
    texts = [said, on_node, *(path.read_text(errors="replace") for path in folder.rglob("*.*"))]
    return [line for text in texts for line in text.splitlines() if SECRET in line]


def test_no_secret_of_a_process_or_of_the_unit_is_shown(own_node, tmp_path):
    stop = f"[Service]\nExecStop=/bin/sh -c 'notify {SECRET} ; pkill -9 condor_master'\n"
    node = own_node(files={incidents.DROP_IN: stop})
    live, dead = condor.start_job(node, RETITLED), incidents.orphan(node, RETITLED)
    node.wait_until(f"grep {SECRET} /proc/{daemon_of(live)}/comm && grep {SECRET} /proc/{daemon_of(dead)}/comm")
    options = {"min_age": 0, "report_dir": str(tmp_path)}
    said = "".join(playbooks.run(one, "-l", node.name, "--diff", "-v", **options).output for one in ("audit", "repair"))
    assert ("mysql -p<hidden>" in said, "ExecStop=/bin/sh -c <hidden>" in said) == (True, True)
    assert secrets_left(node, tmp_path, said) == []


@ANSIBLES
def test_nor_one_of_the_sites_close_command(own_node, tmp_path, ansible):
    node, folder = own_node(), tmp_path / "report"
    (tmp_path / "tasks.yml").write_text("- ansible.builtin.ping:\n")
    node.write("/usr/local/bin/nodectl", "#!/bin/sh\necho cannot log in as $2 >&2\nexit 3\n", "755")
    commands = {
        "close_command": f"nodectl close {SECRET}",
        "open_command": f"true {SECRET}",
        "is_closed_command": f"false {SECRET}",
    }
    rollout = {**commands, "task_file": str(tmp_path / "tasks.yml"), "name": "x", "poll": 1}
    options = {f"rollout_{name}": value for name, value in rollout.items()} | {"report_dir": str(folder)}
    said = playbooks.run("rollout", "-l", node.name, "--tags", "watch", ansible=ansible, status=2, **options).output
    said += playbooks.run("progress", "-l", node.name, "-v", ansible=ansible, **options).output
    assert "cannot log in as <hidden>" in said
    assert node.succeeds("journalctl -t ansible-roost.htcondor._rollout_step | grep close_command")
    assert secrets_left(node, folder, said) == []


def test_nor_one_of_the_sites_failing_task(own_node, tmp_path):
    node, folder = own_node(), tmp_path / "report"
    (tmp_path / "tasks.yml").write_text(f"- name: Log in\n  ansible.builtin.fail:\n    msg: no such user {SECRET}\n")
    options = {"rollout_task_file": str(tmp_path / "tasks.yml"), "rollout_name": "x", "report_dir": str(folder)}
    said = playbooks.run("rollout", "-l", node.name, "--tags", "watch", status=2, rollout_poll=1, **options).output
    summary = said.partition("TASK [Write the report]")[2]
    assert "Log in: no such user <hidden>" in summary
    assert secrets_left(node, folder, summary) == []
