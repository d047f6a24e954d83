"""Each race is forced between plan and act, and is run twice: with its guard, and with the guard taken out."""

import pytest

from lab import condor, engine, incidents
from lab.incidents import daemon_of

GUARDED = pytest.mark.parametrize("guarded", [True, False], ids=["guarded", "guard-removed"])
PLAN = """
import os, subprocess, time
from _engine.observe.observer import Observer
from _engine.observe.survey import survey
from _engine.repair import cgroups, gate, orphans, plan
from _engine.system import pin

def shell(script):
    return subprocess.check_output(script, shell=True, text=True).strip()

observer = Observer(system(), policy())
facts = survey(observer, observer.essentials(), for_audit=False)
"""
SUBMIT_AND_WAIT = """
shell("condor_release {job}")
while not os.path.exists("{path}"):
    time.sleep(0.02)
"""


@pytest.fixture(scope="module", params=["trixie", pytest.param("forky", marks=pytest.mark.slow)])
def image(request):
    return request.param


def await_free_slots(node):
    node.wait_until("test $(condor_status -direct $(head -n 1 /var/log/condor/.startd_address) -af Name | wc -l) = 1")


@GUARDED
@pytest.mark.parametrize("pidfd", [True, False], ids=["pidfd", "no-pidfd"])
def test_pid_reused_after_the_last_judgement(node, guarded, pidfd):
    pid = daemon_of(incidents.orphan(node))
    source = f"""{PLAN}
if not {pidfd} or not {guarded}:
    pin.open_pidfd = lambda pid: None
if not {guarded}:
    observer.system.proc.is_same = lambda process: True
judge_again = gate.SignalGate.judge_again
bystanders = []

def reuse_the_pid_afterwards(ending):
    judge_again(ending)
    if not bystanders:
        os.kill({pid}, 9)
        while os.path.exists("/proc/{pid}"):
            time.sleep(0.01)
        time.sleep(0.02)  # One clock tick, which is what tells two processes apart.
        while not bystanders or bystanders[-1].pid != {pid}:
            for other in bystanders:
                other.kill()
            with open("/proc/sys/kernel/ns_last_pid", "w") as last:
                last.write("{pid - 1}")
            bystanders.append(subprocess.Popen(["sleep", "900"]))

gate.SignalGate.judge_again = reuse_the_pid_afterwards
orphans.carry_out(observer, facts, plan.plan_orphans(facts, plan.OrphanOptions()), 0.2, False)
bystanders[-1].kill()
result = -bystanders[-1].wait()
"""
    ended_by = engine.call(node, source, prefix="unshare --mount --mount-proc")
    assert ended_by == (9 if guarded else 15)


@GUARDED
def test_slot_reused_between_plan_and_act(node, guarded):
    await_free_slots(node)
    dead = incidents.orphan(node)
    await_free_slots(node)
    job_id, folder = condor.submit(node, incidents.DAEMON, more="hold = true")
    source = f"""{PLAN}
planned = plan.plan_orphans(facts, plan.OrphanOptions())
assert len(planned.end) == 1
{SUBMIT_AND_WAIT.format(job=job_id, path=f"{folder}/where")}
if not {guarded}:
    from _engine.ownership import doubts, process_map
    process_map._root_parents = lambda *_: {{}}
    doubts._about_slots = lambda *_: ()
    process_map.find_starters = lambda *_: []
    process_map.SCHEDD = None
    gate.SignalGate._is_same_job = lambda *_: True
result = orphans.carry_out(observer, facts, planned, 0.2, False)["changed"]
"""
    changed = engine.call(node, source)
    successor = condor.await_start(node, job_id, folder)
    assert successor.tree == dead.tree
    assert (changed, node.is_running(daemon_of(successor))) == (not guarded, guarded)
    if guarded:
        assert successor.finish() == 0


@GUARDED
def test_cgroup_is_empty_because_its_job_is_starting(node, guarded):
    await_free_slots(node)
    dead = incidents.orphan(node)
    engine.repair(node, "orphans")
    await_free_slots(node)
    # The starter waits here for the job's standard input, with the slot's cgroup there and empty.
    node.run("rm -f /srv/input; mkfifo -m 666 /srv/input")
    job_id, folder = condor.submit(node, more="hold = true\nskip_filechecks = true\ninput = /srv/input")
    source = f"""{PLAN}
planned = plan.plan_cgroups(facts, plan.CgroupOptions())
assert [tree.path for tree in planned.remove] == [{dead.tree!r}]
shell("condor_release {job_id}; until pgrep -x condor_starter; do sleep 0.02; done")
if not {guarded}:
    gate.RemovalGate.is_stale = lambda guard, tree: True
result = cgroups.carry_out(observer, facts, planned, False)["changed"]
"""
    changed = engine.call(node, source)
    assert (changed, node.succeeds(f"test -d /sys/fs/cgroup{dead.tree}")) == (not guarded, guarded)
    assert not engine.repair(node, "cgroups")["changed"]
    node.run("echo > /srv/input")
    job = condor.await_start(node, job_id, folder)
    assert (job.tree, job.finish()) == (dead.tree, 0)
