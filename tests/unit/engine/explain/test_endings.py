"""Kinds of ending that the lab's recordings lack. The lines are composed from HTCondor's format strings."""

import gzip
import re
import time
from typing import get_args

import pytest
from _engine.explain.advice import ADVICE
from _engine.explain.query import Query
from _engine.explain.run import explain
from _engine.model.condor_log import logged_jobs, parse_line
from _engine.model.exit_causes import Cause
from _engine.model.startd_history import NOT_STARTED, ended_runs
from _engine.observe.history import read_ended_runs
from _engine.system.clients import System

from cases import FOLDER, VERSIONS, check, explained, lab_jobs, node_logs
from fakes.clients import InlineDeadline

pytestmark = pytest.mark.usefixtures("utc")
NOON = 1772366400  # 2026-03-01 12:00 UTC
LOG = "StarterLog.slot1_1"
START = ("About to exec /bin/job", "Create_Process succeeded, pid=501")
DONE, TERMINATED = "Process exited, pid=501, status=0", "Process exited, pid=501, signal=15"
STOP = ("Got SIGTERM. Performing graceful shutdown.", "ShutdownGraceful all jobs.")
SSHD = "About to exec /usr/sbin/sshd -i -e -f /execute/dir_500/.condor_ssh_to_job_1/sshd_config"


def starter(*lines, job="12.0", at=NOON, pid=500, form="%m/%d/%y %H:%M:%S", status=0):
    first = ("** condor_starter (CONDOR_STARTER) STARTING UP", f"Starting a VANILLA universe job with ID: {job}")
    last = ("All jobs have exited... starter exiting", f"**** condor_starter pid {pid} EXITING WITH STATUS {status}")
    return "".join(f"{time.strftime(form, time.gmtime(at))} (pid:{pid}) {line}\n" for line in (*first, *lines, *last))


def ending(*lines, **files):
    (one,) = explained({LOG: starter(*lines), **files}, "12.0")["exits"]
    return one


@pytest.mark.parametrize(("status", "signal"), [(143, 15), (129, 1), (130, 2), (134, 6), (139, 11), (152, 24)])
def test_a_script_that_passes_on_its_payloads_signal(status, signal):
    (died,) = explained({LOG: starter(*START, f"Process exited, pid=501, status={status}")})["exits"]
    check(died, "unknown", f"a kill of its payload with signal {signal}")
    assert "Nothing killed it" not in died["advice"]
    check(ending(*START, *STOP, f"Process exited, pid=501, status={status}"), "removed-or-evicted", "evicted it")


@pytest.mark.parametrize("status", [1, 127, 128, 145, 200, 255])
def test_any_other_exit_code_is_the_jobs_own(status):
    check(ending(*START, f"Process exited, pid=501, status={status}"), "exited", f"status {status}")


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d %H:%M:%S ",
        "%FT%T%z ",
        "%FT%T%z",
        "[%d/%b/%Y:%T +0000] ",
        "%d %b %Y %T %Z ",
        "%b %d %T: ",
        "%c ",
        "%F %T",
    ],
)
def test_a_sites_time_format_with_sub_seconds(form):
    (died,) = explained({LOG: starter(*START, TERMINATED, form=f"{form}.250")})["exits"]
    assert (died["job"], died["signal"], died["time"]) == ("12.0", 15, "2026-03-01T12:00:00+00:00")


@pytest.mark.parametrize(
    "lines",
    [
        (
            "About to exec Pre script: /bin/pre",
            "Create_Process succeeded, pid=7",
            "Process exited, pid=7, signal=9",
            *START,
            DONE,
        ),
        (
            *START,
            DONE,
            "About to exec Post script: /bin/post",
            "Create_Process succeeded, pid=7",
            "Process exited, pid=7, status=3",
        ),
        (*START, DONE, SSHD, "Create_Process succeeded, pid=7", "Process exited, pid=7, status=255"),
        (*START, DONE, "Returning from Starter::JobReaper()", "Process exited, pid=7, status=1"),
        (*START, DONE, "Create_Process(/site/exit_hook): child failed with errno 13 (Permission denied) before exec()"),
        (*START, SSHD, "Create_Process(/usr/sbin/sshd,-i, ...) failed: (errno=2)", DONE),
        (*START, "DoUpload: STARTER at 192.0.2.1 failed to send file(s) to <192.0.2.2:9618>", DONE),
    ],
    ids=["pre-script", "post-script", "late-sshd", "hook", "broken-hook", "broken-sshd", "checkpoint-upload"],
)
def test_what_else_the_starter_runs_never_gives_the_jobs_exit(lines):
    one = ending(*lines)
    assert (one["cause"], one["pid"], one["exit_code"]) == ("exited", 501, 0)
    assert ending(*(line for line in lines if line != DONE))["exit_code"] is None


@pytest.mark.parametrize(
    "quoting",
    [
        "About to exec /bin/job ",
        "Using wrapper /site/wrap to exec /bin/job ",
        "Env = A=",
        "Output file: /data/",
        "Frob: ",
    ],
)
@pytest.mark.parametrize("text", ["x, putting job on hold", "x, going on hold", "Process exited, pid=501, signal=9"])
def test_a_jobs_own_text_decides_nothing(quoting, text):
    assert ending(quoting + text, f"{quoting}a\n{text}", START[1], DONE)["cause"] == "exited"


@pytest.mark.parametrize(
    ("lines", "cause", "words"),
    [
        (
            (*START, "Job is using 2100KB of space, over the limit of 2048KB", *STOP, TERMINATED),
            "held",
            "limit of 2048KB",
        ),
        (
            (*START, "ERROR: Underlying thin pool is out of space and not recovering; evicting", *STOP, TERMINATED),
            "removed-or-evicted",
            "thin pool",
        ),
        (("Running job via singularity.", *START, "Process exited, pid=501, status=255"), "unknown", "Apptainer"),
        ((*START, DONE, "Post script failed, putting job on hold."), "held", "Post script failed"),
        (("Frob: cannot mount /scratch", "Failed to start job, exiting"), "start-failed", "cannot mount /scratch"),
        (
            (
                *(
                    "About to exec docker:/bin/job",
                    "Create_Process succeeded, pid=7",
                    "Process exited, pid=7, status=0",
                ),
                *("Runnning: /usr/bin/docker start -a HTCJob12_0", "Process exited, pid=8, status=128"),
                *("Error running docker job: no such device, going on hold", "Hold all jobs"),
            ),
            "start-failed",
            "did not start",
        ),
    ],
)
def test_failures_that_the_starter_names(lines, cause, words):
    result = explained({LOG: starter(*lines)})
    check(*result["exits"], cause, words)
    assert result["status"] == "findings"


def test_a_stop_without_a_reason_may_be_a_hold_for_the_disk():
    for told in (STOP[0], "Got vacate code=1009 subcode=0 reason=Claim deactivated"):
        check(ending(*START, told, TERMINATED), "removed-or-evicted", "A hold for its disk looks the same")


def test_a_starter_that_leaves_during_the_output_transfer_has_lost_the_run():
    """25.14.1 does that after an exit hook, with status 0, and the job runs again."""
    sent = "Transfer exit info: Success = True | Error[0.0] = '' | Ack = BOTH"
    log = starter("** $CondorVersion: 25.14.1 $", *START, DONE, "Returning from Starter::JobReaper()", sent)
    log = log.replace("All jobs have exited... starter exiting", "Daemon exiting before all child processes gone")
    check(*explained({LOG: log})["exits"], "unknown", "does not show that its output and its exit were sent")


def test_a_starter_that_trips_as_it_leaves_is_no_second_run():
    log = (
        starter(*STOP) + '03/01/26 12:00:00 (pid:500) ERROR "Assertion ERROR on (daemonCore)" at line 6079 in file x\n'
    )
    assert [one["cause"] for one in explained({LOG: log})["exits"]] == ["removed-or-evicted"]


DRAIN = ("Initiating graceful draining.", "slot1_1: Changing activity: Busy -> Retiring")
REMOVAL, EVICTION = (
    "slot1_1: Called deactivate_claim()",
    "slot1_1: Changing state and activity: Claimed/Busy -> Preempting",
)


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ((*DRAIN, "slot1_1: Changing activity: Retiring -> Busy", REMOVAL), "from the submit side"),
        ((*DRAIN, REMOVAL), "from the submit side"),
        ((*DRAIN, "slot1_1: Called deactivate_claim_forcibly()", EVICTION), "removed, held or evicted"),
        (
            (
                *DRAIN,
                "slot1_1: Changing activity: Retiring -> Busy",
                "slot1_1: State change: PREEMPT is TRUE",
                EVICTION,
            ),
            "PREEMPT",
        ),
        ((*DRAIN, EVICTION, REMOVAL), "the node was drained"),
    ],
)
def test_the_wish_that_stopped_a_job_is_named_and_no_earlier_one(lines, words):
    start_log = "".join(f"03/01/26 12:00:00 {line}\n" for line in ("slot1_1: Remote job ID is 12.0", *lines))
    check(ending(*START, *STOP, TERMINATED, StartLog=start_log), "removed-or-evicted", words)


def event_log(*events):
    """All in one second."""
    return "".join(f"{event[:3]} (012.000.000) 2026-03-01 12:00:00 {event[4:]}\n...\n" for event in events)


EXECUTING, ENDED = (
    "001 Job executing on host: <192.0.2.2:9618>",
    "005 Job terminated.\n\t(1) Normal termination (return value 0)",
)
REMOVED = "009 Job was aborted.\n\tvia condor_rm (by user carol)"
HELD = "012 Job was held.\n\tvia condor_hold (by user carol)\n\tCode 1 Subcode 0"
OVER_LIMIT = "007 Shadow exception!\n\tError from slot1@wn: Job has gone over memory limit of 2048 megabytes."
FAULTS = {
    OVER_LIMIT: "memory-limit",
    "007 Shadow exception!\n\tAssertion ERROR on (result)": "shadow-failed",
    "021 Error from starter on slot1@wn:\n\tthe scratch folder is gone": "starter-died",
    "024 Job reconnection failed\n\tJob not found at execution machine": "starter-died",
    "007 Shadow exception!\n\tError from slot1@wn: Failed to execute '/bin/job': (errno=2)": "start-failed",
    "012 Job was held.\n\tthe site does not allow this\n\tCode 21 Subcode 0": "held",
    "005 Job terminated.\n\t(0) Abnormal termination (signal 9)": "unknown",
}


@pytest.mark.parametrize("asked", [REMOVED, HELD, "004 Job was evicted."])
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("order", [1, -1])
def test_what_was_asked_for_hides_no_failure_of_the_same_second(fault, asked, order):
    result = explained({"job.log": event_log(EXECUTING, *(fault, asked)[::order])})
    assert (result["status"], FAULTS[fault] in [one["cause"] for one in result["exits"]]) == ("findings", True)


def test_a_starter_that_was_only_told_to_stop_learns_why_from_the_event_log():
    one = ending(*START, *STOP, TERMINATED, **{"job.log": event_log(EXECUTING, OVER_LIMIT, REMOVED)})
    check(one, "memory-limit", "its own memory limit")


@pytest.mark.parametrize(
    ("reason", "status"),
    [
        ("via condor_rm (by user carol)", "clean"),
        ("no longer needed (by user carol)", "clean"),
        ("removed because <OtherJobRemoveRequirements = DAGManJobId =?= 3> fired when job (3.0) was removed", "clean"),
        ("The job attribute PeriodicRemove expression 'RemoteWallClockTime > 60' evaluated to TRUE", "findings"),
        ("too long, try via condor_rm next time", "findings"),
    ],
)
def test_a_removal_was_asked_for_only_if_its_reason_says_by_whom(reason, status):
    result = explained({"job.log": event_log(EXECUTING, f"009 Job was aborted.\n\t{reason}")})
    assert (result["status"], "Nothing went wrong" in result["exits"][0]["advice"]) == (status, status == "clean")


@pytest.mark.parametrize("code", [0, 1023])
def test_an_eviction_whose_code_names_nobody_is_told_by_its_reason_alone(code):
    evicted = f"004 Job was evicted. Code {code} Subcode 0\n\tthe schedd vacated it"
    (one,) = explained({"job.log": event_log(EXECUTING, evicted)})["exits"]
    assert one["summary"].endswith(": it was evicted: the schedd vacated it")


def test_a_finding_names_the_playbook_that_its_advice_names():
    (finding,) = explained({LOG: starter(*START, "Process exited, pid=501, signal=9")})["findings"]
    assert finding["fix"] == {
        "by": "playbook",
        "playbooks": ["harden"],
        "variables": {"roost_signal_recorder_enabled": True},
    }


def test_each_cause_has_advice_and_a_row_in_the_docs():
    docs = (FOLDER.parents[1] / "docs/explain.md").read_text()
    first_column = "".join(re.findall(r"(?m)^\| `[^|]*", docs.partition("## Causes")[2].partition("\n## ")[0]))
    assert set(get_args(Cause)) == set(ADVICE) == set(re.findall(r"`(.*?)`", first_column))


def test_the_table_of_resources_is_no_reason():
    table = '\n\tPartitionable Resources :    Usage  Request Allocated Assigned\n\t   GPUs  :  0.9  1  1 "GPU-1a2b"'
    (one,) = explained({"job.log": event_log(EXECUTING, f"004 Job was evicted.\n\t(0) CPU times{table}")})["exits"]
    assert (one["summary"].endswith("it was evicted"), "GPU" in str(one)) == (True, False)


@pytest.mark.parametrize("number", ["017", "025", "026", "027", "029", "030", "048", "099"])
def test_an_event_that_is_not_known_makes_no_run(number):
    other = f"{number} Job submitted to grid resource\n\tGridResource: condor ce.example.org"
    result = explained({"job.log": event_log(other, EXECUTING, other, ENDED, other)}, "12.0")
    assert [one["cause"] for one in result["exits"]] == ["exited"]


def test_a_docker_jobs_exit_code_that_is_no_signal():
    (one,) = explained({"job.log": event_log(EXECUTING, "005 x\n\t(0) Abnormal termination (signal 127)")}, 12)["exits"]
    assert (one["cause"], one["exit_code"], one["signal"]) == ("exited", 255, None)


@pytest.mark.parametrize(
    ("ad", "expected"),
    [
        ("ExitBySignal = true\nExitSignal = 127", (None, 255, False)),
        ("ExitBySignal = true\nExitSignal = 9", ("died at once on signal 9", 0, False)),
        ("ExitBySignal = true\nExitSignal = 9\nInteractiveJob = true", (None, 0, True)),
        ("ExitCode = 143", (None, 0, True)),
        ("ExitCode = 0\nStarterExitStatus = 27392", (None, 0, False)),
    ],
)
def test_the_startds_record_of_a_run(ad, expected):
    (run,) = ended_runs(f"JobPid = 7\nJobDuration = 1.0\n{ad}\nCompletionDate = 9\n*** x\n".encode(), is_whole=True)
    assert (run.failure, run.own_code, run.tells_nothing) == expected


@pytest.mark.parametrize("version", VERSIONS)
def test_the_record_of_a_failed_docker_create_is_no_good_run(version):
    runs = ended_runs(node_logs(version, "docker")["startd_history"].encode(), is_whole=True)
    failures = dict(zip(lab_jobs(version, "docker"), (run.failure for run in runs)))
    assert [failures[kind] for kind in ("good", "create-failed", "pull-failed")] == [None, NOT_STARTED, NOT_STARTED]


def many(first, count=9000):
    return "".join(starter(*START, DONE, job=f"7.{n}", at=first + 10 * n, pid=1000 + n) for n in range(count))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_large_log_is_read_only_around_the_job_and_nothing_of_it_is_missed(tmp_path, pack):
    first = starter(*START, *STOP, TERMINATED).splitlines(keepends=True)
    # The job's second starter is slow to go, and logs its end after the slot's next one has begun.
    second = starter(*START, "Process exited, pid=501, signal=9", at=NOON + 900, pid=600).splitlines(keepends=True)
    (tmp_path / f"{LOG}.old").write_bytes(pack((many(NOON - 90010) + first[0]).encode()))
    later = "".join((*first[1:], many(NOON + 10, 80), *second[:4], many(NOON + 900, 1), *second[4:], many(NOON + 990)))
    (tmp_path / LOG).write_text(later)
    (tmp_path / "StarterLog.slot1_2").write_text(many(NOON - 50000))
    exits = explain(System(InlineDeadline()), Query("12.0"), str(tmp_path))["exits"]
    assert [(one["cause"], one["starter_pid"], one["signal"]) for one in exits] == [
        ("removed-or-evicted", 500, 15),
        ("unknown", 600, 9),
    ]


def test_a_starter_that_failed_before_it_logged_the_id_is_found_in_a_large_log(tmp_path):
    failed = starter("Failed to initialize JobInfoCommunicator, aborting").splitlines(keepends=True)
    (tmp_path / LOG).write_text(many(NOON - 90010) + "".join(failed[:1] + failed[2:]) + many(NOON + 10, 5))
    (tmp_path / "StartLog").write_text(
        "03/01/26 12:00:00 slot1_1: Remote job ID is 12.0\n03/01/26 12:00:01 slot1_1: State change: starter exited\n"
    )
    exits = explain(System(InlineDeadline()), Query("12.0"), str(tmp_path))["exits"]
    assert [one["cause"] for one in exits] == ["start-failed"]


@pytest.mark.parametrize(
    ("lines", "failure"),
    [(STOP, None), (("File transfer failed (status=0).", *STOP), NOT_STARTED), ((), NOT_STARTED), (None, NOT_STARTED)],
    ids=["removed", "failed-then-stopped", "silent", "no-log"],
)
def test_only_its_log_tells_a_removal_during_the_input_transfer_from_a_failed_start(node, lines, failure):
    node.configure("STARTD_HISTORY = /log/startd_history\nSTARTER_LOG = /log/StarterLog")
    node.files.texts["/log/startd_history"] = f'RemoteHost = "slot1_1@wn"\nCompletionDate = {NOON}\n*** Offset = 0\n'
    if lines is not None:
        without_id = [line for line in starter(*lines).splitlines(keepends=True) if "with ID" not in line]
        node.files.texts[f"/log/{LOG}"] = "".join(without_id)
    (run,) = read_ended_runs(node.system, node.facts().node.config)
    assert (run.failure, run.tells_nothing) == (failure, failure is None)


def test_an_sshd_that_starts_after_the_jobs_end_is_not_its_first_process():
    lines = starter(*START, DONE, SSHD, "Create_Process succeeded, pid=7").splitlines()
    (job,) = logged_jobs(parse_line(line, NOON) for line in lines)
    assert (job.root_pid, job.payload_exited) == (501, True)
