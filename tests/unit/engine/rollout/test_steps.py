import pytest
from _engine.base.errors import RoostError
from _engine.base.text import as_json
from _engine.harden.gates.closing import ClosingGate, SiteCommands
from _engine.harden.gates.restart import RestartGate
from _engine.model import condor_files
from _engine.model.node import UNIFIED, Layout
from _engine.observe.boot import GRUB_CONFIG
from _engine.rollout.machine import Phase
from _engine.rollout.state import NodeState
from _engine.system.deadline import Output

from constructed import tree_of
from rollouts import CLOSED, POINTER, state, step


def put_off(node, name="restart", commands=None):
    result = step(node, name, commands)
    assert (result["postponed"], node.systemd.restarts) == (True, 0)
    return result["reason"]


def test_from_closing_over_the_restart_to_reopening(node):
    node.start_job()
    assert step(node, "close")["changes"] == [f"create {CLOSED}", f"create {POINTER}", "close to new jobs"]
    assert node.files.texts[CLOSED].splitlines()[1:3] == [
        "STARTD.WithinResourceLimits = false",
        "STARTD.CLAIM_WORKLIFE = 0",
    ]
    assert (state(node).phase, state(node).jobs, state(node).pending) == ("closed", 1, ["restart"])
    node.end_job()
    assert step(node, "restart")["changes"] == ["restart HTCondor"]
    assert step(node, "verify")["changes"][-2:] == ["reopen", "verified"]
    assert state(node) == NodeState(Phase.DONE, 6, "campaign", pending=[], maintained=[], cores=8)


@pytest.mark.parametrize(
    ("site", "closing"),
    [
        ("OFF = WithinResourceLimits\nPREEMPT = $(OFF)", ["STARTD.START", "STARTD.CLAIM_WORKLIFE"]),
        ("CLAIM_WORKLIFE = 9\nPREEMPT = time() - JobStart > $(CLAIM_WORKLIFE)", ["STARTD.WithinResourceLimits"]),
        (
            "SLOT_TYPE_2_CLAIM_WORKLIFE = 9",
            ["STARTD.WithinResourceLimits", "STARTD.CLAIM_WORKLIFE", "SLOT_TYPE_2_CLAIM_WORKLIFE"],
        ),
        (
            "SLOT_TYPE_1_WITHINRESOURCELIMITS = true",
            ["STARTD.WithinResourceLimits", "SLOT_TYPE_1_WITHINRESOURCELIMITS", "STARTD.CLAIM_WORKLIFE"],
        ),
    ],
)
def test_it_closes_by_what_no_running_job_depends_on(node, site, closing):
    node.configure(site)
    step(node, "close")
    assert list(condor_files.assignments([node.files.texts[CLOSED]])) == [*closing, "RoostClosedReason", "STARTD_ATTRS"]


@pytest.mark.parametrize("policy", ["PREEMPT = !Requirements", 'SUSPEND = eval("x")', "PREEMPT = Shut"])
def test_where_no_way_is_safe_it_refuses(node, policy):
    node.configure(policy)
    node.condor.slot = {"Shut": "/Expr(!START || !WithinResourceLimits)/"}
    with pytest.raises(RoostError, match="could evict or suspend"):
        step(node, "close")
    assert (node.signals, state(node).closed_for) == ([], None)


def test_closing_that_the_site_overrides_is_taken_back(node):
    node.configure("STARTD.WithinResourceLimits = true", name="zz-last")
    with pytest.raises(RoostError, match="still takes jobs"):
        step(node, "close")
    assert (CLOSED in node.files.texts, state(node).phase) == (False, "hardened")


@pytest.mark.parametrize("name", ["restart", "give_up", "stop"])
def test_a_mistake_in_the_files_stops_the_restart_and_the_opening(node, name):
    step(node, "close")
    node.configure("START = (", is_read=False)
    with pytest.raises(RoostError, match="does not parse"):
        step(node, name)
    assert (CLOSED in node.files.texts, node.systemd.restarts, len(node.signals)) == (True, 0, 1)


@pytest.mark.parametrize("name", ["restart", "reboot"])
def test_only_a_node_that_we_have_closed_is_restarted(node, name):
    node.configure("STARTD.WithinResourceLimits = false")
    assert "someone else has closed it" in step(node, "close")["reason"]
    with pytest.raises(RoostError, match=f"a node that is hardened cannot take the step {name}"):
        step(node, name)
    _, reason = node.run("rollout", lambda run: RestartGate(run, ClosingGate(run, None)).restart(lambda: None))
    assert (reason, node.systemd.restarts) == ("no rollout has closed it", 0)


@pytest.mark.parametrize(
    ("meanwhile", "says"),
    [
        (lambda node: node.starter(100, 50, "slot1_1"), "it has running jobs"),
        (lambda node: node.condor.busy.append("slot1_1"), "it has running jobs"),
        (lambda node: node.files.remove(POINTER), "it is open again"),
        (lambda node: node.condor.slot.update(Draining=True), "someone else is draining it"),
        (lambda node: node.add(200, 1, 40, tree_of("slot1_2"), state="D"), "in D state"),
    ],
    ids=["starter", "busy-slot", "reopened", "draining", "stuck"],
)
def test_what_puts_the_restart_off(node, meanwhile, says):
    step(node, "close")
    meanwhile(node)
    assert says in put_off(node)


def test_a_schedd_with_jobs_blocks_it(node):
    node.program(12, 10, 3, "condor_schedd")
    node.add(13, 12, 4, uid=99)
    assert state(node).blocked == "its own schedd has running jobs"


def test_the_sites_word_is_held_against_the_startd(node):
    told, commands = [], SiteCommands("close", "open", "ask")
    node.deadline.tools["sh"] = lambda words, _: told.append(words[1]) or Output(int("close" not in told), "", "")
    step(node, "close", commands)
    assert ("open again" in put_off(node, commands=commands), bool(state(node, commands).blocked)) == (True, True)
    assert "give revert the same commands" in node.revert("rollout")["notes"][0]
    node.revert("rollout", commands=commands)
    assert (told[-1], state(node).phase) == ("open", "new")


def test_a_reboot_is_left_to_the_playbook_and_counts_only_once_it_has_happened(node):
    step(node, "close")
    assert (step(node, "reboot")["followup"], state(node).phase) == ("reboot", "closed")
    node.boot_id = "next"
    assert state(node).phase == "restarted"


def test_no_reboot_into_a_cgroup_v2_that_arms_a_fault(fake_node):
    node = fake_node("23.9.6")
    node.layout = Layout("hybrid", (UNIFIED,), UNIFIED)
    node.files.texts[GRUB_CONFIG] = "linux /vmlinuz systemd.unified_cgroup_hierarchy=1"
    node.configure("X_HOOK_JOB_EXIT = /bin/true")
    for name in ("harden", "end hardening", "close"):
        step(node, name)
    with pytest.raises(RoostError, match="after a reboot into cgroup v2"):
        step(node, "reboot")


@pytest.mark.parametrize(("job_slips_in", "restarts"), [(False, 2), (True, 1)])
def test_a_new_fault_halts_it_and_restores_the_node_without_evicting(node, job_slips_in, restarts):
    step(node, "close")
    node.when("restart", lambda: node.configure("USE_PROCESS_GROUPS = false"))
    step(node, "restart")
    if job_slips_in:
        node.start_job()
    assert "process-groups-off" in step(node, "verify")["halted"]
    assert (node.systemd.restarts, CLOSED in node.files.texts) == (restarts, True)
    assert node.systemd.service["Delegate"] == ("yes" if job_slips_in else "no")
    assert (step(node, "clear")["changes"], state(node).halted) == (["clear the halt"], None)


def test_check_mode_takes_no_step(node):
    before = node.site_files()
    assert (step(node, "close", check_mode=True)["changed"], node.site_files()) == (False, before)


def test_a_site_command_that_says_open_puts_the_restart_off(node):
    answers = iter((1, 0, 0))
    node.deadline.tools["sh"] = lambda *_: Output(next(answers, 1), "", "")
    step(node, "close", SiteCommands("close", "open", "ask"))
    assert "open again" in put_off(node, commands=SiteCommands("close", "open", "ask"))


def test_a_hung_startd_with_a_job_is_not_restarted_again(node):
    node.start_job()
    step(node, "close")
    node.condor.is_hung = True
    _, reason = node.run("rollout", lambda run: RestartGate(run, ClosingGate(run, None)).restart_again())
    assert (reason, node.systemd.restarts) == ("it has running jobs", 0)


def test_the_oldest_job_is_still_named_on_output():
    assert as_json(NodeState(oldest_job="job 1.0 of alice")._asdict())["oldest_job"] == "job 1.0 of alice"


def leave_for_a_scope(node, pid):
    """As with systemd-run --user --scope. The log still tells that it is a job."""
    slot = f"slot1_{pid // 100}"
    logged = (f"Starting a VANILLA universe job with ID: {pid}.0", f"Create_Process succeeded, pid={pid + 1}")
    node.files.texts[f"/var/log/condor/StarterLog.{slot}"] = "".join(f"1772366400 {line}\n" for line in logged)
    node.cgroup("/user.slice/user-1000.slice/job.scope")
    node.placement[pid + 1] = "/user.slice/user-1000.slice/job.scope"


@pytest.mark.parametrize(("jobs", "moved", "halts"), [(1, 1, False), (3, 2, False), (2, 2, True)])
def test_jobs_outside_their_cgroups_fail_a_node_only_if_all_are(fake_node, jobs, moved, halts):
    node = fake_node()
    step(node, "harden")
    step(node, "end hardening")
    for number in range(1, jobs + 1):
        node.start_job(f"slot1_{number}", 100 * number)
    for number in range(1, moved + 1):
        leave_for_a_scope(node, 100 * number)
    assert ("job-outside-cgroup" in step(node, "verify").get("halted", ""), state(node).phase == "done") == (
        halts,
        not halts,
    )


def test_what_a_job_leaves_behind_fails_no_node(node):
    node.add(200, 1, 40, tree_of("slot1_2"))
    assert step(node, "verify")["changes"] == ["verified"]


def test_a_restart_that_leaves_a_reload_pending_has_failed(node):
    step(node, "close")
    step(node, "restart")
    node.systemd.service["OOMPolicy"] = "stop"
    assert "a restart is still pending" in step(node, "verify")["halted"]
