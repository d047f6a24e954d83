"""Whole runs of the rollout's controller over fake nodes."""

import json
import os
import subprocess
import sys
import threading

import pytest
from _engine.base.stored import LEDGER
from ansible_collections.roost.htcondor.plugins.module_utils._engine.rollout.claim import Claim
from ansible_collections.roost.htcondor.plugins.plugin_utils._rollout import desk as desks
from ansible_collections.roost.htcondor.plugins.plugin_utils._rollout import registered
from ansible_collections.roost.htcondor.plugins.plugin_utils._rollout.claimants import has_ended, new_claimant
from ansible_collections.roost.htcondor.plugins.plugin_utils._rollout.options import checked_options
from ansible_collections.roost.htcondor.plugins.plugin_utils._rollout.record import nodes_under_way

from fake_pool import MAINTENANCE, Pool
from tools.simulation import request


@pytest.fixture
def pool(fake_node, tmp_path, monkeypatch):
    return Pool(tmp_path, 3, monkeypatch)


def notes_of(node):
    return json.loads(node.files.texts[LEDGER])["rollout"]


def drained_and_killed(pool, **given):
    """Returns the canary, which has just become empty."""
    for node in pool.nodes.values():
        node.start_job()
    pool.start(**given).until(lambda: pool.nodes["wn1"].is_closed)
    for node in pool.nodes.values():
        node.end_job()
    return pool.nodes["wn1"]


def test_a_rollout_finishes_and_leaves_no_record_and_no_claim(pool):
    ending = pool.roll_out(**MAINTENANCE)
    steps = ["close to new jobs", "the site's tasks k7", "restart HTCondor", "reopen", "verified"]
    assert [entry["steps"] for entry in ending.history.values()] == [steps] * 3
    assert (ending.progress["stages"]["done"], ending.reason_to_fail) == (["wn1", "wn2", "wn3"], "")
    assert list(pool.folder.iterdir()) == []
    assert pool.start(**MAINTENANCE).finish().history["wn1"] == {"steps": [], "waiting": None, "notes": []}


def test_one_pass_takes_four_runs_for_a_node_that_is_restarted(pool):
    steps = [pool.start(restart=True, one_pass=True).finish().history["wn1"]["steps"] for _ in range(4)]
    assert steps == [[], ["close to new jobs"], ["restart HTCondor"], ["reopen", "verified"]]


def test_a_second_run_refuses_says_who_has_the_nodes_and_leaves_the_first_alone(pool):
    first = pool.start(restart=True).until(lambda: pool.nodes["wn1"].is_closed)
    before = [node.site_files() for node in pool.nodes.values()]
    said = pool.start(restart=True, clear=True).finish().reason_to_fail
    assert said.startswith("Another rollout has wn[1-3]: that of root on controller1 (process 7).")
    assert [node.site_files() for node in pool.nodes.values()] == before
    assert len(first.finish().progress["stages"]["done"]) == 3


def test_a_second_run_changes_none_of_its_nodes_even_if_the_first_has_only_one(pool):
    free = [pool.nodes["wn2"], pool.nodes["wn3"]]
    for node in free:
        node.is_in_inventory = False
    pool.start(restart=True).until(lambda: pool.nodes["wn1"].is_closed)
    for node in free:
        node.is_in_inventory = True
    before = [node.site_files() for node in free]
    ending = pool.start(restart=True, max_closed=3).finish()
    assert ending.reason_to_fail.startswith("Another rollout has wn1:")
    assert [node.site_files() for node in free] == before


def test_a_run_that_was_replaced_stops(pool):
    first = pool.start(restart=True).until(lambda: pool.nodes["wn1"].is_closed)
    pool.now += 3600
    pool.start(restart=True).until(lambda: pool.nodes["wn2"].is_closed)
    assert "Another rollout has" in first.finish().reason_to_fail


def test_a_run_that_has_lost_one_node_to_another_takes_no_step_on_the_rest(pool):
    first = pool.start(restart=True, max_closed=3).until(lambda: pool.nodes["wn2"].is_closed)
    kept = [pool.nodes["wn1"], pool.nodes["wn3"]]
    pool.now += 3600
    for node in kept:
        node.is_in_inventory = False
    pool.start(restart=True).until(lambda: notes_of(pool.nodes["wn2"])["phase"] == "restarted")
    for node in kept:
        node.is_in_inventory = True
    ending = first.finish()
    assert ending.reason_to_fail.startswith("Another rollout has wn2:")
    assert "verified" not in ending.history["wn3"]["steps"]


def test_a_run_on_this_machine_has_ended_with_its_process():
    ours = new_claimant(os.getpid())
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        claim = Claim(new_claimant(process.pid), age=7200, is_released=False)
        assert not has_ended(claim, ours)
        process.communicate(b"\n")
    assert has_ended(claim._replace(age=0), ours)
    in_a_container = Claim(claim.claimant._replace(namespace=1), 0, is_released=False)
    assert [has_ended(in_a_container._replace(age=age), ours) for age in (1700, 1900)] == [False, True]


def test_a_run_with_no_variables_finishes_a_restart_within_the_bound_that_it_had(pool):
    drained_and_killed(pool, restart=True, max_closed=2)
    pool.now += 3600
    run = pool.start().until(lambda: pool.nodes["wn2"].is_closed and pool.nodes["wn3"].is_closed)
    assert not run.rollout.ending
    run.finish()
    assert [node.systemd.restarts for node in pool.nodes.values()] == [1, 1, 1]


def test_but_it_restarts_no_node_that_the_rollout_never_had(pool):
    pool.nodes["wn3"].is_in_inventory = False
    drained_and_killed(pool, restart=True)
    pool.nodes["wn3"].is_in_inventory = True
    pool.roll_out()
    assert [node.systemd.restarts for node in pool.nodes.values()] == [1, 1, 0]


@pytest.mark.parametrize(
    ("begun", "again", "needs"),
    [
        (MAINTENANCE, {}, "roost_rollout_name=k7 and its roost_rollout_task_file"),
        (MAINTENANCE, {"restart": True}, "would lose the site's tasks k7"),
        (MAINTENANCE, {"clear": True}, "run roost.htcondor.revert with --tags rollout"),
        (MAINTENANCE, {"name": "k8"}, "add roost_rollout_clear=true"),
        ({"restart": True}, {"restart": False}, "would lose its restart"),
        ({"restart": True, "reboot": True}, {"reboot": False}, "would lose its reboot"),
        ({"restart": True, "variables": ["roost_watch_enabled"]}, {}, "Run again with roost_watch_enabled"),
        ({"restart": True, "variables": ["roost_rollout_close_command"]}, {"clear": True}, "--tags rollout"),
    ],
)
def test_a_run_that_would_lose_something_says_what_and_leaves_the_drained_node_closed(pool, begun, again, needs):
    canary = drained_and_killed(pool, **begun)
    before = canary.site_files()
    assert needs in pool.roll_out(**again).history["wn1"]["failure"]
    assert canary.site_files() == before
    assert len(pool.roll_out(**begun).progress["stages"]["done"]) == 3


def test_with_a_clear_it_goes_on_without_a_setting_and_warns(pool):
    drained_and_killed(pool, restart=True, variables=["roost_condor_settings_extra"])
    pool.now += 3600
    run = pool.start(clear=True)
    assert len(run.finish().progress["stages"]["done"]) == 3
    assert run.warnings == ["wn[1-3]: its rollout goes on without what was set with roost_condor_settings_extra."]


def test_a_draining_node_remembers_tasks_that_a_later_run_adds(pool):
    canary = drained_and_killed(pool, restart=True)
    canary.start_job()
    pool.roll_out(**MAINTENANCE, one_pass=True)
    assert notes_of(canary)["purpose"]["tasks"] == "k7"


def test_a_node_that_an_earlier_release_drained_is_not_opened_for_nothing(pool):
    canary = drained_and_killed(pool, restart=True)
    ledger = json.loads(canary.files.texts[LEDGER])
    del ledger["rollout"]["purpose"], ledger["rollout"]["attempt"]
    canary.files.texts[LEDGER] = json.dumps(ledger)
    assert "the variables that it had" in pool.roll_out().history["wn1"]["failure"]
    assert canary.is_closed
    assert pool.roll_out(restart=True).history["wn1"]["steps"] == ["restart HTCondor", "reopen", "verified"]


def test_a_clear_makes_no_stopped_node_done(pool):
    canary = pool.nodes["wn1"]
    canary.tasks_fail = True
    for clear in (False, True):
        ending = pool.roll_out(**MAINTENANCE, clear=clear)
        assert (ending.progress["stages"]["failed"], ending.progress["stages"]["done"]) == (["wn1"], [])
        assert "the site's tasks failed" in ending.history["wn1"]["failure"]
    canary.tasks_fail = False
    assert len(pool.roll_out(**MAINTENANCE, clear=True).progress["stages"]["done"]) == 3
    assert (canary.takes_jobs, canary.had_tasks) == (True, 1)


def test_a_node_that_leaves_the_inventory_counts_against_the_bound_until_it_is_retired(pool):
    pool.nodes["wn1"].tasks_fail = True
    pool.roll_out(**MAINTENANCE)
    pool.nodes["wn1"].is_in_inventory = False
    ending = pool.roll_out(**MAINTENANCE, clear=True)
    assert (ending.progress["stages"]["lost"], ending.progress["stages"]["done"]) == (["wn1"], [])
    assert ending.history["wn2"]["waiting"] == "the bound is 1, with 1 node closed or unreachable"

    ending = pool.roll_out(**MAINTENANCE, max_closed=2)
    assert ending.progress["stages"]["done"] == ["wn2", "wn3"]
    assert ending.reason_to_fail.startswith("The rollout is not done: it had wn1")
    assert nodes_under_way(pool.folder)["wn1"][:2] == ("failed", True)
    pool.retired = ["wn1"]
    assert (pool.roll_out(**MAINTENANCE).reason_to_fail, nodes_under_way(pool.folder)) == ("", {})


def test_the_record_has_a_step_before_the_node_takes_it(pool):
    run = pool.start(restart=True)
    for _ in run.acts:
        errand = run.rollout.errands.get("wn1")
        if errand and errand.order and errand.order.step == "close":
            break
    assert (nodes_under_way(pool.folder)["wn1"].closed, pool.nodes["wn1"].is_closed) == (True, False)


def test_a_changed_node_that_cannot_be_read_fails_the_run(pool):
    drained_and_killed(pool, restart=True).is_reachable = False
    ending = pool.roll_out(max_closed=2)
    assert ending.reason_to_fail == "The rollout is not done: it has changed wn1, which cannot be read now."
    assert ending.progress["stages"]["done"] == []


@pytest.mark.parametrize(("seconds", "done"), [(60, 3), (6000, 0)])
def test_a_draining_node_that_stops_answering_is_waited_for_a_little(pool, seconds, done):
    canary = pool.nodes["wn1"]
    for node in pool.nodes.values():
        node.start_job()
    run = pool.start(restart=True).until(lambda: canary.is_closed)
    for node in pool.nodes.values():
        node.end_job()
    canary.is_reachable, back_at = False, pool.now + seconds
    run.until(lambda: pool.now >= back_at)
    canary.is_reachable = True
    assert len(run.finish().progress["stages"]["done"]) == done


def test_a_run_that_is_kept_out_calls_no_node_done(pool):
    pool.nodes["wn3"].is_in_inventory = False
    drained_and_killed(pool, restart=True)
    pool.nodes["wn3"].is_in_inventory = True
    stages = pool.start().finish().progress["stages"]
    assert (stages["not seen"], stages["waiting"]) == (["wn1", "wn2"], ["wn3"])


def test_a_node_that_turns_up_during_the_run_is_not_called_done(pool):
    late = pool.nodes["wn3"]
    late.is_reachable = False
    run = pool.start(max_closed=2).until(lambda: pool.nodes["wn1"].has_delegation)
    late.is_reachable = True
    assert run.finish().progress["stages"]["waiting"] == ["wn3"]


def test_roles_that_never_reached_the_node_do_not_count(pool):
    canary = pool.nodes["wn1"]
    run = pool.start().until(lambda: notes_of(canary).get("phase") == "hardening")
    canary.is_reachable = False
    next(run.acts)
    canary.is_reachable = True
    assert (run.finish().history["wn1"]["failure"], notes_of(canary)["phase"]) == ("no route", "hardening")


@pytest.mark.parametrize(
    ("text", "says"), [('{"format": 2}', "upgrade the collection"), ('{"format": 1, "nodes": [', "is damaged")]
)
def test_a_record_that_cannot_be_read_stops_the_run(pool, text, says):
    (pool.folder / "rollout.json").write_text(text)
    with pytest.raises(Exception, match=says):
        pool.start()


def test_with_a_short_timeout_each_node_is_closed_once_and_the_run_ends(pool):
    for node in pool.nodes.values():
        node.start_job()
    ending = pool.roll_out(restart=True, drain_timeout=10, on_timeout="reopen")
    assert [(node.closings, node.is_closed) for node in pool.nodes.values()] == [(1, False)] * 3
    assert {entry["waiting"] for entry in ending.history.values()} == {"it did not empty in time, and was reopened"}


def test_so_does_one_whose_step_is_put_off_for_ever(pool):
    canary = drained_and_killed(pool, restart=True)
    canary.condor.busy.append("slot1_1")
    began = pool.now
    assert "no restart yet, because it has running jobs" in pool.roll_out().history["wn1"]["failure"]
    assert pool.now - began > 3600 + 300


def test_waiting_prints_nothing_and_asks_only_the_node_that_drains(pool):
    for node in pool.nodes.values():
        node.start_job()
    run = pool.start(restart=True)
    run.until(lambda: "closed, and waiting" in "".join(run.lines))
    lines, sent, until = len(run.lines), len(run.sent), pool.now + 3600
    run.until(lambda: pool.now > until)
    assert (run.lines[lines:], {name for name, _ in run.sent[sent:]}) == ([], {"wn1"})


def test_check_mode_and_progress_claim_nothing_and_say_what_is_needed(pool):
    drained_and_killed(pool, **MAINTENANCE)
    before = [dict(node.files.texts) for node in pool.nodes.values()]
    assert pool.start(mode="only look").finish().progress["notes"] == [
        "The rollout of root on controller1 (process 7) has wn[1-3].",
        "To finish wn[1-3], the rollout needs roost_rollout_name=k7 and its roost_rollout_task_file.",
    ]
    waiting = pool.roll_out(mode="predict", **MAINTENANCE).history["wn2"]["waiting"]
    assert waiting == "would be closed, drained, and get the site's tasks k7"
    assert [node.files.texts for node in pool.nodes.values()] == before


def test_progress_calls_no_node_done_that_the_rollout_has_missed(pool):
    def stages():
        return {name: hosts for name, hosts in pool.roll_out(mode="only look").progress["stages"].items() if hosts}

    assert stages() == {"not enlisted": ["wn1", "wn2", "wn3"]}
    pool.nodes["wn3"].is_reachable = False
    pool.roll_out(restart=True, max_closed=2)
    pool.nodes["wn3"].is_reachable = True
    assert stages() == {"done": ["wn1", "wn2"], "not enlisted": ["wn3"]}

    pool.nodes["wn1"].is_reachable = False
    pool.roll_out(**MAINTENANCE, max_closed=2, one_pass=True)
    pool.nodes["wn1"].is_reachable = True
    assert stages() == {"waiting": ["wn2", "wn3"], "not enlisted": ["wn1"]}


def play(pool, forks, absent=()):
    """As the playbook does it, with a thread for each fork. Returns the ending, and how many tasks each host ran."""
    run, lock = pool.start(restart=True, poll=0), threading.Lock()
    desk = desks.Desk.create(str(pool.folder), lambda _: None)
    rollout, tasks, followups = run.rollout, dict.fromkeys(pool.nodes, 0), {}

    def task(name):
        def call(arguments):
            with lock:
                return host.call(arguments)

        host = run.host(name)
        tasks[name] += 1
        replies = desk.attend(name, host._replace(call=call))
        if replies and replies[-1].followup:
            followups[name] = replies[-1].followup

    while not rollout.ending:
        hosts = [name for name in desk.hand_out(rollout, forks) if name not in absent]
        for first in range(0, len(hosts), forks):
            threads = [threading.Thread(target=task, args=[name]) for name in hosts[first : first + forks]]
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
        while followups:
            run.follow_up(*followups.popitem())
        rollout = desk.rollout()
        desk.collect(rollout, (), lambda _: "it never began")
    return rollout.ending, tasks


@pytest.mark.parametrize("forks", [1, 2, 5])
def test_hosts_that_fit_into_the_forks_leave_their_task_only_for_the_roles(pool, monkeypatch, forks):
    monkeypatch.setattr(desks, "_TICK", 0.005)
    ending, tasks = play(pool, forks)
    assert ending.progress["stages"]["done"] == ["wn1", "wn2", "wn3"]
    assert (set(tasks.values()) == {3}) == (forks == 5)


def test_a_host_whose_task_never_begins_holds_up_no_crew(pool, monkeypatch):
    monkeypatch.setattr(desks, "_TICK", 0.005)
    monkeypatch.setattr(desks, "_TO_JOIN", 0.05)
    ending, _ = play(pool, 5, absent=["wn3"])
    assert "could not be read: it never began" in ending.history["wn3"]["waiting"]


def test_the_fork_of_a_killed_playbook_takes_no_more_steps(pool, monkeypatch):
    run, desk = pool.start(restart=True), desks.Desk.create(str(pool.folder), lambda _: None)
    desk.hand_out(run.rollout, 1)
    monkeypatch.setattr(os, "getppid", lambda: -1)
    assert (desk.attend("wn1", run.host("wn1")), run.sent) == ([], [])


def test_what_the_tasks_have_registered():
    task_vars = {
        "roost_look": {"enabled": []},
        "roost_cgroup_v2_result": {"changed": True, "pending_steps": [{"step": "reboot"}]},
        "roost_failure": {"failed": True, "msg": "a role broke"},
        "roost_rollout_needs": "reboot",
        "roost_reboot_result": {"failed": True, "msg": "timed out"},
    }
    assert registered.first_look(task_vars, ["roost_x"]) == (True, True, True, ["reboot"], ["roost_x"])
    assert registered.outcomes(task_vars) == {
        "roles": ("a role broke", False, "nothing"),
        "tasks": ("", False, "reboot"),
        "reboot": ("timed out", False, "nothing"),
    }
    task_vars["roost_watch_result"] = {"unreachable": True, "msg": "no route"}
    assert registered.outcomes(task_vars)["roles"].was_unreachable
    assert not registered.first_look(task_vars, []).has_seen_it


@pytest.mark.parametrize(
    ("given", "tasks", "says"),
    [
        ({"canary": 0}, None, "roost_rollout_canary must be at least 1"),
        ({"soak_required": True, "soak_jobs": 0}, None, "needs a roost_rollout_soak_jobs"),
        ({"name": 5.10}, None, "put it in quotes"),
        ({"name": "k7"}, None, "go together"),
        ({"name": "k7", "task_file": "gone.yml"}, None, "there is no file"),
        ({"name": "k7"}, "- block:\n  - hosts: all\n", "it is a playbook"),
        ({"name": "k7"}, "name: x\n", "not a list of tasks"),
        ({"name": "k7"}, "- ansible.builtin.meta: end_play\n", "would end the rollout too"),
        ({"name": "k7"}, "- block:\n  - {meta: end_host, when: is_newest}\n", "meta: end_host would end"),
    ],
)
def test_wrong_options(tmp_path, given, tasks, says):
    if tasks:
        (tmp_path / "tasks.yml").write_text(tasks)
        given = {**given, "task_file": str(tmp_path / "tasks.yml")}
    with pytest.raises(Exception, match=says):
        checked_options(vars(request(tmp_path, **given).options))
