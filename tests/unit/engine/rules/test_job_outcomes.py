import pytest
from _engine.audit.run import judge
from _engine.model.startd_history import ended_runs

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
    ],
)
def test_jobs_that_fail_in_a_row_until_a_good_one_runs(node, runs, severity, says):
    ((found_severity, summary),) = found(with_runs(node, runs))
    assert (found_severity, says in summary) == (severity, True)
    assert found(with_runs(node, "alice good", ago=500)) == []


@pytest.mark.parametrize(
    "runs",
    [
        "",
        "alice no-start*4",
        "alice good*50",
        "alice own-code*9, bob own-code*9",
        "alice removed*9",
        "alice killed-late*9",
        "alice good*3, bob no-start*40",
        "bob good, alice good*3, bob no-start*40",
        "bob no-start*9, alice good, bob no-start*9",
    ],
)
def test_what_only_looks_like_it(node, runs):
    assert found(with_runs(node, runs)) == []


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
