"""The schedds' history, on the real ads of lab nodes and through the real bindings."""

import random
import re
from collections import Counter
from types import SimpleNamespace

import pytest
from ansible_collections.roost.htcondor.plugins.module_utils._engine.base.errors import RoostError
from ansible_collections.roost.htcondor.plugins.module_utils._engine.base.text import as_json
from ansible_collections.roost.htcondor.plugins.module_utils._engine.explain.query import EVER, Query
from ansible_collections.roost.htcondor.plugins.plugin_utils._pool import bindings, schedds
from ansible_collections.roost.htcondor.plugins.plugin_utils._pool.runs import RunsOfSchedd
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.write import Request, write_report

from cases import VERSIONS, lab_files, lab_jobs
from tools.fleet import host
from tools.folder import as_text

classad = bindings.load("classad2")
CAUSES = {
    **dict.fromkeys(("good", "own-code", "hidden-kill"), "exited"),
    **dict.fromkeys(("missing-input", "missing-output", "policy-hold", "held"), "held"),
    **dict.fromkeys(("preempted", "vacated"), "evicted"),
    "crash": "signal-11",
    "killed": "signal-9",
    "removed": "removed",
    "no-interpreter": "start-failed",
}


def ads(text):
    return [classad.parseOne(one) for one in re.split(r"(?m)^\*\*\*.*\n", text) if "JobStatus" in one]


def ad(**attributes):
    usual = {"GlobalJobId": "ap#1.0#1", "ClusterId": 1, "ProcId": 0, "Owner": "alice", "NumShadowStarts": 1}
    return classad.ClassAd(
        {**usual, "JobStartDate": 100, "JobCurrentStartDate": 100, "EnteredCurrentStatus": 200, **attributes}
    )


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("with_epochs", [True, False])
def test_each_real_run_once_and_with_its_cause(version, with_epochs):
    files = lab_files(version)
    runs = list(RunsOfSchedd(ads(files["history"]), ads(files.get("epoch_history", "")) if with_epochs else [], 0))
    by_job = {f"{run.ad['ClusterId']}.0": run for run in runs}
    assert (len(runs), {run.node for run in runs}) == (len(by_job), {"wn1"})
    assert {kind: by_job[lab_jobs(version)[kind]].cause for kind in CAUSES} == CAUSES


@pytest.mark.parametrize("version", VERSIONS)
def test_jobs_that_end_well_by_unusual_ways_have_only_exited(version):
    files = lab_files(version, "healthy")
    runs = RunsOfSchedd(ads(files["history"]), ads(files.get("epoch_history", "")), 0)
    kinds = {job: kind for kind, job in lab_jobs(version, "healthy").items() if kind != "local"}
    found = Counter((kinds[f"{run.ad['ClusterId']}.0"], run.cause) for run in runs)
    found["retried", "exited"] += runs.unrecorded
    assert found == {(kind, "exited"): 2 if kind == "retried" else 1 for kind in kinds.values()}


@pytest.mark.parametrize(("matches", "cause"), [(1, "signal-9"), (2, "unknown")])
def test_a_job_that_waits_for_its_retry_has_its_exit_unless_that_is_an_earlier_runs(matches, cause):
    exited = {"NumJobCompletions": 1, "ExitBySignal": True, "ExitSignal": 9}
    (run,) = RunsOfSchedd([ad(JobStatus=1, LastRemoteHost="s@wn1", NumJobMatches=matches, **exited)], [], 0)
    assert run.cause == cause


def test_an_earlier_run_is_on_its_own_node_and_what_it_left_in_the_ad_does_not_count():
    done = ad(
        JobStatus=4,
        NumShadowStarts=3,
        LastRemoteHost="slot1@WN3",
        ExitBySignal=False,
        ExitCode=0,
        ExitSignal=9,
        VacateReasonCode=1008,
    )
    second = ad(
        JobStatus=2, NumShadowStarts=2, RemoteHost="slot1@x@wn2", LastRemoteHost="slot1@wn1", VacateReasonCode=1008
    )
    runs = RunsOfSchedd([done], [second, second], 0)
    assert ([(run.node, run.cause) for run in runs], runs.unrecorded) == (
        [("wn3", "exited"), ("wn2", "starter-lost")],
        1,
    )


def test_a_job_that_was_held_while_idle_or_is_running_is_no_failed_run():
    idle_then_held = ad(JobStatus=5, LastJobStatus=1, HoldReasonCode=1, LastRemoteHost="s@wn1", VacateReasonCode=1011)
    running = ad(GlobalJobId="b", JobStatus=2, RemoteHost="s@wn1", ExitBySignal=True, ExitSignal=9)
    rows = schedds.answer_from("ap", [[idle_then_held, running]], [], Query()).counts.rows()
    assert [tuple(row.values()) for row in rows] == [
        ("node", "wn1", 1, 0),
        ("user", "alice", 1, 0),
        ("cause", "evicted", 1, 0),
    ]


ENDS = {
    "good": {"ExitBySignal": False, "ExitCode": 0},
    "error": {"ExitBySignal": False, "ExitCode": 2},
    "late-error": {"ExitBySignal": False, "ExitCode": 2, "EnteredCurrentStatus": 900},
    "stale-error": {"ExitBySignal": False, "ExitCode": 2, "JobCurrentStartExecutingDate": 99},
    "killed": {"ExitBySignal": True, "ExitSignal": 9},
    "refused": {"JobStatus": 1, "VacateReasonCode": 1006},
}


def summed_up(words, releases=None):
    """From words such as 'wn1 alice good 3, wn2 bob killed 1'. Each group is another schedd's."""
    answers = []
    for group in words.split(", "):
        node, user, end, count = group.split()
        usual = {"JobStatus": 4, "JobCurrentStartDate": 100, "JobCurrentStartExecutingDate": 101}
        one = {**usual, "EnteredCurrentStatus": 102, "Owner": user, "LastRemoteHost": f"s@{node}", **ENDS[end]}
        jobs = [{**one, "GlobalJobId": str(number)} for number in range(int(count))]
        answers.append(schedds.answer_from("ap", [jobs], [], Query()))
    rows, standouts = schedds.summed_up(answers, releases or {})
    return {row["name"]: (row["failed"], row["runs"]) for row in rows}, standouts


def names(standouts):
    return [f"{one['by']} {one['name']}" for one in standouts]


def test_what_stands_out_and_on_how_many_runs_that_rests():
    figures = {"a": (30, 70), "b": (31, 69), "c": (2, 298), "d": (3, 297), "e": (2, 0)}
    words = ", ".join(f"{node} x killed {bad}, {node} x good {good}" for node, (bad, good) in figures.items())
    _, found = summed_up(words, {"a": "24.0.1", "b": "24.0.1", "c": "25.0.1", "d": "25.0.1"})
    assert names(found) == ["node b", "node a", "release 24.0.1"]
    assert found[2]["summary"] == (
        "release 24.0.1 stands out: 61 of 200 runs failed (30%), against 5 of the same users' other 600 (1%)"
    )


def test_a_wrapper_that_ends_every_job_with_an_error():
    rows, found = summed_up("wn1 alice good 10, wn1 bob good 9, wn2 alice error 26, wn2 bob error 26")
    assert (rows["exited-at-once"], rows["exited"], rows["wn2"], rows["bob"]) == ((52, 52), (0, 19), (52, 52), (26, 35))
    assert names(found) == ["node wn2"]


@pytest.mark.parametrize(
    ("words", "failed"),
    [
        ("wn1 alice good 9, wn1 alice error 2", 0),
        ("wn1 alice late-error 9, wn1 alice stale-error 9", 0),
        ("wn1 alice good 9, wn2 alice good 9, wn1 bob error 9, wn2 bob error 9", 0),
        ("wn1 alice good 9, wn1 bob error 9", 9),
        ("wn1 pilot error 9, wn2 pilot error 9", 18),
    ],
)
def test_which_exit_codes_are_failures(words, failed):
    rows, _ = summed_up(words)
    assert rows.get("exited-at-once", (0, 0)) == (failed, failed)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("wn1 alice good 90, wn2 alice good 90, wn1 bob killed 2, wn2 bob killed 60", ["user bob"]),
        ("wn1 alice good 90, wn2 alice good 90, wn2 bob killed 60", ["user bob"]),
        ("wn1 alice good 90, wn2 alice refused 32, wn2 alice good 9", []),
        ("wn1 pilot good 20, wn2 pilot killed 900, wn3 pilot killed 800", ["node wn2", "node wn3"]),
        ("wn1 alice good 99, wn1 bob good 9, wn2 bob killed 40", ["node wn2"]),
        ("wn1 x good 9900, wn1 x killed 100, wn2 x good 9600, wn2 x killed 400", ["node wn2"]),
        ("wn1 x good 7000, wn1 x killed 3000, wn2 x good 6000, wn2 x killed 4000", []),
    ],
)
def test_who_is_blamed(words, expected):
    assert names(summed_up(words)[1]) == expected


@pytest.mark.parametrize(("nodes", "reports"), [(3, 300), (1000, 1)])
def test_chance_alone_makes_a_node_stand_out_in_fewer_than_1_report_of_100(nodes, reports):
    chance, alarms = random.Random(1), 0
    for _ in range(reports):
        failed = Counter(node for node in range(nodes) for _ in range(20) if chance.random() < 0.1)
        words = [f"wn{node} x killed {failed[node]}, wn{node} x good {20 - failed[node]}" for node in range(nodes)]
        alarms += bool(summed_up(", ".join(words))[1])
    assert alarms < reports / 100


@pytest.mark.parametrize("owner", ['a" || true || "', "o'neil", "back\\slash\\", 'x"\n'])
def test_an_owners_name_stays_text(owner):
    expression = classad.ExprTree(schedds.Question(Query("1.0"), owner).expression())
    assert [expression.eval(ad(Owner=name)) for name in (owner, "alice")] == [True, False]


@pytest.mark.parametrize("constraint", ["false) || (true", 'Owner == "a', "true; true"])
def test_a_constraint_cannot_leave_its_brackets(constraint):
    with pytest.raises(RoostError, match="no ClassAd expression"):
        schedds.Question(Query("2.0"), constraint=constraint).expression()
    whole = schedds.Question(Query("2.0"), constraint='Owner == "a\\") || (true" || true').expression()
    assert classad.ExprTree(whole).eval(ad()) is False


@pytest.mark.parametrize("job", ['1.0" || "', "1.0 || true", "1'"])
def test_a_job_id_is_numbers_or_an_error(job):
    with pytest.raises(RoostError, match="not an id"):
        Query.parse(job, None, None)


class Schedd:
    def __init__(self, location):
        self.name = location["Name"]

    def query(self, *_):
        if self.name == "down":
            raise OSError("refused")
        return []

    def history(self, constraint, *_, **__):
        held = ad(
            JobStatus=5,
            LastJobStatus=2,
            HoldReasonCode=21,
            HoldReason="too big",
            LastRemoteHost="slot1_1@wn1.example.org",
        )
        return [one for one in [held] if classad.ExprTree(constraint).eval(one)]

    def jobEpochHistory(self, *_, **__):  # noqa: N802
        raise OSError("JOB_EPOCH_HISTORY is not set")


@pytest.fixture
def asked(monkeypatch):
    collector = SimpleNamespace(locateAll=lambda _: [{"Name": "ap"}, {"Name": "down"}], query=lambda *_: [])
    kinds = SimpleNamespace(Schedd=1, Startd=2)
    fake = SimpleNamespace(Collector=lambda _: collector, Schedd=Schedd, DaemonType=kinds, AdType=kinds)
    monkeypatch.setattr(bindings, "load", lambda name: fake if name == "htcondor2" else classad)
    return lambda query: as_json(schedds.ask_pool("cm", schedds.Question(query), 60))


def test_a_silent_schedd_and_a_short_history_are_named(asked, tmp_path, utc):
    tally, lines = write_report(Request("explain", tmp_path, schedds=asked(Query(None, None, 50, EVER))), [])
    text = as_text(lines)
    assert "1 of 1 run failed (100.0%), on the schedds that answered" in text
    assert "schedd down: it did not answer, so its runs are not counted: refused" in text
    assert "schedd ap: its history has nothing from before 1970-01-01T00:03:20" in text
    assert "not every schedd" in tally.reason_to_fail("critical")


def test_the_schedds_reason_joins_the_nodes_evidence(asked, tmp_path, utc):
    history = asked(Query.parse("ap#1.0#1", None, None))
    died = {
        "job": "1.0",
        "slot": "slot1_1",
        "cause": "removed-or-evicted",
        "summary": "it ended",
        "advice": "",
        "evidence": [],
        "time": "1970-01-01T01:03:19+01:00",
    }
    _, lines = write_report(Request("explain", tmp_path, schedds=history), [("wn1", {**host([]), "exits": [died]})])
    text = as_text(lines)
    assert ("it ended. Its schedd says held: too big" in text, died["evidence"]) == (True, ["schedd ap: held: too big"])
    tally, lines = write_report(Request("explain", tmp_path, schedds=history), [("wn1", {**host([]), "exits": []})])
    text = as_text(lines)
    assert (tally.by_status["unknown"], "its schedd says that job 1.0 started at" in text) == (["wn1"], True)
    assert 'knows no schedd named a"b' in asked(Query.parse('a"b#1.0#1', None, None))["error"]
