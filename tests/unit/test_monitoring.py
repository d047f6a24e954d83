"""The metrics, the alert rules and the dashboard, held to Prometheus's own promtool."""

import json
import re
import subprocess

import pytest
import yaml
from _engine.base.stored import COUNTERS
from _engine.command.tick import tick
from _engine.model.policy import Policy
from _engine.watch.job_ends import CAUSES
from _engine.watch.metrics import metrics_path
from _engine.watch.options import WatchOptions

from lab.host import CHECKOUT

FILES = CHECKOUT / "roles/watch/files"
# By alert: a series, values over three hours with which it fires at their end, and values with which it does not.
ALERTS = {
    "RoostCriticalFinding": ('roost_findings{severity="critical",rule="r",instance="wn"}', "1x180", "0x170 1x10"),
    "RoostOrphansBurnCpu": ('roost_orphan_cpu_seconds{user="u",instance="wn"}', "0+60x180", "9000+1x180"),
    "RoostCannotSeeNode": ('roost_status{status="unknown",instance="wn"}', "1x180", "1x170 0x10"),
    "RoostCheckIsStale": ('roost_valid_until_timestamp_seconds{instance="wn"}', "600x180", "600+60x180"),
    "RoostRepairsAgainAndAgain": (
        'roost_repairs_total{action="end",instance="wn"}',
        "0x60 _x100 30x20",
        "500x90 0+0x90",
    ),
    "RoostQuarantine": ('roost_closed{owner="quarantine",instance="wn"}', "0x160 1x20", "0x175 1x5"),
    "RoostQuarantineStep": ('roost_quarantine_steps_total{step="return",instance="wn"}', "0x175 1x5", "0x60 1x120"),
    "RoostClosedNodeIsEmpty": ('roost_closed{owner="person",instance="wn"}', "1x180", "1x170 0x10"),
}
NO_JOBS = {"series": 'roost_jobs{instance="wn"}', "values": "0x180"}


def promtool(*words, stdin=""):
    done = subprocess.run(
        [CHECKOUT / ".work/prometheus/usr/bin/promtool", *words],
        input=stdin,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def published(node, repair=True):
    options = WatchOptions(Policy(min_age=0), repair=repair, quarantine=True)
    tick(node.system, options)
    return node.files.texts[metrics_path(node.files, options)]


def with_orphan(node):
    node.start_job()
    node.processes[101] = node.processes[101]._replace(cpu_ticks=700)
    node.end(100)
    node.condor.busy.clear()
    return node


def counters(text):
    return [float(one) for one in re.findall(r'(?m)^roost_(?:repairs_total{action="end"}|reclaimed\w+) (.*)', text)]


def test_the_counters_start_at_zero_and_outlast_the_run_that_repaired(node):
    texts = [published(with_orphan(node), repair=False), published(node), published(node), published(with_orphan(node))]
    assert list(map(counters, texts)) == [[0, 0], [1, 7], [1, 7], [2, 14]]
    for text in texts[:2]:
        promtool("check", "metrics", stdin=text)


@pytest.mark.parametrize(("stored", "shown"), [("{", [1, 7]), ('{"format": 2}', [])])
def test_damaged_counters_start_anew_and_a_later_releases_stay(node, stored, shown):
    node.files.texts[COUNTERS] = stored
    assert (counters(published(with_orphan(node))), node.files.texts[COUNTERS] == stored) == (shown, not shown)


def test_the_counters_of_job_ends_are_valid_and_the_dashboard_names_only_their_causes(node):
    node.configure("STARTD_HISTORY = /log/startd_history")
    text = published(node)
    promtool("check", "metrics", stdin=text)
    assert re.findall(r'roost_job_ends_total{cause="(.*)"} 0', text) == list(CAUSES)
    asked = re.findall(r'cause[=!]~\\"([^\\]*)', (FILES / "dashboard.json").read_text())
    assert set("|".join(asked).split("|")) == set(CAUSES) - {"exited"}


def test_each_alert_fires_when_it_should_and_not_otherwise(tmp_path):
    (group,) = yaml.safe_load((FILES / "alerts.yml").read_text())["groups"]
    assert [rule["alert"] for rule in group["rules"]] == list(ALERTS)
    tests = [
        {
            "interval": "1m",
            "input_series": [{"series": series, "values": values}, NO_JOBS],
            "promql_expr_test": [
                {
                    "expr": f'count(ALERTS{{alertname="{name}",alertstate="firing",instance="wn"}})',
                    "eval_time": "3h",
                    "exp_samples": [{"labels": "{}", "value": 1}] if values == firing else [],
                }
            ],
        }
        for name, (series, firing, quiet) in ALERTS.items()
        for values in (firing, quiet)
    ]
    (tmp_path / "tests.yml").write_text(json.dumps({"rule_files": [str(FILES / "alerts.yml")], "tests": tests}))
    promtool("check", "rules", FILES / "alerts.yml")
    promtool("test", "rules", tmp_path / "tests.yml")


def test_the_dashboard_asks_valid_questions_about_metrics_that_exist(node, tmp_path):
    panels = json.loads((FILES / "dashboard.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    rules = [{"record": f"panel:{number}", "expr": query} for number, query in enumerate(queries)]
    (tmp_path / "rules.yml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "rules.yml")
    asked = set(re.findall(r"roost_\w+", " ".join(queries) + (FILES / "alerts.yml").read_text()))
    node.configure("STARTD_HISTORY = /log/startd_history")
    assert (len(asked), asked - set(re.findall(r"# TYPE (\w+)", published(node)))) == (12, set())
