"""Short jobs run through reused slots while starters are killed and both repairs loop."""

import subprocess

import pytest

from lab import condor, engine
from lab.engine import findings
from lab.host import CHECKOUT

JOB = """#!/bin/sh
exec >> /srv/runs/$PPID
echo "$2.$1 $(sed -n 's/^0:://p' /proc/self/cgroup) $_CONDOR_SLOT"
daemon=$(setsid env -i sleep 9000 </dev/null >/dev/null 2>&1 & echo $!)
sleep 0.$(( $1 % 7 + 2 ))
grep -q '^State:.[SRD]' /proc/$daemon/status && echo "daemon alive"
"""
# As a package upgrade does it: new files take the names of the running ones.
DISTURB = """
install -d -o condor /srv/execute0 /srv/execute1
round=0
until test -e /run/churn-over; do
    round=$((1 - round))
    for file in /usr/sbin/condor_starter /usr/sbin/condor_startd /usr/sbin/condor_master; do
        cp -a $file $file.new; mv $file.new $file
    done
    printf 'BASE_CGROUP = base%s\\nEXECUTE = /srv/execute%s\\n' $round $round > /etc/condor/config.d/50-site~
    mv /etc/condor/config.d/50-site~ /etc/condor/config.d/50-site
    sleep 2
done
"""
MOST_ROUNDS = 5


def churn_through(node, count):
    description = "executable = /srv/churn\narguments = $(Process) $(Cluster)\nshould_transfer_files = no\n"
    condor.queue(node, f"{description}request_memory = 64\nqueue {count}\n")
    driver = (CHECKOUT / "tests/nodes/on_node/churn.py").read_text()
    node.run("rm -f /run/churn-over")
    with subprocess.Popen([*node.ssh_command(), DISTURB], stdin=subprocess.DEVNULL):
        try:
            return engine.call(node, f"{driver}\nresult = churn(repair, seed=2016, kill_every=1)")
        finally:
            node.run("touch /run/churn-over")


@pytest.mark.parametrize(
    ("image", "count"),
    [
        ("trixie", 60),
        pytest.param("forky", 200, marks=pytest.mark.slow),
        pytest.param("trixie", 1000, marks=pytest.mark.slow),
    ],
)
def test_churn(own_node, image, count):
    node = own_node(image=image)
    node.write("/srv/churn", JOB, "755")
    node.run("mkdir -m 777 /srv/runs")
    # On a slow machine the slot's next starter may end every orphan of a round before the repair sees it.
    jobs, killed = 0, []
    for _ in range(MOST_ROUNDS):
        outcome = churn_through(node, count)
        print(f"{count} jobs, {len(outcome['killed'])} starters killed; runs and repairs: {outcome}")
        assert outcome["crashed"] == []
        jobs += count
        killed += outcome["killed"]
        if outcome["orphans"][1] > 0:
            break
    assert outcome["orphans"][1] > 0

    lines = node.run("cd /srv/runs; for starter in *; do echo $starter $(cat $starter); done").splitlines()
    print(f"{len(lines)} starts")
    # A job whose starter was killed before its shell began has PPID 1.
    left_alone = [line.split() for line in lines if int(line.split()[0]) not in (1, *killed)]
    for starter, _, cgroup, slot, *verdict in left_alone:
        assert (f"_{slot}@" in cgroup, verdict) == (True, ["daemon", "alive"]), starter
    # A job runs again only if its starter was killed.
    assert len({run[1] for run in left_alone}) == len(left_alone) >= jobs - len(killed)
    assert node.run("condor_history -af ExitCode").split() == ["0"] * jobs

    node.wait_until("! pgrep -x condor_starter")
    for kind in ("orphans", "cgroups"):
        engine.repair(node, kind)
    assert findings(engine.audit(node), "orphan-process", "stale-cgroup") == []
    assert not node.succeeds("pgrep -U alice")
