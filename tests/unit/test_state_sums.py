"""The pool's sums count everything once: core-hours, repairs, exits, and the runs before and after a change."""

import pytest
from ansible_collections.roost.htcondor.plugins.module_utils._engine.audit.shorten import fit
from ansible_collections.roost.htcondor.plugins.plugin_utils._page import caps
from ansible_collections.roost.htcondor.plugins.plugin_utils._report.hosts import host_part

from tools.fleet import explained, host, job_exit, looked_at, orphan, repair_of, role_result
from tools.folder import DAY, HOUR, Folder, schedds_say
from tools.stranger import check_schema


@pytest.fixture
def folder(tmp_path):
    folder = Folder(tmp_path / "pool")
    yield folder
    check_schema(folder.report)


def hours_lost(folder):
    hours = folder.page["lost_seconds"] / HOUR
    assert sum(float(row["core_hours_lost"]) for row in folder.csv("accounts")) == pytest.approx(hours, abs=0.05)
    return round(hours, 1)


def test_an_orphan_is_not_billed_again_when_its_oldest_process_has_exited(folder):
    folder.run("audit", {"a": host([orphan(1, 124, 5 * DAY, [10, 11])])})
    folder.run("audit", {"a": host([orphan(1, 100, 5 * DAY, [11])])})
    assert hours_lost(folder) == 124
    folder.run("repair", {"a": {**host([]), "repairs": [repair_of(orphan(1, 110, 5 * DAY, [11]))]}}, after=10 * HOUR)
    assert hours_lost(folder) == 134


@pytest.mark.parametrize("counts", [(320, 320, 320), (40, 320, 320), (320, 320, 40)])
def test_orphans_that_move_behind_the_remainder_and_back_are_billed_once(folder, counts):
    orphans = [orphan(number, 4, 9 * DAY) for number in range(1, 321)]
    for count in counts:
        orphans.reverse()
        folder.run("audit", {"a": host(fit([], [orphans[:count]], whole_commands=False)[1])})
    assert hours_lost(folder) == 1280


def test_what_orphans_behind_the_remainder_add_is_billed(folder):
    for hours in (4, 5):
        orphans = [orphan(number, hours, 9 * DAY) for number in range(1, 321)]
        folder.run("audit", {"a": host(fit([], [orphans], whole_commands=False)[1])})
    assert hours_lost(folder) == 1600


def test_one_core_that_is_busy_all_week_has_168_hours_in_the_last_7_days(folder):
    for days in range(38, 42):
        folder.run("audit", {"a": host([orphan(1, 24 * days, days * DAY)])}, after=DAY)
    (lost,) = folder.page["lost_by_account"]
    assert [round(lost[span] / HOUR, 2) for span in ("week", "month", "ever")] == [168, 720, 984]
    week = folder.page["lost_by_week"][1]
    assert (week["week"], week["seconds"], week["last_day"] - week["first_day"]) == (
        "2026-W38",
        pytest.approx(168 * HOUR),
        6 * DAY,
    )


def test_pruning_keeps_the_repairs_of_past_weeks_and_a_merge_does_not_add_them_again(folder, tmp_path):
    other = Folder(tmp_path / "other")
    other.run("repair", {"a": {**host([]), "repairs": [repair_of(orphan(1, 5, DAY))]}})
    folder.merge(other.path)
    before = folder.csv("accounts")
    folder.run("audit", {"b": host([])}, after=100 * DAY, prune_age=30 * DAY)
    folder.merge(other.path)
    assert (folder.csv("accounts"), before[-1]["repairs"], folder.csv("repairs")) == (before, "1", [])
    assert [node["name"] for node in folder.page["nodes"]] == ["b"]


def test_the_timers_repairs_are_taken_in_once(folder):
    def ended(number, hours):
        return {**repair_of(orphan(number, hours, DAY)), "time": folder.now + number}

    folder.run("audit", {"a": host([orphan(1, 10, DAY)])})
    listed = [ended(1, 11), ended(2, 3)]
    for _ in range(2):
        folder.run("audit", {"a": {**host([]), "own_repairs": {"total": 2, "latest": listed}}})
    assert (hours_lost(folder), [row["made_by"] for row in folder.csv("repairs")]) == (14, ["node", "node"])
    own = {"total": 9, "latest": [ended(3, 1)]}
    for _ in range(2):
        folder.run("audit", {"a": {**host([]), "own_repairs": own}}, after=3 * DAY, prune_age=DAY)
    repairs = sum(int(row["repairs"]) for row in folder.csv("accounts"))
    assert (hours_lost(folder), repairs, folder.page["missed_repairs"]) == (15, 3, 6)


def test_every_cause_and_a_job_that_was_asked_about_outlast_the_cut(folder):
    asked = job_exit("7.0", folder.now - 9 * DAY)
    rare = job_exit("8.0", folder.now - 8 * DAY, "starter-died")
    many = [job_exit(f"{100 + number}.0", folder.now - number) for number in range(caps.MOST_ROWS + 100)]
    folder.run("explain", {"a": explained([rare, *many])})
    folder.run("explain", {"a": explained([asked], job="7.0")})
    page = folder.page
    counts = {one["cause"]: one["count"] for one in page["exit_causes"]}
    assert (counts, page["exits"]["total"]) == ({"memory-limit": len(many) + 1, "starter-died": 1}, len(many) + 2)
    assert [row["job"] for row in page["exits"]["rows"][caps.MOST_ROWS :]] == ["8.0", "7.0"]
    assert folder.searched["exit_count"] == folder.searched["exits"]["a"].count("\n") == len(many) + 2


def test_exits_that_a_node_has_only_counted_are_in_the_totals_once(folder):
    ends = [folder.now - 9, folder.now - 8, folder.now - 8]
    listed = [job_exit(f"{number}.0", end) for number, end in enumerate(ends, 1)]
    for _ in range(2):
        folder.run("explain", {"a": explained(listed[2:], exit_count=3, unlisted_exits={"memory-limit": ends[:2]})})
        assert (folder.page["exits"]["total"], folder.node("a")["explained"][0]["unlisted"]) == (3, 2)
    assert "2 earlier ones are only counted" in folder.terminal
    folder.run("explain", {"a": explained(listed[:1])})
    assert folder.page["exit_causes"][0]["count"] == 3


def test_a_later_answer_takes_nothing_from_what_is_known_of_a_run(folder):
    end = folder.now
    history = schedds_say([(end, "a", "cms", True)], 0, end, job="0.0")
    history["runs"][0] |= {"cause": "held", "reason": "it was too big"}
    folder.run("explain", {"a": explained([job_exit("0.0", end)], job="0.0")}, schedds=history)
    for later in (job_exit("0.0", end), job_exit("0.0", end + 1, "unknown")):
        folder.run("explain", {"a": explained([later])})
        (row,) = folder.page["exits"]["rows"]
        assert (row["cause"], row["summary"].count("Its schedd says held: it was too big")) == ("memory-limit", 1)
    assert folder.page["schedd_runs"]["total"] == 0


def test_the_page_has_what_only_the_schedd_knows_and_what_explain_could_not_see(folder):
    blind = {"status": "unknown", "unknowns": [{"part": "journal", "reason": "it is volatile"}]}
    lead = {"pattern": "same-account", "summary": "Look for a clean-up.", "jobs": []}
    folder.run("explain", {"a": explained([], patterns=[lead], **blind)})
    history = schedds_say([(folder.now, "gone", "cms", True)], 0, folder.now, job="0.0")
    folder.run("explain", {"a": explained([], job="0.0")}, schedds=history)
    assert [(row["node"], row["cause"]) for row in folder.page["schedd_runs"]["rows"]] == [("gone", "signal-9")]
    job, window = folder.node("a")["explained"]
    assert (job["job"], window["patterns"], window["unknowns"]) == ("0.0", [lead], blind["unknowns"])
    assert folder.node("a")["status"] == "not_run"


@pytest.mark.parametrize("narrowed", [{"job": "9.0"}, {"owner": "cms"}, {"constraint": "true"}, {"schedds": []}])
def test_only_an_answer_about_all_jobs_replaces_the_pools_rates(folder, narrowed):
    runs = [(folder.now - number, "a", "cms", number < 2) for number in range(10)]
    folder.run("explain", {}, schedds=schedds_say(runs, folder.now - DAY, folder.now))
    rates = folder.page["explained"]
    folder.run("explain", {}, schedds=schedds_say([], folder.now - DAY, folder.now) | narrowed)
    assert (folder.page["explained"], folder.page["asked"]["time"]) == (rates, folder.now)
    assert rates["outcomes"][0] == {"by": "node", "name": "a", "runs": 10, "failed": 2}


@pytest.mark.parametrize("registered", [{"json": "{}"}, {"failed": True, "msg": "no such folder"}])
def test_copied_logs_are_of_no_node(folder, registered):
    part = host_part("explain", {"roost_explain_result": registered, "roost_explain_log_dir": "/ticket"})
    folder.run("explain", {"laptop": {**part, "exits": [job_exit("1.0", folder.now)]}})
    page = folder.page
    assert (page["nodes"], len(page["copied_logs"]), page["exits"]["rows"][0]["node"]) == ([], 1, "")


def runs_at(time, node, good, failed, user="cms"):
    return [(time - number, f"{node}.example.org", user, number < failed) for number in range(good + failed)]


def roll_out(folder, node, took=HOUR, **options):
    """It begins an hour after the last run."""
    registered = {
        "roost_first_audit_result": looked_at(host([]), folder.now + HOUR),
        "roost_audit_result": host([]),
        "roost_watch_result": role_result("watch", changes=["create a file"]),
    }
    folder.run("rollout", {node: host_part("rollout", registered)}, after=HOUR + took, **options)


def explain(folder, runs, window=9 * DAY):
    folder.run("explain", {}, after=DAY, schedds=schedds_say(runs, folder.now + DAY - window, folder.now + DAY))


def test_before_and_after_a_rollout_are_what_was_planted(folder):
    runs = runs_at(folder.now, "a", 30, 20) + runs_at(folder.now, "b", 9, 1) + runs_at(folder.now - 8 * DAY, "a", 5, 5)
    explain(folder, runs, window=10 * DAY)
    roll_out(folder, "a")
    runs += runs_at(folder.now - 60, "a", 3, 3)  # While it was under way.
    runs += runs_at(folder.now + 100, "a", 59, 1) + runs_at(folder.now + 100, "b", 7, 2)
    for _ in range(2):
        explain(folder, runs)
        failures = folder.page["failures"]
        (mark,) = failures["marks"]
        sides = [tuple(mark[side].values()) for side in ("before", "after", "others_before", "others_after")]
        assert (sides, mark["verdict"]) == ([(50, 20), (60, 1), (10, 1), (9, 2)], "fell")
        assert mark["causes"] == [{"cause": "signal-9", "before": 20, "after": 1}]
        assert sum(day["runs"] for day in failures["by_day"]) == len(runs)
    assert failures["recent"]["by_node"]["rows"][0] == {
        "by": "node",
        "name": "a.example.org",
        "runs": 116,
        "failed": 24,
    }
    folder.run("audit", {"a": host([])}, after=90 * DAY, prune_age=30 * DAY)
    assert (folder.page["failures"]["marks"], folder.page["failures"]["by_day"]) == ([mark], failures["by_day"])


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [((50, 0), (30, 20), "rose"), ((8, 2), (10, 0), "unclear")],
)
def test_a_verdict_needs_more_than_chance_or_a_change_of_accounts(folder, before, after, verdict):
    runs = runs_at(folder.now, "a", *before)
    roll_out(folder, "a")
    explain(folder, runs + runs_at(folder.now + 100, "a", *after))
    assert folder.page["failures"]["marks"][0]["verdict"] == verdict


def test_accounts_that_have_left_with_their_failures_are_no_fall(folder):
    runs = runs_at(folder.now, "a", 0, 50, "broken") + runs_at(folder.now, "a", 0, 50, "worse")
    roll_out(folder, "a")
    explain(folder, runs + runs_at(folder.now + 100, "a", 50, 0))
    assert folder.page["failures"]["marks"][0]["verdict"] == "unclear"


def test_a_change_gets_no_credit_for_what_follows_the_next_one(folder):
    roll_out(folder, "a")
    runs = runs_at(folder.now + 100, "a", 0, 5)
    roll_out(folder, "a")
    explain(folder, runs + runs_at(folder.now + 100, "a", 40, 0))
    assert [mark["after"] for mark in folder.page["failures"]["marks"]] == [
        {"runs": 40, "failed": 0},
        {"runs": 5, "failed": 5},
    ]


def test_a_run_that_claims_to_end_in_the_future_does_not_hide_the_recent_ones(folder):
    runs = runs_at(folder.now, "a", 8, 2) + runs_at(folder.now + 900 * DAY, "a", 1, 0)
    folder.run("explain", {}, schedds=schedds_say(runs, folder.now - DAY, float("inf")))
    assert folder.page["failures"]["recent"]["runs"] == 10


def test_a_schedd_that_has_forgotten_runs_or_dates_one_anew_changes_no_count(folder):
    runs = runs_at(folder.now, "a", 8, 2)
    dated_anew = [runs[0], (runs[1][0] - 1, *runs[1][1:]), *runs[2:]]
    for told in (runs, runs[::3], dated_anew):
        explain(folder, told)
        assert [(day["runs"], day["failed"]) for day in folder.page["failures"]["by_day"]] == [(10, 2)]
