"""explain on constructed logs. The messages are those of HTCondor's, the kernel's and auditd's source."""

import bz2
import gzip
import json
import lzma
import os
import quopri
import textwrap
import time

import pytest
from _engine.base.errors import RoostError
from _engine.base.text import as_json
from _engine.explain import events, runs
from _engine.explain.excerpt import log_lines
from _engine.explain.logfile import decode_log
from _engine.explain.query import Query
from _engine.explain.run import explain
from _engine.explain.start_log import slot_events
from _engine.explain.starter_log import event_of
from _engine.model.condor_log import parse_line
from _engine.system.clients import System
from hypothesis import given
from hypothesis import strategies as st

from fakes.clients import InlineDeadline

pytestmark = pytest.mark.usefixtures("utc")

NOON = 1772366400  # 2026-03-01 12:00 UTC
TREE = "/system.slice/htcondor/condor_var_lib_condor_execute_slot1_1@wn"
KILLED, DONE = "Process exited, pid=501, signal=9", "Process exited, pid=501, status=0"
FAREWELL = ("Got SIGQUIT.  Performing fast shutdown.", "ShutdownFast all jobs.")
HARMLESS = (
    "Failed to open '.update.ad' to read update ad: No such file or directory (2).",
    "Failed to write ToE tag to .job.ad file (13): Permission denied",
    "ProcFamilyDirectCgroupV2::has_been_oom_killed cannot open /sys/fs/cgroup/memory.events: 2 No such file",
    "ProcFamilyDirectCgroupV2::trimCgroupTree error removing cgroup htcondor/x: Device or resource busy",
    "V2::track_family_via_cgroup error writing to x/cgroup.subtree_control: Device or resource busy",
    "slot1_1: Called deactivate_claim_forcibly()",
)
HELD = (
    "Process pid 501 was OOM killed",
    "Job was held due to OOM event: Job has gone over cgroup memory limit of 128 megabytes.",
)
BUSY = (
    f"Error writing procid 501 to /sys/fs/cgroup{TREE}/cgroup.procs: Device or resource busy",
    "Create_Process: error tracking family with root 501 via cgroup htcondor/x",
)


def modern(moment, pid):
    return time.strftime("%m/%d/%y %H:%M:%S", time.gmtime(moment)) + f" (pid:{pid}) "


def run_log(*ending, job="12.0", ends=NOON, starter=500, stamp=modern, submitter="ap1.example.org", finished=True):
    start = (
        "** condor_starter (CONDOR_STARTER) STARTING UP",
        f"** PID = {starter}",
        f'Submitting machine is "{submitter}"',
        f"Starting a VANILLA universe job with ID: {job}",
        "Running job as user alice",
        "Create_Process succeeded, pid=501",
    )
    last = (*FAREWELL, f"**** condor_starter (condor_STARTER) pid {starter} EXITING WITH STATUS 0") if finished else ()
    lines = [stamp(ends - 600, starter) + line for line in start] + [
        stamp(ends, starter) + line for line in (*ending, *last)
    ]
    return "".join(f"{line}\n" for line in lines)


def kernel(message, tag="kernel", moment=NOON):
    return f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(moment))}.120000+00:00 wn {tag}: {message}\n"


def oom(limit, pid=501, moment=NOON):
    where = f"oom_memcg={limit}" if limit else "global_oom"
    message = f"oom-kill:constraint=CONSTRAINT_X,cpuset=/,{where},task_memcg={TREE},task=dd,pid={pid},uid=1000"
    return kernel(message, moment=moment)


def audit(
    a0, uid=1000, ppid=600, victim=501, syscall="62", arguments="a1=9 a2=0", moment=NOON, exe='"/usr/bin/sender"'
):
    head = f"msg=audit({moment}.100:77):"
    return (
        f"type=SYSCALL {head} arch=c000003e syscall={syscall} success=yes exit=0 a0={a0} {arguments} ppid={ppid}"
        f' pid=700 auid=4294967295 uid={uid} ses=4294967295 comm="sender" exe={exe} key="roost-sigkill"\n'
        f'type=OBJ_PID {head} opid={victim} oauid=-1 ouid=1000 oses=-1 ocomm="pilot"\n'
    )


@pytest.fixture
def explained(tmp_path):
    def explained(files, **options):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
            os.utime(tmp_path / name, (NOON + 60, NOON + 60))
        result = explain(
            System(InlineDeadline()),
            Query.parse(*map(options.get, ("job", "since", "until", "timezone"))),
            options.get("log_dir", str(tmp_path)),
        )
        return as_json(result)

    return explained


def brief(result):
    return [(one["job"], one["pid"], one["signal"], one["cause"]) for one in result["exits"]]


@pytest.mark.parametrize(
    ("ending", "others", "cause"),
    [
        ((*HARMLESS, KILLED, *HARMLESS), {}, "unknown"),
        ((*HELD, *FAREWELL, KILLED), {}, "memory-limit"),
        ((KILLED, HELD[0]), {}, "out-of-memory"),
        ((KILLED, "Evicting job because system is out of memory, even though"), {}, "node-out-of-memory"),
        ((KILLED,), {"messages": oom(TREE)}, "memory-limit"),
        ((*HELD, KILLED), {"kern.log": oom(None, pid=502)}, "node-out-of-memory"),
        ((*HELD, KILLED), {"messages": oom(None, moment=NOON + 20)}, "node-out-of-memory"),
        ((*HELD, KILLED), {"messages": oom(None, pid=777, moment=NOON + 20)}, "memory-limit"),
        ((*HELD, KILLED), {"syslog": oom("/system.slice")}, "node-out-of-memory"),
        (
            (KILLED,),
            {"messages": "Mar  1 12:00:00 wn kernel: [ 9.1] Out of memory: Killed process 501 (dd)\n"},
            "node-out-of-memory",
        ),
        (
            (KILLED,),
            {"dmesg.txt": "[Sun Mar  1 12:00:00 2026] Memory cgroup out of memory: Killed process 501 (dd)\n"},
            "memory-limit",
        ),
        ((KILLED,), {"messages": oom(TREE, pid=502)}, "unknown"),
        ((KILLED,), {"messages": kernel("Out of memory: Killed process 501 (dd)", tag="alice")}, "unknown"),
        ((KILLED,), {"messages": kernel("Out of memory: Killed process 501 (dd)", moment=NOON - 86400)}, "unknown"),
        ((KILLED,), {"messages": kernel(f"Killed {TREE} due to memory pressure", "systemd-oomd[9]")}, "systemd-oomd"),
        (
            (KILLED,),
            {"messages": kernel("Killed /user.slice/x.scope due to memory pressure", "systemd-oomd[9]")},
            "unknown",
        ),
        ((*FAREWELL, KILLED), {}, "removed-or-evicted"),
        ((KILLED,), {"audit.log": audit("0")}, "process-group-kill"),
        ((KILLED,), {"audit.log": audit("1f5", uid=0)}, "killed-from-outside"),
        ((KILLED,), {"audit.log": audit("0", uid=0, syscall="424")}, "killed-from-outside"),
        ((KILLED,), {"audit.log": audit("1f5", uid=0, syscall="234", arguments="a1=1f5 a2=9")}, "killed-from-outside"),
        ((KILLED,), {"audit.log": audit("ffffffffffffffff")}, "killed-by-same-account"),
        ((KILLED,), {"audit.log": audit("1f5", ppid=501)}, "killed-by-itself"),
        ((KILLED,), {"audit.log": audit("0", victim=502)}, "unknown"),
        ((KILLED,), {"audit.log": audit("0", moment=NOON + 3600)}, "unknown"),
        (
            (KILLED,),
            {"repairs.jsonl": json.dumps({"time": "2026-03-01T12:00:00.000+00:00", "pids": [501], "summary": "x"})},
            "ended-by-repair",
        ),
    ],
)
def test_the_cause_of_a_death_on_signal_9(explained, ending, others, cause):
    result = explained({"StarterLog.slot1_1": run_log(*ending), **others})
    assert brief(result) == [("12.0", 501, 9, cause)]
    (died,) = result["exits"]
    assert (len(died["evidence"]) > 1) == (cause != "unknown")
    assert not any(harmless in line for line in died["evidence"] for harmless in HARMLESS)
    assert (died["sender"] or {}).get("exe") == ("/usr/bin/sender" if "kill" in cause else None)


def test_a_starter_that_died_and_a_reused_starter_pid(explained):
    start_log = "03/01/26 {} Starter pid 500 died on signal 9 (signal 9 (Killed))\n"
    files = {"StarterLog.slot1_1": run_log(finished=False), "StartLog": start_log.format("09:00:00")}
    assert brief(explained(files)) == [("12.0", 501, None, "unknown")]
    result = explained(
        {"StartLog": start_log.format("12:00:00"), "audit.log": audit("1f4", uid=0, victim=500, exe="2F612062")}
    )
    assert brief(result) == [("12.0", 501, None, "starter-died")]
    assert "its starter was killed by sender (/a b, pid 700" in result["exits"][0]["summary"]


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ((), (None, None)),
        (("Create_Process succeeded, pid=501", KILLED), (501, 9)),
        (("Failed to start job, exiting", *FAREWELL), (None, None)),
    ],
)
def test_incident_d_from_an_excerpt_without_its_beginning(explained, after, expected):
    text = "".join(f"{modern(NOON, 500)}{line}\n" for line in (*HARMLESS, *BUSY, *after))
    assert brief(explained({"mail.txt": text})) == [(None, *expected, "cgroup-busy")]


def test_an_sshd_or_a_helper_is_not_the_job(explained):
    ssh = (
        "Starting a VANILLA universe job with ID: 12.0",
        BUSY[0].replace("501", "777"),
        "Create_Process succeeded, pid=777",
    )
    files = {
        "StarterLog.slot1_1": run_log(
            *ssh,
            "Process exited, pid=776, status=0",
            "unhandled job exit: pid=776, status=0",
            "Process exited, pid=777, signal=9",
            DONE,
        )
    }
    assert explained(files)["exits"] == []
    assert brief(explained(files, job="12.0")) == [("12.0", 501, None, "exited")]


def test_under_htcondors_init_only_the_history_shows_the_signal(explained):
    ad = "JobPid = {}\nExitBySignal = true\nExitSignal = 9\n"
    ad += '*** Offset = 0 ClusterId = 12 ProcId = 0 Owner = "a" CompletionDate = 0\n'
    files = {"StarterLog.slot1_1": run_log(DONE), "audit.log": audit("0")}
    assert explained({**files, "startd_history": ad.format(777)})["exits"] == []
    result = explained({"startd_history": ad.format(501)})
    assert (brief(result), result["patterns"]) == ([("12.0", 501, 9, "process-group-kill")], [])


def test_the_exit_of_a_process_that_was_not_started_as_the_job_is_not_the_jobs(explained):
    result = explained({"StarterLog.slot1_1": run_log(DONE.replace("501", "502"))}, job=12)
    assert (brief(result), result["exits"][0]["exit_code"]) == ([("12.0", 501, None, "unknown")], None)


def test_lines_that_came_through_grep_and_are_quoted_twice(explained):
    grepped = f"/var/log/condor/StarterLog.slot1_1:{modern(NOON, 500)}{KILLED}\n"
    assert brief(explained({"first": grepped})) == [(None, 501, 9, "unknown")]
    assert brief(explained({"reply": run_log(KILLED)})) == [("12.0", 501, 9, "unknown")]


def test_the_command_of_a_failed_start_keeps_its_secrets(explained):
    (failed,) = explained(
        {"x": f"{modern(NOON, 500)}Create_Process(/bin/x,--token=hunter2 a, ...) failed: (errno=2)\n"}
    )["exits"]
    assert (failed["cause"], "hunter2" in str(failed), "errno=2" in failed["evidence"][0]) == (
        "start-failed",
        False,
        True,
    )


@pytest.mark.parametrize(
    ("words", "fields"),
    [
        ("1 orphan process of alice (pid 501, 2 s of CPU): ", {"command": "wandb login hunter2"}),
        ("1 orphan process of alice (pid 501, 2 s of CPU): ", {}),
        ("in any other words, ", {"command": "wandb login hunter2"}),
    ],
)
def test_the_command_in_a_repairs_record_keeps_its_secrets(explained, words, fields):
    record = {"time": "2026-03-01T12:00:00+00:00", "pids": [501], "summary": f"{words}wandb login hunter2", **fields}
    (died,) = explained({"StarterLog.slot1_1": run_log(KILLED), "repairs.jsonl": json.dumps(record)})["exits"]
    assert died["evidence"][-1] == f"repair: {record['time']} {words}wandb <hidden>"


STAMPS = {
    "6.7": lambda moment, pid: (
        "{0.tm_mon}/{0.tm_mday} ".format(time.gmtime(moment)) + time.strftime("%H:%M:%S ", time.gmtime(moment))
    ),
    "epoch": lambda moment, pid: f"{moment} (pid:{pid}) ",
    "sub-second": lambda moment, pid: modern(moment, pid).replace(" (pid", ".250 (fd:3) (pid") + "(D_ALWAYS) ",
    **{
        form: lambda moment, pid, form=form: time.strftime(form, time.gmtime(moment)) + f" (pid:{pid}) "
        for form in (
            "%c",
            "%d.%m.%Y %T",
            "%b %d %T",
            "%Y%m%dT%H%M%SZ",
            "[%d/%b/%Y:%T +0000]",
            "%F %I:%M:%S %p",
            "%F %T UTC",
        )
    },
    "east": lambda moment, pid: time.strftime("%a, %d %b %Y %T +05:30 ", time.gmtime(moment + 19800)),
    "iso": lambda moment, pid: time.strftime("%Y-%m-%d %H:%M:%S ", time.gmtime(moment)),
}
SPOILERS = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "latin-1": lambda text: text.encode().replace(b"ap1", b"\xe4\xff"),
    "coloured": lambda text: text.replace("signal", "\x1b[01;31m\x1b[Ksignal\x1b[m").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "cut": lambda text: text[15 : text.index("signal=9") + 8].encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip-cut": lambda text: gzip.compress(text.encode())[:-8],
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
    "saved-mail": lambda text: b"Content-Transfer-Encoding: quoted-printable\n\n" + quopri.encodestring(text.encode()),
    "mail": lambda text: (
        "Hello,\n\n"
        + "".join(f"> > {part}\n" for line in text.splitlines() for part in textwrap.wrap(line, 48))
        + "\nThanks\n"
    ).encode(),
}


@pytest.mark.parametrize("stamp", STAMPS)
@pytest.mark.parametrize("spoil", SPOILERS)
def test_logs_as_they_really_are(explained, stamp, spoil):
    result = explained({"StarterLog.vm2": SPOILERS[spoil](run_log(KILLED, stamp=STAMPS[stamp]))}, job="12.0")
    assert brief(result) == [("12.0", 501, 9, "unknown")]
    assert result["exits"][0]["time"] == "2026-03-01T12:00:00+00:00"


def test_a_signal_that_may_be_cut_off_is_not_guessed(explained):
    text = run_log("Process exited, pid=501, signal=15", finished=False)
    assert brief(explained({"StarterLog.slot1_1": text[:-2]})) == [("12.0", 501, None, "unknown")]


def test_a_run_across_a_rotation_in_large_files(explained):
    def many(first):
        return "".join(
            run_log(DONE, *HARMLESS, job=f"7.{n}", ends=first + 700 * n, starter=n + 1000) for n in range(900)
        )

    start, middle, end = run_log(KILLED).partition(f"{modern(NOON, 500)}{KILLED}")
    files = {
        "StarterLog.slot1_1.old": many(NOON - 700 * 901) + start,
        "StarterLog.slot1_1": middle + end + many(NOON + 700),
    }
    for query in ({"job": "12.0"}, {"job": 12}, {"since": "2026-03-01 11:59", "until": "2026-03-01T12:01Z"}, {}):
        assert brief(explained(files, **query)) == [("12.0", 501, 9, "unknown")]
    result = explained(files, since="2026-03-01 12:01")
    assert (result["exits"], result["sources"][1]) == (
        [],
        {"source": "StarterLog", "since": "2026-02-22T04:38:20+00:00"},
    )


def test_ids_repeat_and_jobs_start_again(explained):
    text = (
        run_log(*FAREWELL, KILLED) + run_log(DONE, ends=NOON + 900) + run_log(KILLED, ends=NOON + 1800, submitter="ap2")
    )
    files = {"StarterLog.slot1_1": text + run_log(KILLED, job="12.01", ends=NOON + 2700)}
    assert [one["cause"] for one in explained(files, job="12.0")["exits"]] == [
        "removed-or-evicted",
        "exited",
        "unknown",
    ]
    result = explained(files, job=f"ap1.example.org#12.0#{NOON - 700}")
    assert (len(result["exits"]), result["notes"]) == (2, ["a job 12.0 from ap2 is left out"])


def test_starters_that_share_one_log(explained):
    pairs = zip(run_log(KILLED).splitlines(), run_log(DONE, job="13.0", starter=600).splitlines())
    result = explained({"StarterLog": "".join(f"{one}\n{other}\n" for one, other in pairs)})
    assert brief(result) == [("12.0", 501, 9, "unknown")]


def test_logs_from_another_zone(explained):
    files = {"StarterLog.slot1_1": run_log(KILLED), "audit.log": audit("0", moment=NOON - 3600)}
    assert [explained(files, timezone=zone)["exits"][0]["cause"] for zone in ("UTC", "Europe/Paris")] == [
        "unknown",
        "process-group-kill",
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("StarterLog.slot1_2", "week 9, day 7, about noon: Process exited, pid=7, signal=9\n"),
        ("StarterLog.slot1_2.gz", gzip.compress(run_log(DONE, starter=600, job="13.0").encode())[:-8]),
        ("StartLog", "no time here\n"),
        ("job.xml", '<c><a n="EventTypeNumber"><i>5</i></a></c>'),
    ],
    ids=["times", "cut-off", "startlog", "xml"],
)
def test_a_file_that_cannot_be_read_whole_is_never_clean(explained, name, content):
    result = explained({"StarterLog.slot1_1": run_log(DONE), name: content})
    assert (result["status"], name in result["unknowns"][0]["reason"]) == ("unknown", True)


@pytest.mark.parametrize(("status", "cause"), [(100, "exited"), (108, "starter-died")])
def test_a_local_universe_starter_exits_with_100(explained, status, cause):
    text = run_log(DONE).replace("WITH STATUS 0", f"WITH STATUS {status}")
    assert brief(explained({"StarterLog": text}, job=12)) == [("12.0", 501, None, cause)]


def test_a_link_to_nothing_is_never_clean(explained, tmp_path):
    (tmp_path / "StarterLog.slot1_2").symlink_to("gone")
    assert explained({"StarterLog.slot1_1": run_log(DONE)})["status"] == "unknown"


def test_a_shadow_that_came_back_and_one_that_left_after_the_exit_are_no_failure(explained):
    lost = "Lost connection to shadow, last activity was 0 secs ago, waiting 2400 secs for reconnect"
    for ending in ((lost, "Recovered connection to shadow after 9 seconds", DONE), (DONE, lost)):
        assert explained({"StarterLog.slot1_1": run_log(*ending)})["status"] == "clean"
    assert brief(explained({"StarterLog.slot1_1": run_log(lost, DONE)})) == [("12.0", 501, None, "unknown")]


def test_a_run_that_a_rotation_has_beheaded_is_out_of_reach_and_no_failure(explained):
    tail = "".join(run_log(DONE).splitlines(keepends=True)[6:])
    assert explained({"StarterLog.slot1_1.old": tail})["status"] == "findings"
    assert (
        explained({"StarterLog.slot1_1": run_log(DONE, ends=NOON + 900, job="13.0", starter=600)})["status"] == "clean"
    )


@pytest.mark.parametrize(("alive", "causes"), [(True, []), (False, ["unknown"])])
def test_on_the_node_a_log_that_stops_is_a_running_job_only_if_its_starter_lives(node, alive, causes):
    node.configure("STARTER_LOG = /var/log/condor/StarterLog\nSTARTD_LOG = /var/log/condor/StartLog")
    node.systemd.journal = node.system.systemd.journal = lambda *_: iter(())
    node.files.texts["/var/log/condor/StarterLog.slot1_1"] = run_log(
        starter=100, finished=False, ends=node.facts().node.census.now + 500
    )
    if alive:
        node.start_job()
    assert [one["cause"] for one in explain(node.system, Query("12.0"), None)["exits"]] == causes


def test_a_damaged_file_is_unknown_and_the_rest_is_read(explained):
    result = explained({"StarterLog.slot1_1": run_log(KILLED), "StarterLog.slot1_2.gz": b"\x1f\x8bnot really gzip"})
    assert (result["status"], len(result["exits"])) == ("unknown", 1)
    assert "StarterLog.slot1_2.gz" in result["unknowns"][0]["reason"]


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"job": 12.1}, "in quotes"),
        ({"job": "12.x"}, "not an id"),
        ({"since": "yesterday"}, "not a time"),
        ({"since": "1h", "until": "2h"}, "later than"),
        ({"timezone": "Mars/Olympus"}, "not a zone"),
        ({"log_dir": "/no/such"}, "neither a folder nor a file"),
        ({}, "no line in"),
    ],
)
def test_bad_input_is_named(explained, options, says):
    with pytest.raises(RoostError, match=says):
        explained({"notes.txt": "no log"}, **options)


@given(st.data())
def test_no_cut_or_stray_byte_makes_a_reader_fail_or_invent_evidence(data):
    whole = (run_log(*BUSY, *HELD, KILLED) + oom(TREE) + audit("0")).encode()
    first, last = sorted(data.draw(st.tuples(*[st.integers(0, len(whole))] * 2)))
    lines = log_lines(decode_log(whole[:first] + data.draw(st.binary(max_size=3)) + whole[last:]), lambda _: True)
    parsed = [event_of(line, text) for text in lines if (line := parse_line(text, NOON))]
    quotable = {f"log: {line}" for line in lines}
    for run in runs.read_runs("log", None, parsed):
        assert set(run.said(*run.marks)) <= quotable
    for read in (events.kills, events.system_kills, slot_events, events.repairs):
        assert len(list(read(lines, NOON))) <= 2
