import pytest
from _engine.audit.run import judge
from _engine.model.node import EndedRun
from _engine.model.startd_history import ended_runs
from _engine.ownership.started_runs import in_order_of_start
from _engine.rules.job_outcomes import failing_jobs

from cases import VERSIONS, lab_jobs, node_logs
from histories import PATH, add_runs


def found(node):
    return [
        (one["severity"], one["summary"]) for one in judge(node.facts())["findings"] if one["rule"] == "jobs-failing"
    ]


def with_runs(node, runs, ago=1000):
    add_runs(node, node.facts().node.census.now - ago, runs)
    return node


@pytest.mark.parametrize(
    ("runs", "severity", "says"),
    [
        ("alice no-start*5", "warning", "the last 5 jobs failed, and 5 of them did not start; they are of alice"),
        ("alice good*9, alice no-start*3, bob killed*4", "critical", "4 of them died at once on signal 9"),
        ("alice not-found*3, bob removed, bob not-found*2", "critical", "did not find its command"),
        ("alice own-code*2, bob own-code*2, carol own-code", "critical", "exited at once with 3"),
        ("alice own-code*26, bob own-code*26", "critical", "52 of them exited at once with 3; they are of alice, bob"),
        ("alice good*4, bob good*4, alice own-code*26, bob own-code*26", "critical", "before, 0 of 8 failed"),
        ("pilot good*50, pilot own-code*20", "critical", "the last 20 jobs failed"),
        ("pilot good*4, pilot own-code*5", "warning", "they are of pilot"),
        (", ".join(f"user{n} own-code" for n in range(8)), "critical", "user4 and 3 more"),
    ],
)
def test_jobs_that_fail_in_a_row_until_a_good_one_runs(node, runs, severity, says):
    ((found_severity, summary),) = found(with_runs(node, runs))
    assert (found_severity, says in summary) == (severity, True)
    assert found(with_runs(node, f"{runs.split()[0]} good", ago=500)) == []


@pytest.mark.parametrize(
    "runs",
    [
        "",
        "alice no-start*4",
        "alice good*50",
        ", ".join(["alice good*2, alice own-code"] * 40),
        ", ".join(["alice good, bob own-code*6"] * 20),
        "alice no-exit*9",
        "alice removed*9",
        "alice killed-late*9",
        "alice good*3, bob no-start*40",
        "bob good, alice good*3, bob no-start*40",
        "bob no-start*9, alice good, bob no-start*9",
    ],
)
def test_what_only_looks_like_it(node, runs):
    assert found(with_runs(node, runs)) == []


def test_a_pilot_that_loses_nine_jobs_of_ten_until_good_ones_follow_each_other(node):
    with_runs(node, "pilot good*40, " + ", ".join(["pilot killed*9, pilot good"] * 5))
    ((severity, summary),) = found(node)
    assert (severity, summary.partition(",")[0]) == ("critical", "45 of the last 50 jobs failed")
    assert found(with_runs(node, "pilot good", ago=500)) == []


def test_one_account_that_goes_bad_beside_others_that_do_well_is_a_warning(node):
    with_runs(node, "alice good*20, bob good*30, " + ", ".join(["alice good, bob own-code*9"] * 3))
    assert [severity for severity, _ in found(node)] == ["warning"]


def test_many_small_accounts_that_each_lose_a_job_or_two(node):
    before = ", ".join(f"user{n} good*5" for n in range(30))
    after = ", ".join(f"user{n} good, user{n} killed*2" for n in range(30))
    assert [severity for severity, _ in found(with_runs(node, f"{before}, {after}"))] == ["critical"]


def test_the_past_is_found_behind_failures_that_fill_the_tail_and_a_rotation(node):
    with_runs(node, "pilot good*60, pilot own-code*600")
    padded = node.files.texts[PATH].replace("Owner", f"Environment = {'x' * 4000}\nOwner")
    middle = padded.index("*** Offset = 0\n", len(padded) // 2) + len("*** Offset = 0\n")
    node.files.texts.update({f"{PATH}.20261229T040000": padded[:middle], PATH: padded[middle:]})
    ((severity, summary),) = found(node)
    assert (severity, "; before, 0 of " in summary) == ("critical", True)


def test_long_jobs_from_before_the_tail_are_no_past_without_the_failures_of_their_time():
    long_jobs = [EndedRun(began, "pilot", "slot", 1) for began in range(100)]
    first = EndedRun(9000, "pilot", "slot", 1, history_begins=9000)
    tail = [EndedRun(9001 + n, "pilot", "slot", 1, own_code=int(n % 3 != 1)) for n in range(99)]
    assert failing_jobs(in_order_of_start([first, *long_jobs[:50], *tail], long_jobs[50:]), now=9200) is None
    assert failing_jobs([*long_jobs, *tail], now=9200) is not None


def test_the_failures_of_a_mass_start_do_not_count_without_its_good_jobs(node):
    census = node.facts().node.census
    node.starter(100, int(census.uptime - 40) * 100, "slot1_1")
    add_runs(node, census.now - 1000, "alice good*20")
    assert found(with_runs(node, "alice killed*15", ago=30)) == []
    node.end(100)
    assert len(found(node)) == 1


def test_old_failures_and_a_running_job_that_started_since_end_it(fake_node):
    assert found(with_runs(fake_node(), "alice no-start*5, bob no-start", ago=7 * 3600)) == []
    node = fake_node()
    node.start_job()
    census = node.facts().node.census
    add_runs(node, census.start_time(census.processes[100]) - 100, "alice no-start*5, bob no-start")
    assert found(node) == []


def test_only_the_end_is_read_and_a_rotation_hides_nothing(node):
    with_runs(node, "alice no-start*3")
    node.files.texts[f"{PATH}.20261229T040000"], node.files.texts[PATH] = (
        "x" * (2 << 20) + "\n*** \n" + node.files.texts[PATH],
        "",
    )
    assert "the last 6 jobs" in found(with_runs(node, "alice no-start*3", ago=500))[0][1]


def test_a_history_that_cannot_be_read_is_not_clean(node):
    with_runs(node, "alice good")
    node.files.open = lambda path: open("/no/such")  # noqa: SIM115
    assert "startd_history" in [one["part"] for one in judge(node.facts())["unknowns"]]


@pytest.mark.parametrize("version", VERSIONS)
def test_a_real_history(version):
    text, kinds = node_logs(version)["startd_history"], {job: kind for kind, job in lab_jobs(version).items()}
    ids = [f"{line.split()[6]}.0" for line in text.splitlines() if line.startswith("***")]
    runs = {kinds[job]: run for job, run in zip(ids, ended_runs(text.encode(), is_whole=True))}
    assert {
        kind: runs[kind].failure for kind in ("missing-input", "no-wrapper", "killed", "good", "removed", "preempted")
    } == {
        **dict.fromkeys(("missing-input", "no-wrapper"), "did not start"),
        "killed": "died at once on signal 9",
        **dict.fromkeys(("good", "removed", "preempted")),
    }
    assert (runs["good"].is_good, runs["own-code"].own_code, runs["removed"].tells_nothing) == (True, 3, True)
