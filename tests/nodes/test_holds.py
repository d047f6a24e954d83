"""A person closes a node, and opens it again."""

import pytest

from lab import condor, engine, incidents, lifecycle, playbooks, pool, remedies
from lab.engine import findings
from nodes.test_do_no_harm import EAGER, LATER, SITE

HOSTILE = 'disk "2" $(touch /srv/ran) $(START) $ENV(HOME) <b>x</b>\nSTART = true\\'
AS_TEXT = HOSTILE.replace("\n", "\\n")


def reason_in_ad(node, asking=None):
    (asking or node).wait_until(f"condor_status slot1@{node.name} -af RoostClosedReason | grep closed")
    return (asking or node).run(f"condor_status slot1@{node.name} -af RoostClosedReason")


@pytest.mark.parametrize("image", ["trixie", pytest.param("forky", marks=pytest.mark.slow)])
def test_closing_evicts_nothing_lasts_and_keeps_its_reason_as_text(own_node, image):
    policy = f"{EAGER}Rack = 7\nSTARTD_ATTRS = $(STARTD_ATTRS) Rack\nPREEMPT = !START || Rack =!= 7\n"
    node = own_node(image=image, files={SITE: policy})
    job = condor.start_job(node)
    assert playbooks.run("close", "--check", close_reason=HOSTILE).host(node)["changes"]
    assert pool.takes_jobs(node)

    run = playbooks.run("close", close_reason=HOSTILE)
    assert not pool.takes_jobs(node)
    assert reason_in_ad(node).endswith(f" UTC: {AS_TEXT}")
    assert not node.succeeds("test -e /srv/ran")
    (finding,) = findings(run.host(node), "closed-by-hand")
    assert finding["summary"].endswith(f"1 job still running: job {job.id}")
    assert "<b>x" not in (playbooks.report_dir() / "report.html").read_text()
    assert playbooks.run("close", close_reason=HOSTILE).host(node)["changes"] == []
    assert job.finish() == 0

    condor.restart(node)
    assert not pool.takes_jobs(node)
    remedies.follow(node, "closed-by-hand")
    assert condor.start_job(node).finish() == 0
    assert node.run("ls /etc/condor/config.d /var/lib/roost 2>&1 | grep -c closed || true") == "0"


@pytest.mark.slow
def test_the_commands_on_a_node_that_runs_is_stopped_or_drains(own_node):
    node = own_node(image="forky")
    node.run("mkdir -p /var/lib/prometheus/node-exporter")
    playbooks.module(node, "watch")
    job = condor.start_job(node)
    assert f"1 job still running: job {job.id}" in node.run(
        "runuser -u admin -- sudo /usr/local/bin/roost close bad disk"
    )
    assert reason_in_ad(node).startswith("closed by admin since ")
    metrics = "/var/lib/prometheus/node-exporter/roost.prom"
    node.wait_until(f"""grep 'roost_closed_since.*by="admin",reason="bad disk"' {metrics}""")
    assert "bad disk" in playbooks.run("progress").output
    for wrong in ("roost close", "roost close ' '", "runuser -u guest -- roost open"):
        assert node.attempt(wrong).returncode == 3

    node.run("rm /etc/condor/config.d/*closed*")
    assert findings(engine.audit(node), "closed-by-hand")[0]["severity"] == "critical"
    node.run("roost close bad disk; rm /var/lib/roost/ledger.json; roost open")
    assert (pool.takes_jobs(node), job.finish()) == (True, 0)

    node.run("systemctl stop condor; roost close stopped; systemctl start condor")
    condor.await_slots(node)
    assert not pool.takes_jobs(node)
    slot = f"slot1@{node.name}"
    node.run(f"roost open; condor_drain -reason test {slot}; roost close draining; condor_drain -cancel {slot}")
    node.wait_until("! condor_status -af Draining | grep true")
    assert not pool.takes_jobs(node)
    node.run("roost open")
    assert condor.start_job(node).finish() == 0


@pytest.mark.slow
def test_a_forgotten_limit_closes_nothing_and_nobody_lifts_anothers_hold():
    try:
        spec = lifecycle.Spec(files={SITE: EAGER, **incidents.NO_DELEGATION})
        manager, (node, other) = pool.start_pool("manager", {"wn1": spec, "wn2": spec})
        jobs = [condor.start_job(one, schedd=manager) for one in (node, other)]
        assert (
            "Nothing was closed: this run is for 2 nodes" in playbooks.run("close", status=2, close_reason="x").output
        )
        assert [pool.takes_jobs(one) for one in (node, other)] == [True, True]

        other.write(LATER, "PREEMPT = true\n")
        run = playbooks.run("close", status=2, close_reason="x", rollout_max_closed=2)
        assert (LATER in run.host(other)["failures"][0], pool.takes_jobs(other)) == (True, True)
        assert "holds" not in run.host(other)
        other.run(f"rm {LATER}")
        playbooks.run("open")

        rollout = {"rollout_restart": True, "rollout_poll": 1, "rollout_soak_jobs": 0, "rollout_drain_timeout": 1}
        playbooks.run("rollout", "-l", node.name, **rollout)
        assert "closed by a rollout" in reason_in_ad(node, manager)
        assert "stays closed for a rollout" in playbooks.run("open", "-l", node.name).output
        playbooks.run("close", "-l", node.name, close_reason="bad disk")
        assert [job.finish() for job in jobs] == [0, 0]
        master = pool.master_pid(node)
        assert "bad disk" in playbooks.run("rollout", "-l", node.name, **rollout).host(node)["rollout"]["waiting"]
        playbooks.run("revert", "-l", node.name)
        assert (pool.takes_jobs(node), pool.master_pid(node)) == (False, master)
        playbooks.run("open", "-l", node.name)
        assert condor.start_job(node, schedd=manager).finish() == 0
    finally:
        lifecycle.stop_all()
