"""explain on real logs: whole, in part, and spoilt at random."""

import re
import textwrap

import pytest
from _engine.base.errors import RoostError
from hypothesis import given
from hypothesis import strategies as st

from cases import FOLDER, VERSIONS, check, explained, lab_files, lab_jobs, node_logs

pytestmark = pytest.mark.usefixtures("utc")


def case(name):
    return {path.name: path.read_text() for path in (FOLDER / name).iterdir()}


SUBMIT_SIDE = "ended from the submit side: removed or held, which a node cannot tell apart"
NO_SENDER = "the sender is unknown"
TWO_STARTERS = "two-starters-one-excerpt"
# By case: the jobs that went well, and each other one's cause, words of its summary, and words of its evidence.
ANSWERS = {
    "apptainer-reason-lost": (
        [],
        {"10.0": ("start-failed", "image /cvmfs/images.example.org/tool:v", ["no such file or directory"])},
    ),
    "checkpoint-reschedule": ([], {}),
    "event-log": (
        ["5120.0"],
        {
            "5121.0": ("unknown", NO_SENDER, ["(signal 9)"]),
            "5122.0": ("output-transfer-failed", "so it was held", ["012 (", "summary.csv"]),
            "5123.0": ("removed-or-evicted", "removed: via condor_rm", ["009 ("]),
            "5124.0": ("shadow-failed", "exception: Can no longer talk to condor_starter", ["007 ("]),
        },
    ),
    "failure-hidden-by-removal": (
        [],
        {"7310.0": ("memory-limit", "its own memory limit", ["007 (", "2048 megabytes"])},
    ),
    "history-alone": ([], {"7.0": ("unknown", "of alice in slot1_7 died on signal 9", ["ExitSignal = 9"])}),
    "reason-in-shadow-exception": ([], {"5204.17": ("out-of-memory", "memory, and it was held", ["007 (", "012 ("])}),
    "removed-by-policy": ([], {"4.0": ("removed-or-evicted", "a policy removed it", ["run time is over its limit"])}),
    "held-after-exit": (
        ["2207.0"],
        {"2208.0": ("output-transfer-failed", "merged.root: (errno 2) No such file", ["DoUpload"])},
    ),
    "pasted-mail": (
        [],
        {
            "8812.3": (
                "cgroup-busy",
                "did not start",
                ["Error writing procid 22147", "cgroup.procs: Device or resource busy"],
            )
        },
    ),
    "removed-held-vacated": (
        ["1804.0"],
        {
            "1804.1": ("removed-or-evicted", SUBMIT_SIDE, ["code=1009"]),
            "1804.2": ("removed-or-evicted", SUBMIT_SIDE, ["code=1009"]),
            "1804.3": ("removed-or-evicted", "vacated by the administrator", ["Got vacate code=1010"]),
        },
    ),
    "service-killed": (
        ["6051.0"],
        {
            job: (
                "service-killed",
                "condor.service was killed with SIGKILL, on request",
                ["on client request", f"Killing process {pid} (condor_starter)"],
            )
            for job, pid in (("6052.0", 1229), ("6052.1", 1230))
        },
    ),
    "setup-failure": (
        ["872.0"],
        {"873.0": ("input-transfer-failed", "events.dat: (errno 2) No such file", ["Failed to transfer files"])},
    ),
    "start-reason-lost": (
        ["129.0"],
        {
            "130.0": ("start-failed", "interpreter (/usr/bin/python2)", []),
            "131.0": ("start-failed", "job_wrapper.sh", ["Cannot find/execute USER_JOB_WRAPPER file"]),
        },
    ),
    "starter-error-after-exit": (
        ["1530.0"],
        {
            "1531.0": (
                "shadow-lost",
                "exited with status 0",
                ["No reconnect from shadow", "Failed to send job exit status"],
            ),
            "1532.0": ("starter-died", "quota exceeded", ["ERROR"]),
        },
    ),
    "startlog-only": (
        [],
        {"7316.0": ("starter-died", "signal 9, from an unknown sender", ["Starter pid 1804 died on signal 9"])},
    ),
    "syslog-logging": (["940.0"], {"941.0": ("unknown", NO_SENDER, ["Process exited, pid=1532, signal=9"])}),
    "time-format": (["3344.0"], {"3345.0": ("unknown", "died on signal 9 at 2026-12-26T11:25:58+00:00", ["pid=3000"])}),
    "wrapper-hides-kill": (
        ["4410.0"],
        {"4411.0": ("memory-limit", "kill of its payload with signal 9", ["status=137", "pid=441"])},
    ),
}


@pytest.mark.parametrize("name", sorted({path.name for path in FOLDER.iterdir() if path.is_dir()} - {TWO_STARTERS}))
def test_each_case_gets_its_right_answer(name):
    (good, bad), files = ANSWERS[name], case(name)
    result = explained(files)
    assert [died["job"] for died in result["exits"]] == list(bad)
    assert (result["status"] == "clean") == (name in ("removed-held-vacated", "checkpoint-reschedule"))
    for died in result["exits"]:
        check(died, *bad[died["job"]])
        assert explained(files, died["job"])["exits"] == [died]
    for job in good:
        assert [(one["cause"], one["exit_code"]) for one in explained(files, job)["exits"]] == [("exited", 0)]


def test_two_starters_in_one_excerpt_are_two_runs():
    exits = explained(case(TWO_STARTERS))["exits"]
    assert [(one["starter_pid"], one["cause"]) for one in exits] == [(40211, "unknown"), (77105, "cgroup-busy")]


def test_a_run_that_ends_at_a_checkpoint_has_not_failed():
    result = explained(case("checkpoint-reschedule"), "8.0")
    assert [(one["cause"], one["exit_code"]) for one in result["exits"]] == [("exited", 85), ("exited", 0)]
    assert ("took a checkpoint" in result["exits"][0]["summary"], result["status"]) == (True, "clean")


def test_the_history_alone_does_not_show_that_a_job_ended_well():
    result = explained(case("history-alone"), "1.0")
    assert ([(one["cause"], one["exit_code"]) for one in result["exits"]], result["status"]) == (
        [("unknown", 0)],
        "unknown",
    )


ON_THE_NODE = {
    "crash": ("unknown", "died on signal 11"),
    "hidden-kill": ("unknown", "passes on a kill of its payload"),
    "missing-input": ("input-transfer-failed", "events.dat"),
    "missing-stdin": ("input-transfer-failed", "/srv/gone"),
    "missing-output": ("output-transfer-failed", "result.root"),
    "wrapper-error": ("starter-died", "scratch space is full"),
    "policy-hold": ("held", "it was held: the "),
    "preempted": ("removed-or-evicted", "PREEMPT"),
    "removed": ("removed-or-evicted", SUBMIT_SIDE),
    "held": ("removed-or-evicted", SUBMIT_SIDE),
    "vacated": ("removed-or-evicted", "vacated by the administrator"),
    "killed": ("unknown", NO_SENDER),
    "starter-killed": ("starter-died", "its starter died on signal 9"),
    "no-interpreter": ("start-failed", "/usr/bin/python2"),
    "no-wrapper": ("start-failed", "USER_JOB_WRAPPER file /srv/gone"),
    "time-format": ("unknown", NO_SENDER),
    "syslog": ("unknown", NO_SENDER),
    "shadow-lost": ("shadow-lost", "gave up"),
    "service-killed": ("service-killed", "on request"),
}
IN_THE_EVENT_LOG = {
    **{
        kind: ON_THE_NODE[kind]
        for kind in (
            "crash",
            "hidden-kill",
            "missing-input",
            "missing-output",
            "killed",
            "no-interpreter",
        )
    },
    "wrapper-error": ("starter-died", "scratch space is full"),
    "policy-hold": ("held", "the site does not allow this"),
    "removed": ("removed-or-evicted", "via condor_rm"),
    "held": ("held", "via condor_hold"),
}
IN_THE_START_LOG = {
    kind: ON_THE_NODE[kind] for kind in ("starter-killed", "vacated", "preempted", "shadow-lost", "removed")
}


@pytest.fixture(params=VERSIONS)
def version(request):
    return request.param


def first_exits(version, files):
    exits = {died["job"]: died for died in reversed(explained(files)["exits"])}
    return {kind: exits[job] for kind, job in lab_jobs(version).items() if job in exits and "docker" not in kind}


def test_both_versions_have_been_recorded():
    assert [one.partition(".")[0] for one in VERSIONS] == ["23", "25"]


def test_a_lab_nodes_logs(version):
    exits = first_exits(version, node_logs(version))
    assert exits.keys() == ON_THE_NODE.keys()
    for kind, died in exits.items():
        check(died, *ON_THE_NODE[kind])
    for kind in ("good", "own-code", "verbose"):
        assert [one["cause"] for one in explained(node_logs(version), lab_jobs(version)[kind])["exits"]] == ["exited"]


def test_the_event_log_alone_and_beside_the_nodes_logs(version):
    alone = first_exits(version, {"job.log": lab_files(version)["job.log"]})
    assert alone.keys().isdisjoint(["good", "own-code", "verbose"])
    for kind, answer in IN_THE_EVENT_LOG.items():
        check(alone[kind], *answer)
    together = first_exits(version, {**node_logs(version), "job.log": lab_files(version)["job.log"]})
    check(together["held"], "held", "via condor_hold", ["Process exited"])
    check(together["removed"], "removed-or-evicted", "via condor_rm", ["Process exited"])


def test_the_start_log_alone(version):
    files = {"StartLog": node_logs(version)["StartLog"]}
    exits = first_exits(version, files)
    assert ("good" in exits, explained(files)["status"]) == (False, "unknown")
    for kind, answer in IN_THE_START_LOG.items():
        check(exits[kind], *answer)


@pytest.mark.parametrize(("on_node", "of_owner"), [(True, False), (False, True), (True, True)])
def test_jobs_that_end_well_by_unusual_ways_are_not_listed(version, on_node, of_owner):
    files = node_logs(version, "healthy") if on_node else {}
    result = explained({**files, "job.log": lab_files(version, "healthy")["job.log"]} if of_owner else files)
    assert (result["exits"], result["status"]) == ([], "clean")


def test_each_of_those_jobs_has_exited(version):
    files = node_logs(version, "healthy")
    jobs = lab_jobs(version, "healthy")
    assert len(jobs) >= 3
    for kind, job in jobs.items():
        assert {died["cause"] for died in explained(files, job)["exits"]} == {"exited"}, kind


def test_no_sender_is_looked_for_where_a_starter_has_crashed(version):
    files = {"StartLog": node_logs(version)["StartLog"].replace("died on signal 9", "died on signal 6")}
    check(first_exits(version, files)["starter-killed"], "starter-died", "signal 6, which is usually a crash")


@pytest.mark.parametrize("last_line", ["Create_Process succeeded", "Process exited"])
def test_a_startd_that_went_with_the_job_is_named(version, last_line):
    lines = lines_of(version, "killed")
    lines = lines[: next(number for number, line in enumerate(lines, 1) if last_line in line)]
    began, ended = lines[0][:17], lines[-1][:17]
    start_log = f"{began} Remote job ID is {lab_jobs(version)['killed']}\n"
    banner = f"{ended} ** condor_startd (CONDOR_STARTD) STARTING UP\n"
    for text, is_named in ((start_log, False), (start_log + banner, True)):
        (died,) = explained({"StarterLog": "".join(lines), "StartLog": text})["exits"]
        assert (died["cause"], "its startd went away" in died["summary"]) == ("unknown", is_named)


def test_the_reason_of_a_failed_start_is_not_hidden_with_the_arguments():
    reason = 'Cannot access initial working directory "/srv/gone"'
    held = f"012 Job was held.\n\tFailed to execute '/bin/db' with arguments -pSECRET: {reason}\n\tCode 6 Subcode 2"
    result = explained(event_log(EXECUTING, held))
    check(*result["exits"], "start-failed", reason, [f"-p<hidden>: {reason}"])
    assert "SECRET" not in str(result)


def event_log(*events):
    lines = (f"{event[:3]} (7.000.000) 2026-12-29 08:19:{10 + n} {event[4:]}\n...\n" for n, event in enumerate(events))
    return {"job.log": "".join(lines)}


EXECUTING = "001 Job executing on host: <192.0.2.2:9618>"
ENDED, KILLED = "\n\t(1) Normal termination (return value 0)", "\n\t(0) Abnormal termination (signal 9)"
NO_OUTPUT = "021 Error from starter on slot1@wn1:\n\tRepeated attempts to transfer output failed for unknown reasons"
REQUEUED, TERMINATED = "004 Job was evicted.\n\t(0) Job terminated and was requeued", "005 Job terminated."


@pytest.mark.parametrize(
    ("events", "exits"),
    [
        ([EXECUTING, REQUEUED + KILLED, EXECUTING, TERMINATED + ENDED], [("unknown", 9), ("exited", None)]),
        ([EXECUTING, TERMINATED + KILLED, TERMINATED + KILLED], [("unknown", 9)]),
        ([EXECUTING, TERMINATED + ENDED, TERMINATED + KILLED], [("exited", None), ("unknown", 9)]),
        ([EXECUTING, REQUEUED + KILLED, EXECUTING, TERMINATED + KILLED], [("unknown", 9)] * 2),
        ([EXECUTING, NO_OUTPUT, "004 Job was evicted. Code 1007 Subcode 0"], [("output-transfer-failed", None)]),
        (["004 Job was evicted. Code 1031 Subcode 0\n\tslot is broken"], [("start-failed", None)]),
        (["004 Job was evicted. Code 1029 Subcode 0\n\tclaim worklife expired"], [("removed-or-evicted", None)]),
    ],
)
def test_retries_repeated_ends_and_refusals_in_an_event_log(events, exits):
    assert [(one["cause"], one["signal"]) for one in explained(event_log(*events), "7.0")["exits"]] == exits


def lines_of(version, kind):
    """Those of one job's starter."""
    mark = re.compile(rf"(ID:|of Job) {lab_jobs(version)[kind]}\b")
    logs = (text for name, text in node_logs(version).items() if name.startswith("StarterLog.slot"))
    runs = (run for text in logs for run in re.split(r"(?m)^(?=.*STARTING UP)", text))
    run = next(filter(mark.search, runs))
    return re.sub(r"(?s)(EXITING WITH STATUS [0-9]+\n).*", r"\1", run).splitlines(keepends=True)


@pytest.mark.parametrize("width", [40, 57, 72])
@pytest.mark.parametrize("kind", ["no-interpreter", "missing-output", "killed", "time-format", "shadow-lost"])
def test_a_mail_that_was_filled_anew(version, kind, width):
    filled = textwrap.wrap(
        " ".join("".join(lines_of(version, kind)).split()), width, break_long_words=False, break_on_hyphens=False
    )
    (died,) = explained({"mail.txt": "See this:\n\n" + "".join(f"> {line} \n" for line in filled) + "\nThanks"})[
        "exits"
    ]
    check(died, *ON_THE_NODE[kind])


@pytest.mark.parametrize(
    ("where", "cause"), [("oom_memcg={tree}", "memory-limit"), ("global_oom", "node-out-of-memory")]
)
def test_the_kernel_shows_what_a_wrapper_hides(version, where, cause):
    text = "".join(lines_of(version, "hidden-kill"))
    tree, when = (
        re.search(r"to cgroup /sys/fs/cgroup(\S+)/cgroup.procs", text)[1],
        re.search(r"(.{17}) .*status=137", text)[1],
    )
    line = f"{when} wn1 kernel: oom-kill:constraint=X,{where.format(tree=tree)},task_memcg={tree},task=a,pid=9,uid=1\n"
    (died,) = explained({"StarterLog": text, "messages": line})["exits"]
    check(died, cause, "exited with status 137", ["pid=9,"])


def is_innocent(text):
    try:
        return explained({"StarterLog.slot1_1": text})["status"] == "clean"
    except RoostError:  # No line is left.
        return False


@pytest.mark.parametrize("kind", ["good", "own-code"])
def test_the_whole_log_of_a_good_job_is_clean(version, kind):
    assert is_innocent("".join(lines_of(version, kind)))


FAILURES = sorted(ON_THE_NODE.keys() - {"syslog", "preempted", "removed", "held", "vacated"})


@given(st.sampled_from(VERSIONS), st.sampled_from(["good", "own-code", *FAILURES]), st.data())
def test_a_log_that_is_cut_anywhere_is_never_clean(version, kind, data):
    text = "".join(lines_of(version, kind))
    assert not is_innocent(text[: data.draw(st.integers(text.index("\n"), len(text) - 2))])


@given(st.sampled_from(VERSIONS), st.sampled_from(FAILURES), st.data())
def test_no_line_that_is_lost_or_garbled_makes_a_failure_innocent(version, kind, data):
    lines = lines_of(version, kind)
    index = data.draw(st.integers(0, len(lines) - 1))
    lines[index] = data.draw(st.sampled_from(["", "\0" * 40 + "\n", lines[index][9:], lines[index][:35] + "\n"]))
    assert not is_innocent("".join(lines))


IN_DOCKER = {
    "killed": ("unknown", "passes on a kill of its payload with signal 9"),
    "docker-kill": ("unknown", "passes on a kill of its payload with signal 9"),
    "removed": ("removed-or-evicted", SUBMIT_SIDE),
    "create-failed": ("start-failed", "docker create exited with status 1"),
    "bad-image-name": ("start-failed", "did not start"),
    "pull-failed": ("start-failed", "did not start"),
    "memory-limit": ("memory-limit", "and held it"),
}


def test_jobs_in_real_docker(version):
    files, jobs = node_logs(version, "docker"), lab_jobs(version, "docker")
    exits = explained(files)["exits"]
    assert [died["job"] for died in exits] == [job for kind, job in jobs.items() if kind in IN_DOCKER]
    for died, kind in zip(exits, filter(IN_DOCKER.get, jobs)):
        check(died, *IN_DOCKER[kind])
        assert "repair" not in died["advice"]
        assert (died["exit_code"] is None) == (died["cause"] == "start-failed")
    for kind, code in (("good", 0), ("exit-1", 1), ("exit-255", 255), ("no-executable", 127)):
        assert [(one["cause"], one["exit_code"]) for one in explained(files, jobs[kind])["exits"]] == [("exited", code)]


@pytest.mark.parametrize("on_node", [True, False])
def test_the_event_log_has_dockers_own_message(version, on_node):
    files = {**(node_logs(version, "docker") if on_node else {}), "job.log": lab_files(version, "docker")["job.log"]}
    for kind, words in (("create-failed", "invalid runtime name"), ("pull-failed", "lab/missing:1")):
        check(explained(files, lab_jobs(version, "docker")[kind])["exits"][0], "start-failed", words)
