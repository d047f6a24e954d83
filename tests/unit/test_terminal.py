"""The summary: its length, its order, and its commands."""

import os
import shlex

import pytest
from ansible import context
from ansible.parsing.dataloader import DataLoader
from ansible.utils.vars import load_extra_vars
from ansible_collections.roost.htcondor.plugins.plugin_utils._actions.invocation import options_to_repeat
from ansible_collections.roost.htcondor.plugins.plugin_utils._model.registered import STAMP, of_this_play
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.merge import merge_reports
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.request import HistoryOptions, Request
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.write import write_report
from ansible_collections.roost.htcondor.plugins.plugin_utils._report.waivers import parse_waivers
from ansible_collections.roost.htcondor.plugins.plugin_utils._terminal.lines import Line, from_json, to_json

from lab.remedies import advised
from tools.fleet import explained, finding, host, job_exit
from tools.folder import as_text
from tools.showcase import schedds_answer

TEN = (
    *("orphan-process", "job-outside-cgroup", "delegation-off", "process-groups-off", "memory-unenforced"),
    *("cgroup-v1", "suspect-process", "controller-missing", "unit-copied", "base-cgroup-wrong"),
)


@pytest.fixture
def summary(tmp_path):
    def summary(playbook, hosts, inventory=("/site/hosts",), folder=tmp_path, **request):
        history = HistoryOptions(inventory=inventory)
        return as_text(write_report(Request(playbook, folder, history=history, **request), hosts.items())[1])

    return summary


def length(text):
    return len([line for line in text.splitlines() if line])


def limit_of(command):
    words = shlex.split(command)
    limit = words[words.index("--limit") + 1]
    if not limit.startswith("@"):
        return limit.split(",")
    with open(limit[1:]) as file:
        return file.read().split()


def effect(rule, cause):
    return {**finding(rule), "evidence": {"follows_from": cause}}


def test_a_thousand_nodes_with_ten_causes_fit_fifty_lines_and_each_command_has_its_nodes(summary):
    needing = {rule: [f"wn{number:04}" for number in range(0, 1000, step)] for step, rule in enumerate(TEN, 2)}
    hosts = {f"wn{number:04}": [finding("cron-open")] for number in range(1000)}
    for rule, names in needing.items():
        for name in names:
            hosts[name].append(finding(rule))
    parts = {name: host(found) for name, found in hosts.items()}
    for number in range(30):
        parts[f"dead{number}"] = {**host([]), "unknowns": [{"part": "module", "reason": f"fault {number}"}]}
    summary("audit", {name: host([]) for name in hosts})
    text = summary("audit", parts)
    assert (length(text) <= 50, [rule for rule in TEN if f" {rule} on " not in text], "cron-open on" in text) == (
        True,
        [],
        False,
    )
    for rule in ("orphan-process", "cgroup-v1", "process-groups-off"):
        assert [limit_of(command) for command in advised(text, [rule])] == [needing[rule]]
    assert length(summary("repair", parts)) <= 12
    assert "cron-open on 1,000 nodes" in summary("audit", parts, is_verbose=True)


def test_causes_beyond_the_first_ten_are_still_named(summary):
    text = summary("audit", {"wn": host([finding(rule) for rule in (*TEN, "tasks-max-low", "kill-mode-unsafe")])})
    assert "Also found, on 1 node: warning tasks-max-low, unit-copied." in text


def test_a_command_is_not_for_nodes_with_another_remedy_or_a_waiver(summary):
    spared = {**finding("orphan-process"), "remedy": "Ask its owner.", "fix": {"by": "owner"}}
    hosts = {name: host([finding("orphan-process")]) for name in ("a", "b", "waived")}
    hosts |= {f"exempt{number}": host([spared]) for number in range(3)}
    text = summary("audit", hosts, waivers=parse_waivers([{"match": "host == 'waived'", "reason": "known"}]))
    assert advised(text, ["orphan-process"]) == ["ansible-playbook -i /site/hosts roost.htcondor.repair --limit a,b"]
    assert "orphan-process on 3 nodes (exempt[0-2]): more, with other remedies" in text


def test_a_command_keeps_odd_paths_and_this_runs_options_as_single_words(summary):
    inventory = ["/my site/$(x)", "/it's"]
    text = summary("audit", {"wn": host([finding("cgroup-v1")])}, inventory, repeated_options=["-e", "@a b.yml"])
    assert shlex.split(advised(text, ["cgroup-v1"])[0])[1:] == [
        *("-i", inventory[0], "-i", inventory[1], "roost.htcondor.rollout", "--limit", "wn"),
        *("-e", "@a b.yml", "-e", "roost_rollout_reboot=true"),
    ]


def test_a_merged_report_has_a_command_for_each_inventory(summary, tmp_path):
    for site in "ab":
        summary("audit", {f"wn-{site}": host([finding("orphan-process")])}, [f"/{site}"], tmp_path / site)
    text = as_text(merge_reports(Request("merge", tmp_path / "pool"), [f"{tmp_path}/[ab]"])[1])
    assert advised(text, ["orphan-process"]) == [
        f"ansible-playbook -i /{site} roost.htcondor.repair --limit wn-{site}" for site in "ab"
    ]


def test_a_later_run_leaves_an_earlier_commands_nodes_for_a_month(summary, tmp_path):
    def command(count):
        hosts = {f"wn{number:03}": host([finding("orphan-process")]) for number in range(count)}
        return advised(summary("audit", hosts), ["orphan-process"])[0]

    first = command(40)
    (path,) = (tmp_path / "limits").iterdir()
    assert (len(limit_of(command(50))), len(limit_of(first))) == (50, 40)
    os.utime(path, (0, 0))
    command(50)
    assert not path.exists()


def test_an_effect_stands_behind_its_cause_unless_that_is_waived(summary):
    found = [effect("memory-unenforced", "controller-missing"), finding("controller-missing")]
    text = summary("audit", {"wn": host(found)})
    assert ("controller-missing, and so memory-unenforced, on wn" in text, "roost_accept_limits" in text) == (
        True,
        False,
    )
    waivers = parse_waivers([{"match": "rule == 'controller-missing'", "reason": "a container"}])
    assert "critical  memory-unenforced on wn" in summary("audit", {"wn": host(found)}, waivers=waivers)


@pytest.mark.parametrize(
    ("playbook", "check_mode", "first"),
    [("repair", False, "Nothing was repaired."), ("harden", True, "Nothing would be changed.")],
)
def test_a_run_that_did_nothing_says_so_first_and_gives_standing_findings_one_line(
    summary, playbook, check_mode, first
):
    part = host([finding("delegation-off"), finding("cgroup-v1"), finding("cron-open")])
    said, also, _ = filter(None, summary(playbook, {"wn": part}, check_mode=check_mode).splitlines())
    assert (said, also) == (first, "Also found, on 1 node: critical delegation-off; warning cgroup-v1.")


def test_what_is_new_after_a_change_is_told_in_full_but_never_with_the_advice_to_run_it_again(summary):
    summary("audit", {"wn": host([])})
    text = summary("harden", {"wn": host([finding("service-down"), finding("kill-mode-unsafe")])})
    assert ("critical  service-down on wn" in text, "ansible-playbook" in text) == (True, False)


def test_one_jobs_story_comes_first_and_the_reach_of_the_logs_needs_v(summary):
    died = job_exit("7.0", 1000, evidence=[f"line {number}" for number in range(9)])
    part = explained([died], "7.0", sources=[{"source": "StarterLog", "since": "2026-01-01"}])
    text = summary("explain", {"wn": part})
    assert (text.startswith("wn: memory-limit: job 7.0 died"), length(text), "reaches back" in text) == (True, 5, False)
    text = summary("explain", {"wn": part}, is_verbose=True)
    assert ("line 8" in text, "reaches back" in text) == (True, True)


def test_a_job_that_ended_well_at_last_is_told_with_the_evidence_of_its_failed_run(summary):
    runs = [job_exit("7.0", 1000, evidence=["too big"]), job_exit("7.0", 2000, "exited", evidence=["fine"])]
    text = summary("explain", {"wn": explained(runs, "7.0")})
    assert ("too big" in text, "wn: exited" in text, "fine" in text) == (True, True, False)


def test_a_window_keeps_the_pools_rates_beside_a_single_death_and_says_so_if_it_has_none(summary):
    schedds = schedds_answer(0, [])
    schedds["outcomes"] = [{"by": "cause", "name": "exited", "runs": 9, "failed": 0}]
    assert "0 of 9 runs failed" in summary("explain", {"wn": explained([job_exit("7.0", 1000)])}, schedds=schedds)
    assert summary("explain", {"wn": explained([])}).startswith("No job exit was found.")


def test_a_jobs_text_is_no_template_on_its_way_to_the_next_task():
    lines = [Line("{{ lookup('pipe', 'id') }} {% raw %} \\{", "critical")]
    assert ("{" in to_json(lines), from_json(to_json(lines))) == (False, lines)


def test_results_of_an_earlier_play_are_not_read():
    old, new = {STAMP: "old", "changed": True}, {STAMP: "new", "changed": True}
    look = {STAMP: "new", "audit": {"status": "clean"}, "idle": {"watch": {"changed": False}, "cgroup_v2": {}}}
    left = dict.fromkeys(("roost_watch_result", "roost_failure", "roost_audit_result", "roost_first_audit_result"), old)
    results = of_this_play(
        {**left, "roost_options": {"play": "new"}, "roost_look": look, "roost_cgroup_v2_result": new}
    )
    assert [results[name] for name in left] == [{"changed": False}, None, None, {"status": "clean"}]
    assert results["roost_cgroup_v2_result"] == new


def test_a_command_repeats_the_safeguards_and_files_of_this_run_and_no_password(monkeypatch, tmp_path):
    (tmp_path / "site.yml").write_text("roost_min_age: 1h\n")
    given = [f"@{tmp_path}/site.yml", "roost_exempt_units='a.service, b.service' ansible_become_pass=hunter2"]
    given.append('{"roost_exempt_accounts": ["bob"], "roost_repair_suspects": true}')
    monkeypatch.setattr(context, "CLIARGS", {"extra_vars": given, "remote_user": "admin", "become_ask_pass": True})
    monkeypatch.setattr(load_extra_vars, "extra_vars", None, raising=False)
    assert options_to_repeat(DataLoader()) == [
        *("--ask-become-pass", "--user", "admin", "-e", given[0]),
        *("-e", '{"roost_exempt_accounts": ["bob"]}', "-e", '{"roost_exempt_units": "a.service, b.service"}'),
    ]
