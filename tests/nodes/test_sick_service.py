"""Nodes that take no jobs, or cannot be asked, and a starter that aborts in the probe as that of 23.0 does."""

import pytest

from lab import condor, engine, incidents, playbooks, pool
from lab.engine import findings

SITE = "/etc/condor/config.d/50-site"
RULES = ("service-down", "startd-down", "startd-keeps-dying", "startd-unresponsive")
STARTD = "pgrep -x condor_startd"
OLD_STARTER = """#!/bin/sh
case "$*" in *-job-input-ad*)
    if [ -n "$(condor_config_val -subsystem STARTER -local-name ROOST_PROBE BASE_CGROUP 2>/dev/null)" ]; then
        log=$(condor_config_val STARTER_LOG)
        echo 'Invalid value of memory in machine ClassAd.' >> $log
        echo 'ERROR "Assertion ERROR on (false)" at line 1 in file vanilla_proc.cpp' >> $log
        exit 4
    fi
esac
exec /usr/sbin/condor_starter "$@"
"""


def found(node):
    part = engine.audit(node)
    assert part["unknowns"] == []
    return {one["rule"]: one["summary"] for one in findings(part, *RULES)}


def test_a_startd_that_keeps_dying_then_is_off_and_a_service_that_is_down(own_node):
    node = own_node(files={SITE: "MASTER_BACKOFF_CONSTANT = 1\nMASTER_BACKOFF_FACTOR = 1\n"})
    assert found(node) == {}
    for _ in range(3):
        node.wait_until(STARTD)
        startd = node.run(STARTD).split()[0]
        node.run(f"kill -KILL {startd}")
        node.wait_until(f"grep 'STARTD (pid {startd})' /var/log/condor/MasterLog")
    condor.await_slots(node)
    assert found(node)["startd-keeps-dying"].startswith(
        "the startd died 3 times in the last hour; the last time, it died"
    )
    node.run("condor_off -startd")
    node.wait_until(f"! {STARTD}")
    assert found(node)["startd-down"].startswith("no startd is running")
    node.run("systemctl stop condor")
    assert found(node)["service-down"] == "condor.service is inactive"
    node.write(incidents.DROP_IN, "[Service]\nRestart=no\nExecStartPre=/bin/false\n")
    node.run("systemctl daemon-reload; systemctl start condor || true")
    assert found(node)["service-down"] == "condor.service is failed"


def test_a_denied_query_is_not_read_as_a_setting_that_is_unset(own_node):
    node = own_node()
    extra = {"extra": {"KILLING_TIMEOUT": 31}}
    node.write(SITE, "STARTD.DENY_READ = *\n")
    node.run(f"kill -HUP $({STARTD})")
    node.wait_until("! condor_config_val -startd PID")
    assert "cannot be asked" in found(node)["startd-unresponsive"]
    assert "could not be asked" in playbooks.module(node, "condor_settings", extra)["pending_steps"][0]["reason"]


@pytest.mark.slow
def test_where_the_probe_cannot_have_a_cgroup_a_real_job_shows_it_and_the_rollout_ends(own_node):
    node = own_node(files={SITE: "BASE_CGROUP =\n", **incidents.NO_DELEGATION})
    node.write("/usr/local/bin/starter", OLD_STARTER, "755")
    node.write(f"{SITE}-starter", "STARTER = /usr/local/bin/starter\n")
    condor.restart(node)
    hardened = playbooks.run("harden", "-l", node.name).host(node)
    assert node.run("condor_config_val BASE_CGROUP") == "htcondor"
    assert "a real job must show it" in findings(hardened, "setting-unproven")[0]["summary"]

    rolled = playbooks.run("rollout", "-l", node.name, rollout_restart=True).host(node)
    assert (rolled["rollout"]["steps"][-2:], pool.takes_jobs(node)) == (["reopen", "verified"], True)

    job = condor.start_job(node)
    assert findings(playbooks.run("harden", "-l", node.name).host(node), "setting-unproven") == []
    assert job.finish() == 0
    assert findings(playbooks.run("harden", "-l", node.name).host(node), "setting-unproven") == []
