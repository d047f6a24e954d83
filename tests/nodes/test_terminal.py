"""What the playbooks print with Ansible's default output, and whether their advice works as it is pasted."""

import re
import shlex

import pytest

from lab import condor, engine, incidents, inventory, playbooks, pool
from lab.engine import findings
from lab.remedies import advised, paste


def printed(playbook, *arguments):
    """Without blank lines."""
    argv = f"ansible-playbook -i {inventory.path()} roost.htcondor.{playbook} {' '.join(arguments)}"
    plain = "env -u ANSIBLE_FORCE_COLOR -u ANSIBLE_DISPLAY_SKIPPED_HOSTS"
    output = paste(f"{plain} {argv} -e roost_report_dir={playbooks.report_dir()}")
    return [line for line in output.splitlines() if line.strip()]


def answer(lines):
    return lines[next(index for index, line in enumerate(lines) if line.startswith("TASK [Summary]")) + 1]


def test_each_playbook_is_short_answers_first_and_gives_advice_that_works(own_node):
    node = own_node(files=incidents.NO_DELEGATION)
    live, dead, protected = (condor.start_job(node, incidents.DAEMON, user=user) for user in ("alice", "alice", "bob"))
    dead.kill_starter()
    protected.kill_starter()

    audit = printed("audit", "-e roost_min_age=0 -e roost_exempt_accounts=bob -e ansible_become_pass=hunter2")
    (repair,) = advised("\n".join([*audit, ""]), ["stale-cgroup"])
    assert (len(audit) <= 28, "hunter2" in repair) == (True, False), audit
    repaired = [line for line in paste(repair).splitlines() if line.strip()]
    assert (len(repaired) <= 36, answer(repaired)) == (True, "Repaired"), repaired
    assert [node.is_running(incidents.daemon_of(job)) for job in (live, dead, protected)] == [True, False, True]

    explained = printed("explain", f"-e roost_explain_job={dead.id}")
    assert len(explained) <= 20, explained
    assert answer(explained).startswith(f"{node.name}: starter-died: job {dead.id} of alice")
    assert [line for line in audit + repaired + explained if line.startswith("skipping")] == []

    hardened = printed("harden")
    assert (answer(hardened), advised("\n".join(hardened), ["memory-unenforced"])) == ("Changed", [])

    close, revert, reopen = advised("\n".join([*printed("revert"), ""]), ["reload"])
    paste(close)
    assert (pool.takes_jobs(node), live.finish()) == (False, 0)
    node.wait_until("! pgrep -x condor_starter")
    paste(revert)
    paste(reopen)
    assert (pool.takes_jobs(node), len(findings(engine.audit(node), "delegation-off"))) == (True, 1)


@pytest.mark.parametrize(
    "ansible", [playbooks.NEWEST, pytest.param(playbooks.OLDEST, marks=pytest.mark.slow)], ids=["newest", "2.16"]
)
def test_severity_has_colour_and_a_failing_run_still_publishes_its_counts(node, ansible):
    incidents.orphan(node)
    argv = playbooks.command("audit", "-l", node.name, ansible=ansible, fail_on="critical")
    argv[argv.index("ANSIBLE_FORCE_COLOR=false")] = "ANSIBLE_FORCE_COLOR=true"
    argv.insert(1, "ANSIBLE_SHOW_CUSTOM_STATS=true")
    output = paste(f"{shlex.join(argv)}; test $? = 2")
    assert re.search(r"^\x1b\[0;31mcritical +orphan-process", output, re.MULTILINE)
    assert '"orphan-process": 1' in output.partition("CUSTOM STATS")[2]


@pytest.mark.slow
@pytest.mark.parametrize("ansible", [playbooks.NEWEST, playbooks.OLDEST], ids=["newest", "2.16"])
def test_a_play_reports_nothing_that_an_earlier_play_has_left(own_node, tmp_path, ansible):
    node = own_node(files=incidents.NO_DELEGATION)
    names = ("audit", "harden", "harden", "repair")
    (tmp_path / "site.yml").write_text("".join(f"- import_playbook: roost.htcondor.{name}\n" for name in names))
    run = playbooks.run(str(tmp_path / "site.yml"), "-l", node.name, ansible=ansible)
    first, second = (report["hosts"][node.name] for report in playbooks.reports_of("harden")[-2:])
    assert (len(first["changes"]), second["changes"]) == (2, [])
    assert findings(second, "delegation-off") == findings(run.host(node), "delegation-off") == []
