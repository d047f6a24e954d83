"""explain with a constructed record of signals."""

import json
import time

import pytest
from _engine.model.signal_record import Dropped, Started, Stopped, line_of

from cases import explained
from signal_records import FIRST, NOON, OTHER_TREE, PAYLOAD, PKILL, STARTER, TREE, death, of_the_job, party

pytestmark = pytest.mark.usefixtures("utc")

KILLED = "Process exited, pid=501, signal=9"
SESSION = "/user.slice/user-0.slice/session-5.scope"
NEIGHBOUR = of_the_job(602, "killall", ppid=601, starter=600, cgroup=OTHER_TREE)
PILOTS_STARTER = of_the_job(503, "condor_starter")


def exited(status):
    return f"Process exited, pid=501, status={status}"


def log(*ending, job="12.0", starter=500, ends=NOON):
    def stamped(moment, lines):
        return [f"{time.strftime('%m/%d/%y %H:%M:%S', time.gmtime(moment))} (pid:{starter}) {one}\n" for one in lines]

    start = [
        "** condor_starter (CONDOR_STARTER) STARTING UP",
        f"** PID = {starter}",
        f"Starting a VANILLA universe job with ID: {job}",
        "Running job as user alice",
        f"Create_Process succeeded, pid={starter + 1}",
    ]
    if ending:
        ending += (f"**** condor_starter (condor_STARTER) pid {starter} EXITING WITH STATUS 0",)
    return "".join(stamped(ends - 600, start) + stamped(ends, ending))


def result_with(*entries, ending=(KILLED,), job="12.0", **files):
    logs = {"StarterLog.slot1_1": log(*ending), "StarterLog.slot1_2": log(job="13.0", starter=600)}
    record = "".join(line_of(entry) for entry in (Started(NOON - 9000), *entries))
    return explained({**logs, "signals.jsonl": record, **files}, job)


def exit_with(*entries, **options):
    (died,) = result_with(*entries, **options)["exits"]
    return died


@pytest.mark.parametrize(
    ("sender", "cause", "who"),
    [
        (PKILL, "killed-from-outside", "pkill in epilogue.service"),
        (party(9, "bash", SESSION), "killed-from-outside", "bash in login session 5 of root"),
        (party(9, "sh", SESSION, parents=("crond",)), "killed-from-outside", "sh in a cron or at job of root"),
        (party(9, "sh", "/system.slice/x.scope", container="web"), "killed-from-outside", "sh in the container web"),
        (party(9, "systemd-oomd", "/system.slice/systemd-oomd.service"), "systemd-oomd", "in systemd-oomd.service"),
        (party(9, "roost", "/system.slice/roost-watch.service"), "ended-by-repair", "a repair of roost.htcondor"),
        (PAYLOAD, "killed-by-itself", "payload in the job itself"),
        (PAYLOAD._replace(starter=None, ppid=1), "killed-by-itself", "payload in the job itself"),
        (NEIGHBOUR, "killed-by-another-job", "killall in job 13.0"),
        (NEIGHBOUR._replace(starter=None), "killed-by-another-job", "killall in job 13.0"),
        (NEIGHBOUR._replace(cgroup=STARTER.cgroup), "killed-by-another-job", "killall in job 13.0"),
        (NEIGHBOUR._replace(cgroup=STARTER.cgroup, uid=0), "killed-from-outside", "that HTCondor ran for job 13.0"),
        (STARTER, "killed-by-htcondor", "condor_starter in condor.service"),
        # Neither a name nor a cgroup that its owner has chosen makes a process HTCondor's or systemd's.
        (PILOTS_STARTER, "killed-by-itself", "condor_starter in the job itself"),
        (party(9, "condor_procd", SESSION, uid=1000), "killed-from-outside", "in login session 5"),
        (PAYLOAD._replace(cgroup=f"{TREE}/systemd-oomd.service"), "killed-by-itself", "in the job itself"),
        (
            party(9, "x", "/user.slice/user-7.slice/user@7.service/systemd-oomd.service", uid=7),
            "killed-from-outside",
            "uid 7's own unit",
        ),
        # What the slot's earlier job has left is not this job.
        (PAYLOAD._replace(starter=None, ppid=1, started=NOON - 700), "killed-by-another-job", "another job in slot1_1"),
    ],
)
def test_senders_are_told_apart(sender, cause, who):
    died = exit_with(death(sender=sender))
    assert (died["cause"], who in died["summary"], who in died["sender"]["who"]) == (cause, True, True), died


@pytest.mark.parametrize(
    ("signal", "how", "cause", "says"),
    [
        (9, "memory", "out-of-memory", "lack of memory"),
        (9, "cpu-time", "resource-limit", "CPU time"),
        (24, "kernel", "resource-limit", "CPU time"),
        (25, "kernel", "resource-limit", "file size"),
        (11, "kernel", "crashed", "fault"),
        (13, "kernel", "killed-by-kernel", "pipe"),
        (14, "kernel", "killed-by-kernel", "timer"),
        (1, "kernel", "killed-by-kernel", "signal 1"),
    ],
)
def test_the_kernels_reasons(signal, how, cause, says):
    died = exit_with(death(FIRST, None, signal, how), ending=[f"Process exited, pid=501, signal={signal}"])
    assert (died["cause"], says in died["summary"], died["sender"]["kind"]) == (cause, True, "kernel")


@pytest.mark.parametrize(("crossed", "names_fence"), [("outward", True), ("no", False)])
def test_the_fence_is_advised_only_where_it_would_help(crossed, names_fence):
    died = exit_with(death(sender=PAYLOAD, how="group", crossed=crossed))
    assert (died["cause"], "roost_signal_fence_enabled" in died["advice"]) == ("process-group-kill", names_fence)


def test_a_scripts_status_leads_to_the_payloads_killer_and_not_to_a_helpers():
    helper = death(of_the_job(503, "tail"), FIRST, share="by-itself")
    clean_up = death(of_the_job(504, "daemon"), STARTER, how="cgroup", time=NOON + 1, share="by-starter")
    died = exit_with(death(PAYLOAD, time=NOON - 20), helper, clean_up, ending=[exited(137)])
    assert "pkill in epilogue.service (root, pid 900, started by sh from systemd)" in died["summary"]
    assert died["summary"].endswith("killed its process payload")


def test_a_status_that_no_death_explains_blames_nobody():
    long_ago = death(PAYLOAD, FIRST, time=NOON - 300, share="by-itself")
    clean_up = death(PAYLOAD, STARTER, share="by-starter")
    died = exit_with(long_ago, clean_up, death(PAYLOAD, signal=15), ending=[exited(137)])
    assert (died["cause"], died["sender"], "chosen that status" in died["advice"]) == ("unknown", None, True)


def test_the_end_of_a_pid_namespace_leads_to_the_killer_of_its_init():
    init = of_the_job(503, "init")
    died = exit_with(death(init, time=NOON - 1), death(PAYLOAD, init, how="exit"), ending=[exited(137)])
    assert died["sender"]["unit"] == "epilogue.service"


def test_a_job_that_kills_its_helpers_and_ends_well_has_no_finding():
    result = result_with(death(PAYLOAD, FIRST), death(PAYLOAD), ending=[exited(0)])
    assert (result["status"], result["findings"], result["killers"]) == ("clean", [], [])


@pytest.mark.parametrize(
    "entry",
    [
        death(FIRST._replace(started=NOON + 50), time=NOON + 1),
        death(time=NOON - 9000),
        death(NEIGHBOUR),
        death(PAYLOAD._replace(ppid=7)),
        death(signal=15),
    ],
)
def test_the_death_of_another_process_explains_nothing(entry):
    assert exit_with(entry)["cause"] == "unknown"


def test_an_eviction_stays_one_and_is_nobodys_kill():
    result = result_with(death(sender=STARTER), ending=["Got SIGQUIT.  Performing fast shutdown.", KILLED])
    (died,) = result["exits"]
    assert (died["cause"], died["sender"]["kind"], result["killers"]) == ("removed-or-evicted", "htcondor", [])


def test_a_stop_that_an_init_hides_has_its_sender_and_a_healthy_end_has_none():
    below_the_init = death(PAYLOAD, STARTER, signal=15, share="first-process", passed_on_by="condor_pid_ns_i")
    stop = "Got SIGTERM. Performing graceful shutdown."
    died = exit_with(below_the_init, ending=[stop, exited(0)])
    assert (died["cause"], died["sender"]["kind"]) == ("removed-or-evicted", "htcondor")
    assert exit_with(below_the_init, ending=[exited(0), stop])["sender"] is None


def test_a_kill_outranks_the_output_that_it_left_missing_and_an_earlier_oom_kill():
    held = "Job was held due to OOM event: Job has gone over cgroup memory limit of 128 megabytes."
    assert exit_with(death(), ending=[KILLED, held])["cause"] == "killed-from-outside"
    assert exit_with(death(sender=None, how="memory"), ending=[KILLED, held])["cause"] == "memory-limit"


def test_a_log_that_just_stops_has_its_starters_killer():
    died = exit_with(death(STARTER, time=NOON + 5000), ending=())
    assert (died["cause"], died["sender"]["who"]) == ("starter-died", "pkill in epilogue.service")


def test_all_who_killed_what_a_starter_left_are_named_once():
    procd = party(400, "condor_procd", STARTER.cgroup)
    repair = party(9, "roost", "/system.slice/roost-watch.service")
    earlier = death(of_the_job(504, "helper"), party(8, "kill", SESSION), time=NOON - 100)
    later = [death(FIRST, procd), death(PAYLOAD, procd), death(of_the_job(503, "daemon"), repair, time=NOON + 900)]
    summary = exit_with(earlier, death(STARTER), *later, ending=())["summary"]
    assert [words.split()[0] for words in summary.split(". Then ")[1:]] == ["condor_procd", "roost"]


def test_what_was_dropped_is_said():
    result = result_with(Dropped(NOON - 5, NOON - 90, 99968, "500-1", PAYLOAD), ending=[exited(137)])
    assert "has dropped 99,968 deaths of its processes" in result["exits"][0]["summary"]
    assert "has dropped 99,968 deaths of processes in slot1_1" in result["notes"][0]
    assert "dropped 7 deaths of any jobs" in result_with(Dropped(NOON, NOON - 9, 7))["notes"][0]


@pytest.mark.parametrize("state", [Stopped(NOON - 5), Started(NOON + 5)])
def test_where_the_recorder_may_not_have_run_the_advice_names_the_role(state):
    assert "roost_signal_recorder_enabled" in exit_with(state, ending=[exited(143)])["advice"]


def test_without_a_record_the_advice_says_when_the_shape_fits_incident_a():
    def advice(*lines):
        return explained({"StarterLog.slot1_1": log(*lines)})["exits"][0]["advice"]

    assert "incident A" in advice("Running job via singularity.", KILLED)
    assert ("incident A" in advice(KILLED), "roost_signal_recorder_enabled" in advice(KILLED)) == (False, True)


def test_a_record_of_a_later_release_makes_the_node_unknown():
    result = result_with(**{"signals.jsonl": '{"format":2,"event":"death"}\n'})
    assert (result["status"], "upgrade" in result["unknowns"][0]["reason"]) == ("unknown", True)


@pytest.mark.parametrize("name", ["{{7*7}}", "<b>\x1b[2J\n", "\udcff", "x --pw=hunter2"])
def test_a_hostile_name_stays_out(name):
    sender = party(9, name, f"/{name}", parents=(name,))
    shown = json.dumps(result_with(death(FIRST._replace(name=name), sender)), ensure_ascii=False)
    assert [part for part in ("{{", "<b>", "\x1b", "\udcff", "hunter2") if part in shown] == []


def test_deaths_are_grouped_over_all_exits_and_across_instances():
    logs, entries = "", []
    for number in range(210):
        starter, ends = 1000 + 2 * number, NOON + 700 * number
        logs += log(f"Process exited, pid={starter + 1}, signal=9", job=f"{number}.0", starter=starter, ends=ends)
        victim = of_the_job(starter + 1, "sh", ppid=starter, starter=starter, started=ends - 599)
        entries.append(death(victim, PKILL._replace(cgroup=f"/system.slice/epilogue@{number}.service"), time=ends))
    result = explained({"StarterLog.slot1_1": logs, "signals.jsonl": "".join(map(line_of, entries))})
    (killer,) = result["killers"]
    assert (len(result["exits"]), killer["count"], killer["killer"]) == (200, 210, "pkill in epilogue@.service")
    assert "never by account" in killer["remedy"]
