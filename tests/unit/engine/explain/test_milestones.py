"""A run's milestones decide how it ended, whatever else its log says. On each healthy run of each recorded release."""

import re
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cases import VERSIONS, explained, lts_logs, node_logs

pytestmark = pytest.mark.usefixtures("utc")
LOG = "StarterLog.slot1_1"
RECORDINGS = {
    **{f"{name}-{version}": (node_logs, version, name) for name in ("healthy", "docker") for version in VERSIONS},
    **{name: (lts_logs, name) for name in ("23.0.8-healthy", "23.0.8-ssh-and-incident-d", "24.0.23-with-controllers")},
}
WORDS_OF_FAILURE = st.sampled_from(
    ["error", "ERROR:", "Failed to", "cannot", "unable to", "aborting", "denied", "fatal", "timed out", "killed"]
)
OTHER_WORDS = st.lists(st.text("abcdefghijklmnopqrstuvwxyz_", min_size=3, max_size=9), min_size=1, max_size=3).map(
    " ".join
)
NEVER_SEEN = st.builds(
    "{} {} {}".format, st.sampled_from(["Frob:", "V3::zap()", "WARNING"]), WORDS_OF_FAILURE, OTHER_WORDS
)
# From the format strings in HTCondor's source.
OF_HEALTHY_JOBS = (
    "ProcFamilyDirectCgroupV2::processesInCgroup cannot open /x/cgroup.procs: 2 No such file or directory",
    "Skipping invalid singularity bind source directory /cvmfs",
    "Image /images/a.sif is NOT directory, skipping test for missing bind target for /data",
    "Can't bind mount /tmp under execute dir /tmp/execute/dir_1 -- skipping MOUNT_UNDER_SCRATCH",
    "FILETRANSFER: Failed to execute /usr/libexec/condor/box_plugin.py, ignoring",
    "FILETRANSFER: No output from /usr/libexec/condor/box_plugin.py -classad, ignoring",
    "FILETRANSFER: protocol osdf not handled by /usr/libexec/condor/stash_plugin due to failed test",
    "WARNING: DOCKER_VOLUME_DIR_X is missing in config file.",
    "kill_family cgroup not found for pid 77, not killing",
    "CCBListener: connection to CCB server cm.example.org failed; will try to reconnect in 60 seconds.",
    "ChildAliveMsg: failed to send DC_CHILDALIVE to parent daemon at <192.0.2.1:9618> (try 1 of 3)",
    "JICShadow::uploadCheckpointFiles() failed: the connection was reset",
    "Got an invalid prefix for updates: Step",
    "Cannot open file out.txt for peeking at logs.",
    "ProcFamilyDirectCgroupV1 error removing cgroup htcondor/x: Device or resource busy",
    "File transfer failed for the plugin's self-test, ignoring",
)


@cache
def healthy_runs(recording):
    """Each as its job's id and its lines."""
    read, *arguments = RECORDINGS[recording]
    logs = (text for name, text in read(*arguments).items() if name.startswith("StarterLog.slot"))
    texts = (run for log in logs for run in re.findall(r"(?ms)^[^\n]*STARTING UP.*?EXITING WITH STATUS \d+\n", log))
    runs = [(job[1], text.splitlines(keepends=True)) for text in texts if (job := re.search(r"with ID: (\S+)", text))]
    return [(job, lines) for job, lines in runs if endings(job, lines)[0][0] == "exited"]


def endings(job, lines):
    return [(one["cause"], one["exit_code"]) for one in explained({LOG: "".join(lines)}, job)["exits"]]


def any_run(data):
    return data.draw(st.sampled_from(healthy_runs(data.draw(st.sampled_from(sorted(RECORDINGS))))))


def with_line(lines, index, words):
    return [*lines[:index], f"{lines[0].partition('**')[0]}{words}\n", *lines[index:]]


@pytest.mark.parametrize("recording", RECORDINGS)
def test_each_recording_has_healthy_runs(recording):
    assert len(healthy_runs(recording)) >= 3


@given(st.lists(NEVER_SEEN | st.sampled_from(OF_HEALTHY_JOBS), min_size=1, max_size=5), st.data())
def test_lines_that_were_never_seen_leave_a_success_as_it_is(added, data):
    job, lines = any_run(data)
    before, prefix = endings(job, lines), lines[0].partition("**")[0]
    writers = st.sampled_from([prefix, re.sub(r"pid:\d+", "pid:99999", prefix), ""])
    for words in added:
        index = data.draw(st.integers(0, len(lines)))
        lines = [*lines[:index], f"{data.draw(writers)}{words}\n", *lines[index:]]
    result = explained({LOG: "".join(lines)})
    assert (endings(job, lines), result["status"], result["exits"]) == (before, "clean", [])


@pytest.mark.parametrize("words", OF_HEALTHY_JOBS)
def test_a_line_of_healthy_jobs_is_harmless_at_each_stage(words):
    job, lines = healthy_runs("24.0.23-with-controllers")[0]
    stages = [index + 1 for index, line in enumerate(lines) if re.search("STARTING UP|with ID|succeeded|exited", line)]
    assert {one for index in stages for one in endings(job, with_line(lines, index, words))} == {*endings(job, lines)}


def milestones(lines):
    """Each as the numbers of the lines that show it."""

    def showing(pattern, after=0):
        return [index for index, line in enumerate(lines) if index >= after and re.search(pattern, line)]

    helpers = "|".join(re.findall(r"unhandled job exit: pid=(\d+)", "".join(lines)))
    sshds = re.findall(r"(?s)sshd_config\n.*?succeeded, pid=(\d+)", "".join(lines))
    not_the_job = "|".join([helpers or "none", *sshds])
    own_exit = showing(rf"Process exited, pid=(?!(?:{not_the_job}),)")[-1]
    return {
        "start": showing(rf"Create_Process succeeded, pid=(?!(?:{'|'.join(sshds) or 'none'})$)"),
        "exit": [own_exit],
        "output": showing("All jobs have exited", after=own_exit),
        "starter's exit": showing("EXITING WITH STATUS"),
    }


@pytest.mark.parametrize("recording", RECORDINGS)
def test_without_any_one_milestone_no_run_is_a_success(recording):
    for job, lines in healthy_runs(recording):
        for name, cut in milestones(lines).items():
            result = explained({LOG: "".join(line for index, line in enumerate(lines) if index not in cut)}, job)
            assert ({one["cause"] for one in result["exits"]}, result["status"]) == ({"unknown"}, "findings"), (
                job,
                name,
            )


@settings(max_examples=60)
@given(NEVER_SEEN, st.data())
def test_an_unknown_line_is_a_note_in_a_success_and_evidence_where_a_milestone_is_missing(words, data):
    job, lines = any_run(data)
    lines = with_line(lines, data.draw(st.integers(1, len(lines) - 1)), words)
    assert any(words in note for note in explained({LOG: "".join(lines)}, job)["notes"])
    (died,) = explained({LOG: "".join(lines[:-1])})["exits"]
    assert (died["cause"], any(words in line for line in died["evidence"])) == ("unknown", True)


def test_a_stop_after_the_exit_does_not_stand_in_for_the_exit():
    job, lines = healthy_runs("23.0.8-healthy")[1]
    (index,) = milestones(lines)["exit"]
    lines = with_line(lines, index + 1, "Got SIGQUIT.  Performing fast shutdown.")
    assert endings(job, lines) == [("exited", 0)]
    assert endings(job, lines[:index] + lines[index + 1 :]) == [("unknown", None)]


@pytest.mark.parametrize(
    ("healthy", "failed", "cause"),
    [
        (r"(Process exited, pid=\d+), status=\d+", r"\1, signal=9", "unknown"),
        ("WITH STATUS 0", "WITH STATUS 4", "starter-died"),
        ("Running job as user.*", "Error writing procid 7 to /x/cgroup.procs: Device or resource busy", "cgroup-busy"),
    ],
)
def test_a_bad_milestone_or_a_known_failure_still_counts(healthy, failed, cause):
    _, lines = healthy_runs("24.0.23-with-controllers")[0]
    assert [one["cause"] for one in explained({LOG: re.sub(healthy, failed, "".join(lines))})["exits"]] == [cause]
