"""Every run in the recordings of HTCondor 23.0.8 and 24.0.23."""

import re

import pytest

from cases import FOLDER, check, explained, lts_logs

pytestmark = pytest.mark.usefixtures("utc")

_DEATHS = {
    "3.0": ("unknown", "died on signal 11"),
    "4.0": ("unknown", "passes on a kill of its payload with signal 9"),
    "5.0": ("input-transfer-failed", "events.dat"),
    "6.0": ("input-transfer-failed", "/srv/gone"),
    "7.0": ("output-transfer-failed", "result.root"),
    "8.0": ("starter-died", "scratch space is full"),
    "11.0": ("memory-limit", "and held it"),
    **dict.fromkeys(("12.0", "13.0"), ("removed-or-evicted", "from the submit side")),
    **dict.fromkeys(("14.0", "20.0", "21.0"), ("unknown", "died on signal 9")),
    "15.0": ("starter-died", "its starter died on signal 9"),
    "16.0": ("removed-or-evicted", "vacated by the administrator"),
    "17.0": ("start-failed", "/usr/bin/python2"),
    "18.0": ("start-failed", "USER_JOB_WRAPPER"),
    "22.0": ("shadow-lost", "gave up"),
    "23.0": ("service-killed", "on request"),
}
# By recording, the jobs that did not end well.
FAILED = {
    "23.0.8-deaths": _DEATHS,
    "23.0.8-healthy": {},
    "23.0.8-ssh-and-incident-d": {
        "3.0": ("removed-or-evicted", "from the submit side"),
        **dict.fromkeys(("15.0", "16.0", "17.0"), ("cgroup-busy", "because it was busy")),
        **dict.fromkeys(("19.0", "20.0"), ("memory-limit", "its own memory limit")),
        "29.2": ("unknown", "died on signal 9"),
    },
    "23.0.8-stream": dict.fromkeys(("2.59", "2.60"), ("removed-or-evicted", "from the submit side")),
    "24.0.23-deaths": {**_DEATHS, "10.0": ("removed-or-evicted", "PREEMPT")},
    "24.0.23-stream": {
        "8.0": ("starter-died", "its starter died on signal 9"),
        "10.36": ("removed-or-evicted", "from the submit side"),
        "10.37": ("unknown", "its log stops"),  # It was starting when the logs were copied.
    },
    "24.0.23-with-controllers": {
        "3.0": ("memory-limit", "its own memory limit"),
        "7.2": ("unknown", "died on signal 9"),
        "7.3": ("start-failed", "Permission denied"),
    },
}
INTERACTIVE = {"23.0.8-ssh-and-incident-d": ("7.0", "9.0")}
UNDER_INIT = "29.2"
"""It ran with USE_PID_NAMESPACES, so only the records have its death."""
RECORDINGS = sorted(path.name[4:-7] for path in FOLDER.glob("lts-*.tar.xz"))
RECORDS = ("ShadowLog", "startd_history")


def without(files, *names):
    return {name: text for name, text in files.items() if name not in names}


def recorded_codes(files):
    """By job, the exit code of each run, straight from the startd's history."""
    codes = {}
    for ad, cluster, proc in re.findall(
        r"(?s)(.*?)\*\*\* \S+ = \d+ ClusterId = (\d+) ProcId = (\d+)", files["startd_history"]
    ):
        code = re.search(r"(?m)^ExitCode = (\d+)", ad)
        codes.setdefault(f"{cluster}.{proc}", []).append(int(code[1]) if code else None)
    return codes


def test_all_recordings_are_there():
    assert sorted(FAILED) == RECORDINGS


@pytest.mark.parametrize("left_out", [(), RECORDS], ids=["whole", "without-records"])
@pytest.mark.parametrize("name", RECORDINGS)
def test_just_the_runs_that_failed_are_listed(name, left_out):
    result = explained(without(lts_logs(name), *left_out))
    expected = FAILED[name].keys() - ({UNDER_INIT} if left_out else set())
    assert (sorted(died["job"] for died in result["exits"]), result["unknowns"]) == (sorted(expected), [])
    for died in result["exits"]:
        check(died, *FAILED[name][died["job"]])


@pytest.mark.parametrize("name", RECORDINGS)
def test_each_other_run_has_exited_as_its_record_says(name):
    files = lts_logs(name)
    codes = recorded_codes(files) | dict.fromkeys(INTERACTIVE.get(name, ()), [None])  # noqa: RUF024
    assert len(codes.keys() - FAILED[name]) >= 3
    for cluster in {job.partition(".")[0] for job in codes}:
        exits = explained(files, cluster)["exits"]
        for job in (job for job in codes.keys() - FAILED[name] if job.startswith(f"{cluster}.")):
            found = [(one["cause"], one["exit_code"], one["signal"]) for one in exits if one["job"] == job]
            assert found == [("exited", code, None) for code in codes[job]], job


def test_an_interactive_job_of_a_sites_own_making_is_known_by_its_record():
    files = lts_logs("23.0.8-ssh-and-incident-d")
    files["StarterLog.slot1_1"] = re.sub(r"/bin/sh -c sleep' '180'.*", "/opt/site/wait", files["StarterLog.slot1_1"])
    check(*explained(files, "9.0")["exits"], "exited", "its user logged out")
    check(*explained(without(files, *RECORDS), "9.0")["exits"], "unknown", "died on signal 15")


def test_an_interactive_job_that_is_evicted_has_not_ended_well():
    log = lts_logs("23.0.8-ssh-and-incident-d")["StarterLog.slot1_1"]
    log = re.sub(r"(.*)(Process exited, pid=1623,)", r"\1ShutdownGraceful all jobs.\n\1\2", log)
    check(*explained({"StarterLog.slot1_1": log}, "7.0")["exits"], "removed-or-evicted", "removed, held or evicted")


@pytest.mark.parametrize("file_name", ["ShadowLog", "ShadowLog.old", "from-the-ticket.txt"])
@pytest.mark.parametrize("name", ["23.0.8-deaths", "24.0.23-deaths"])
def test_a_shadow_log_alone(name, file_name):
    files = {file_name: lts_logs(name)["ShadowLog"]}
    result = explained(files)
    exits = {died["job"]: died for died in result["exits"]}
    assert (result["status"], exits.keys() & {"1.0", "2.0", "19.0", "9.0"}) == ("findings", set())
    for job in ("3.0", "4.0", "5.0", "6.0", "7.0", "12.0", "14.0", "20.0"):
        check(exits[job], *_DEATHS[job])
    assert "Nothing went wrong" not in str(result)
    assert "ClaimId" in files[file_name]
    assert "ClaimId" not in str(result)
    check(*explained(files, "2.0")["exits"], "exited", "exited with status 3")
    check(*explained(files, "9.0")["exits"], "start-failed", "the startd refused it")


def test_the_history_stands_in_for_a_starter_log_that_is_missing():
    result = explained(without(lts_logs("24.0.23-deaths"), "StarterLog.slot1_2", "StarterLog.slot1_3", "ShadowLog"))
    exits = [died for died in result["exits"] if died["slot"] == "slot1_3"]
    assert [(died["job"], died["signal"]) for died in exits] == [("3.0", 11), ("14.0", 9)]
    assert (result["status"], "slot1_2" in result["unknowns"][0]["reason"]) == ("unknown", True)


def test_the_start_log_and_the_shadow_log_tell_each_run_once():
    files = {name: lts_logs("24.0.23-deaths")[name] for name in ("StartLog", "ShadowLog")}
    check(*explained(files, "15.0")["exits"], "starter-died", "its starter died on signal 9")
    check(*explained(files, "16.0")["exits"], "removed-or-evicted", "vacated by the administrator")
    check(*explained(files, "1.0")["exits"], "exited", "exited with status 0")


def test_a_job_that_no_log_has_is_not_found():
    result = explained(lts_logs("24.0.23-deaths"), "4711.0")
    ((part, reason),) = (one.values() for one in result["unknowns"])
    assert (result["status"], result["exits"], part) == ("unknown", [], "job")
    assert reason.startswith("job 4711.0 was not found. The logs reach back: StarterLog to 2026-12-29T14:33:")


def test_a_job_that_ran_without_its_memory_limit_is_told_so():
    files = lts_logs("24.0.23-deaths")
    check(
        *explained(files, "1.0")["exits"], "exited", "without its memory limit", ["Error setting cgroup memory limit"]
    )
    assert "memory limit of 17 runs could not be set" in explained(files)["notes"][0]
    limited = explained(lts_logs("24.0.23-with-controllers"), "1.0")
    check(*limited["exits"], "exited", "it ended by itself")
    assert "memory limit" not in str(limited)
