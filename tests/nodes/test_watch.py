"""The command roost, its timer, node_exporter and the machine's ClassAd."""

import json
import re
from collections import Counter

import pytest

from lab import condor, engine, incidents, lifecycle, playbooks
from lab.engine import findings
from lab.host import CHECKOUT, wait_for
from lab.incidents import daemon_of

# A container lacks controllers, so these two would always stand.
WATCH = {"interval": 5, "min_age": 0, "grace": 1, "ignore_rules": ["controller-missing", "memory-unenforced"]}
SCRAPE = "python3 -c 'import urllib.request as r; print(r.urlopen(\"http://127.0.0.1:9100/metrics\").read().decode())'"
SITE_CRON = "STARTD_CRON_JOBLIST = SITE\nSTARTD_CRON_SITE_EXECUTABLE = /srv/site-cron\nSTARTD_CRON_SITE_PERIOD = 2s\n"
# A site's own policy, built on the attributes that the timer publishes.
SITE_START = "START = ($(START)) && ((MY.RoostCritical > 0 && time() < MY.RoostValidUntil) =!= true)\n"


@pytest.fixture(scope="module")
def shared_node():
    files = {"/etc/condor/config.d/40-site": SITE_CRON + SITE_START}
    with lifecycle.temporary("watched", lifecycle.Spec(files=files)) as node:
        node.write("/srv/site-cron", "#!/bin/sh\necho SiteCheck = 42\n", "755")
        node.run("systemctl start prometheus-node-exporter")
        assert playbooks.module(node, "watch", WATCH)["changed"]
        yield node


def await_ad(node, attributes, values):
    node.wait_until(f'test "$(condor_status slot1@{node.name} -af {attributes})" = "{values}"', timeout=60)


def roost(node, arguments):
    done = node.attempt(f"roost {arguments}")
    return done.returncode, (done.stdout + done.stderr).decode()


def test_an_orphan_shows_closes_the_node_and_goes_once_repair_is_on(node):
    await_ad(node, "RoostCritical SiteCheck Start", "0 42 true")
    live = condor.start_job(node, incidents.DAEMON)
    dead = incidents.orphan(node)
    await_ad(node, "RoostCritical Start", "1 false")
    assert "orphan-process" in node.run(f"condor_status slot1@{node.name} -af RoostRules")
    node.wait_until(f"""{SCRAPE} | grep -x 'roost_findings{{rule="orphan-process",severity="critical"}} 1'""")
    node.run("promtool check metrics < /var/lib/prometheus/node-exporter/roost.prom")
    node.write("/srv/alerts.yml", (CHECKOUT / "roles/watch/files/alerts.yml").read_text())
    assert "SUCCESS: 8 rules found" in node.run("promtool check rules /srv/alerts.yml")

    job_id, folder = condor.submit(node)
    node.wait_until(f"condor_q -allusers {job_id} -af LastRejMatchReason | grep 'no match'")
    assert not node.succeeds(f"test -e {folder}/where")

    assert playbooks.module(node, "watch", {**WATCH, "repair": True})["changes"][0] == "edit /etc/roost/watch.json"
    assert condor.await_start(node, job_id, folder).finish() == 0
    assert not node.is_running(daemon_of(dead))
    node.wait_until(f"{SCRAPE} | grep -x 'roost_orphan_processes 0'")
    assert live.finish() == 0
    assert playbooks.module(node, "watch", {**WATCH, "repair": False})["changed"]


@pytest.mark.slow
def test_a_crashed_missing_or_stale_check_never_closes_the_node(node):
    node.write("/etc/condor/config.d/50-site", "USE_PROCESS_GROUPS = false\n")
    await_ad(node, "RoostCritical Start", "1 false")
    assert findings(engine.audit(node), "watch-inactive") == []
    node.run("cp /run/roost/classad /srv/closing; mv /usr/local/bin/roost /srv/roost")
    await_ad(node, "RoostStatus Start", "unchecked true")
    assert condor.start_job(node).finish() == 0

    node.run("systemctl stop roost-watch.timer roost-watch.service; mv /srv/roost /usr/local/bin/roost")
    assert "is not running" in findings(engine.audit(node), "watch-inactive")[0]["summary"]
    node.run(
        "result=/run/condor/roost.classad; "
        'sed "s/^RoostValidUntil.*/RoostValidUntil = $(($(date +%s) - 1))/" /srv/closing > $result'
    )
    await_ad(node, "RoostCritical Start", "1 true")
    node.run("rm /etc/condor/config.d/50-site")
    assert playbooks.module(node, "watch", WATCH)["changes"] == ["start roost-watch.timer"]
    await_ad(node, "RoostCritical", "0")


def job_ends(node):
    metrics = node.run("roost tick > /dev/null; cat /var/lib/prometheus/node-exporter/roost.prom")
    return Counter({cause: int(count) for cause, count in re.findall(r'job_ends_total{cause="(.*)"} (.*)', metrics)})


@pytest.mark.slow
def test_each_end_of_a_job_is_counted_once_while_the_history_rotates(node):
    node.write("/etc/condor/config.d/50-site", "MAX_HISTORY_LOG = 12000\nMAX_HISTORY_ROTATIONS = 20\n")
    condor.restart(node)
    before = job_ends(node)
    removed, killed = condor.start_job(node), condor.start_job(node)
    for script, count in (("exit 0", 4), ("exit 3", 3), ("kill -9 $$", 2)):
        condor.await_queue(node, condor.queue_shell(node, script, count))
    node.wait_until(f"test $(ps -o etimes= -p {killed.pid}) -gt 62", timeout=90)
    node.run(f"condor_rm {removed.id}; kill -9 {killed.pid}")
    node.wait_until("! pgrep -x condor_starter")
    node.wait_until(f"grep -h '^[*]* .*ClusterId = {removed.id.split('.')[0]} ' /var/log/condor/startd_history*")
    planted = {"exited": 4, "exited-at-once": 3, "died-at-once": 2, "killed": 1, "stopped": 1}
    assert job_ends(node) - before == planted
    assert len(node.run("ls /var/log/condor/startd_history.2*").split()) > 2

    node.run("rm /etc/condor/config.d/50-site")
    condor.restart(node)
    assert job_ends(node) - before == planted
    node.wait_until(f"{SCRAPE} | grep roost_job_ends_total")


@pytest.mark.slow
def test_revert_leaves_the_counts_of_job_ends_and_a_later_timer_goes_on_with_them(own_node):
    node = own_node()
    node.run("mkdir -p /var/lib/prometheus/node-exporter")
    playbooks.module(node, "watch")
    assert job_ends(node) == Counter()
    condor.await_queue(node, condor.queue_shell(node, "exit 0"))
    wait_for("the job's end", lambda: job_ends(node) == Counter(exited=1))
    playbooks.module(node, "role_revert")
    assert (
        node.run("ls /var/lib/roost /var/lib/prometheus/node-exporter | grep -E 'json|roost.prom'") == "job-ends.json"
    )
    playbooks.module(node, "watch")
    assert job_ends(node) == Counter(exited=1)


def test_the_commands(node):
    live = condor.start_job(node, incidents.DAEMON)
    assert roost(node, "audit")[0] == 1
    assert roost(node, "audit --ignore version-has-known-bugs")[1].startswith("ROOST OK: clean, 1 job | critical=0")
    dead = incidents.orphan(node)

    status, text = roost(node, "jobs")
    assert (status, f"job {live.id}  slot1_" in text, f"root pid {live.pid} " in text) == (0, True, True)
    assert re.search(rf"{daemon_of(live)} S sleep <hidden>", text)
    assert "sleep 9000" in roost(node, f"who {daemon_of(live)}")[1]
    verdicts = [
        json.loads(roost(node, f"who {pid} --json")[1])["verdict"] for pid in (daemon_of(live), daemon_of(dead), 1)
    ]
    assert verdicts == ["job", "orphan", "other"]
    assert "orphan: no starter claims its job cgroup" in roost(node, f"who {daemon_of(dead)}")[1]
    assert roost(node, "audit")[0] == 2

    assert "This was a dry run" in roost(node, "repair")[1]
    assert node.is_running(daemon_of(dead))
    assert [one["outcome"] for one in json.loads(roost(node, "repair --apply --json")[1])["repairs"]] == ["done"] * 2
    assert roost(node, f"explain {dead.id}")[1].startswith(f"starter-died: job {dead.id} of alice")

    for command in ("jobs", "who", "audit", "explain", "repair"):
        assert "--json" in roost(node, f"{command} --help")[1]
    for wrong, says in (
        ("who 4194304", "no process"),
        ("audit --ignore x", "no rule 'x'"),
        ("explain x", "not an id"),
        ("", "usage"),
    ):
        status, text = roost(node, wrong)
        assert (status, says in text) == (3, True)
    assert node.attempt("runuser -u guest -- roost audit").returncode == 3
    assert live.finish() == 0


@pytest.mark.slow
def test_the_command_runs_under_python_3_9(node):
    home = (CHECKOUT / ".work/oldest-python/bin/python").resolve().parents[1]
    node.put_folder(
        home, "/opt/python3.9", "bin/python3.9", "lib", leave_out=("test", "site-packages", "__pycache__", "*.a")
    )
    old = "LD_LIBRARY_PATH=/opt/python3.9/lib /opt/python3.9/bin/python3.9"
    assert node.run(f"{old} --version").startswith("Python 3.9.")
    job = condor.start_job(node)
    for arguments in ("jobs", f"who {job.pid}", f"explain {job.id}", "repair", "tick"):
        node.run(f"{old} /usr/local/bin/roost {arguments}")
    assert json.loads(node.run(f"{old} /usr/local/bin/roost jobs --json"))["jobs"][0]["root_pid"] == job.pid
    assert job.finish() == 0
