"""On a kernel that enforces memory limits, a default run starts none."""

import pytest

from lab import condor, incidents, playbooks
from lab.engine import findings

SITE = "/etc/condor/config.d/50-site"
FILL = 'x = b"x" * (200 << 20)'
STAY_FULL = f"""python3 -c '{FILL}; open("full", "w"); import signal; signal.pause()' &
until test -e full; do sleep 0.1; done"""


def status_over_its_request(node):
    """4 is completed, and 5 is held."""
    node.write("/srv/hog", f"#!/usr/bin/python3\n{FILL}\n", "755")
    cluster = condor.queue_shell(node, "exec /srv/hog", user="bob")
    condor.await_queue(node, cluster)
    return node.run(f"condor_q -allusers {cluster} -af JobStatus") or condor.outcome(node, cluster, "JobStatus")[0]


@pytest.mark.vm
@pytest.mark.parametrize(
    ("files", "left_out"),
    [({SITE: "BASE_CGROUP =\n"}, "BASE_CGROUP = htcondor"), (incidents.NO_DELEGATION, "Delegate")],
    ids=["job-cgroups", "delegation"],
)
def test_a_job_over_its_request_ends_well_until_the_site_accepts_limits(own_node, files, left_out):
    node = own_node(vm=True, files=files)
    assert status_over_its_request(node) == "4"
    live = condor.start_job(node, STAY_FULL)

    (declined,) = findings(playbooks.run("harden", "-l", node.name).host(node), "setting-refused")
    assert f"left out {left_out}, which would start a limit on each job's memory" in declined["summary"]
    assert f"1 of 1 running job use more memory than they asked for ({live.id})" in declined["summary"]
    assert "roost_accept_limits: true" in declined["remedy"]
    assert status_over_its_request(node) == "4"

    playbooks.run("harden", "-l", node.name, accept_limits=True)
    assert live.finish() == 0
    condor.restart(node)
    assert status_over_its_request(node) == "5"
