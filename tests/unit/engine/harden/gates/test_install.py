import pytest
from _engine.harden.endings import BREAKS, CHANGES, Ending, ProbeResult, compare
from _engine.harden.probe import report_probe
from _engine.harden.roles import pid_namespaces
from _engine.model.condor_files import PID_NAMESPACES_FILE, SETTINGS_FILE
from _engine.model.node import UNIFIED, Layout
from _engine.system import clock
from _engine.system.deadline import Output

from constructed import LEAF
from fakes.condor import FOLDER
from roles import settings

OURS, NAMESPACES = f"{FOLDER}/{SETTINGS_FILE}", f"{FOLDER}/{PID_NAMESPACES_FILE}"


def namespaces(node, outright=False):
    return node.apply("pid_namespaces", lambda run: pid_namespaces.decide(run.facts, False, outright))


def said(result):
    return " ".join(f"{one['rule']}: {one['summary']}" for one in result["findings"])


def test_a_setting_is_proven_once_and_check_mode_neither_probes_nor_writes(node):
    node.configure("BASE_CGROUP =")
    before = node.site_files()
    assert (settings(node, {}, check_mode=True)["unproven"], node.site_files(), node.ran("systemd-run")) == (
        True,
        before,
        0,
    )
    assert settings(node, {})["changes"] == [f"create {OURS}"]
    assert (settings(node, {})["changed"], node.ran("systemd-run")) == (False, 2)
    assert (node.revert("condor_settings")["changes"], node.site_files()) == ([f"remove {OURS}"], before)


def test_a_proof_ends_when_the_sites_files_change(node):
    node.namespaces_hide_failures = False
    assert namespaces(node)["changes"] == [f"create {NAMESPACES}"]
    node.files.texts["/srv/wrapper"] = "exec env -i"
    node.configure("USER_JOB_WRAPPER = /srv/wrapper")
    assert namespaces(node)["changes"] == [f"remove {NAMESPACES}"]


def test_a_changed_outcome_is_declined_unless_the_site_asks_outright(node):
    declined = namespaces(node)
    assert (declined["changed"], "would end with exit code 0 without having run" in said(declined)) == (False, True)
    asked = namespaces(node, outright=True)
    assert (asked["changed"], "cannot be executed" in asked["warnings"][0]) == (True, True)
    assert namespaces(node)["changes"] == [f"remove {NAMESPACES}"]


def test_not_even_outright_may_a_job_that_ran_fail(node):
    node.files.texts["/srv/wrapper"] = "exec env -i"
    node.configure("USER_JOB_WRAPPER = /srv/wrapper")
    assert ("did not run" in said(namespaces(node, outright=True)), NAMESPACES in node.files.texts) == (True, False)


def test_the_wrapper_of_a_slot_type_is_probed_too(node):
    node.namespaces_hide_failures, node.files.texts["/srv/wrapper"] = False, "exec env -i"
    node.configure("SLOT_TYPE_2 = cpus=1\nSLOT_TYPE_2.USER_JOB_WRAPPER = /srv/wrapper")
    declined = namespaces(node)
    assert (declined["changed"], [one["rule"] for one in declined["findings"]]) == (False, ["setting-refused"])
    node.configure("SLOT_TYPE_2 = cpus=1")
    assert namespaces(node)["changed"]


@pytest.mark.parametrize(
    ("before", "after", "outcome"),
    [
        (Ending(True, 0), Ending(True, 1), BREAKS),
        (Ending(True, 3), Ending(True), BREAKS),
        (Ending(True, 3), Ending(True, starter_failed=True), BREAKS),
        (Ending(True, 3), Ending(True, signal=9), CHANGES),
        (Ending(True, signal=9), Ending(True, 137), CHANGES),
    ],
)
def test_what_breaks_a_job_and_what_only_changes_it(before, after, outcome):
    assert compare(*(ProbeResult(True, endings={"job": one}) for one in (before, after))).outcome == outcome


def test_where_no_job_runs_anyway_nothing_is_proven(node):
    node.configure("BASE_CGROUP =\nMOUNT_UNDER_SCRATCH = 1 + 2")
    result = settings(node, {})
    assert (result["changed"], said(result)[:16]) == (False, "setting-unproven")


def test_a_setting_that_does_not_do_its_job_is_refused(node):
    assert "no job cgroup" in said(settings(node, {"BASE_CGROUP": ""}))


def test_a_setting_that_arms_a_known_fault_is_left_out_and_taken_back(fake_node):
    node = fake_node("23.9.6")
    node.configure("BASE_CGROUP =\nUSE_PROCESS_GROUPS = false")
    settings(node, {"USE_PROCESS_GROUPS": "true"})
    node.configure("SITE_HOOK_JOB_EXIT = /bin/true", name="60-hook")
    assert "left out BASE_CGROUP = htcondor" in said(settings(node, {}))
    assert node.files.texts[OURS].splitlines()[1:] == ["USE_PROCESS_GROUPS = true"]


def test_the_probe_runs_no_hook_and_starts_no_unit_that_could_move_jobs(node):
    node.configure("STARTER_JOB_HOOK_KEYWORD = SITE")
    answer = node.condor.config_val
    node.deadline.tools["condor_config_val"] = lambda *asked: answer(*asked).replace("KEYWORD = \n", "KEYWORD = SITE\n")
    assert "cannot be overridden" in node.run("probe", lambda run: report_probe(run, {}))[1]["complaint"]
    node.without_delegation().layout = Layout("hybrid", (UNIFIED,), UNIFIED)
    node.start_job()
    assert "could move the running jobs" in node.run("probe", lambda run: report_probe(run, {}))[1]["complaint"]


def test_a_daemon_that_never_got_away_does_not_count_as_cleaned_up(node):
    def run_without_daemon(unit, argv):
        run_probe(unit, argv)
        output = f"/run/{unit}/job/daemon"
        node.files.texts[output] = node.files.texts[output].replace("daemon=detached", "daemon=")

    assert node.run("probe", lambda run: report_probe(run, {}))[1]["daemon_cleaned_up"] is True
    run_probe = node.condor.run_probe
    node.condor.run_probe = run_without_daemon
    assert node.run("probe", lambda run: report_probe(run, {}))[1]["daemon_cleaned_up"] is False


def test_the_probe_takes_no_account_that_has_processes(node):
    node.add(300, 1, 5, "/system.slice/other.service", uid=2)
    assert "is there and idle" in node.run("probe", lambda run: report_probe(run, {}))[1]["complaint"]


def test_an_override_is_named_and_what_the_startd_must_read_is_pending(node):
    node.configure("STARTER.DISABLE_SWAP_FOR_JOB = false")
    result = settings(node, {"DISABLE_SWAP_FOR_JOB": "true", "KILLING_TIMEOUT": "31", "NUM_CPUS": "4"})
    assert "is overridden by STARTER.DISABLE_SWAP_FOR_JOB" in said(result)
    assert [step["step"] for step in result["pending_steps"]] == ["reconfig", "restart"]


def test_rendering_writes_nothing_on_the_node(node):
    node.configure("BASE_CGROUP =")
    before, rendered = node.site_files(), settings(node, {}, render_only=True)["rendered"]
    assert (node.site_files(), "BASE_CGROUP = htcondor" in rendered[SETTINGS_FILE]) == (before, True)


@pytest.mark.parametrize("job_has_cgroup", [True, False])
def test_on_23_0_the_next_real_job_shows_what_the_probe_cannot(fake_node, monkeypatch, job_has_cgroup):
    node = fake_node("23.0.28")
    node.configure("BASE_CGROUP =")
    result = settings(node, {})
    assert (result["changes"], "a real job must show it" in said(result)) == ([f"create {OURS}"], True)
    assert node.ran("systemd-run") == node.ran("_CONDOR_ROOST_PROBE.BASE_CGROUP= ") == 2
    node.start_job()
    node.files.texts["/var/log/condor/StarterLog.slot1_1"] = (
        "1772366400 Starting a VANILLA universe job with ID: 7.0\n1772366400 Create_Process succeeded, pid=101\n"
    )
    assert "a real job must show it" in said(settings(node, {}))  # This one is older than the file.
    monkeypatch.setattr(clock, "now", lambda: 3e9)
    if not job_has_cgroup:
        node.placement[101] = LEAF
    assert said(settings(node, {})).rpartition("settings, ")[2] == ("" if job_has_cgroup else "job 7.0 got no cgroup")


def test_a_query_that_the_startd_denies_is_no_answer(node):
    answer = node.condor.config_val
    denying = Output(1, "", "Can't receive reply")
    node.deadline.tools["condor_config_val"] = lambda words, given: (
        denying if "-address" in words else answer(words, given)
    )
    assert "could not be asked" in settings(node, {"KILLING_TIMEOUT": "31"})["pending_steps"][0]["reason"]


def test_a_role_warns_of_what_it_declines(node):
    result = namespaces(node)
    (finding,) = result["findings"]
    assert (finding["rule"], finding["fix"]) == ("setting-refused", {"by": "administrator"})
    assert result["warnings"] == [f"{finding['summary']}. {finding['remedy']}"]
    assert result["warnings"][0].count("pid_namespaces: ") == 1


def test_a_warning_names_its_role_where_the_finding_does_not(node):
    node.configure("STARTER.DISABLE_SWAP_FOR_JOB = false")
    result = settings(node, {"DISABLE_SWAP_FOR_JOB": "true"})
    (finding,) = result["findings"]
    assert result["warnings"] == [f"condor_settings: {finding['summary']}. {finding['remedy']}"]


def test_a_stored_proof_awaits_a_real_job_in_whatever_words(fake_node):
    node = fake_node("23.0.28")
    node.configure("BASE_CGROUP =")
    settings(node, {})
    ledger = node.system.ledger_file.load()
    ledger.proofs["condor_settings"] = ledger.proofs["condor_settings"]._replace(reason="as another release put it")
    node.system.ledger_file.save(ledger)
    assert [one["rule"] for one in settings(node, {})["findings"]] == ["setting-unproven"]


def test_where_no_probe_can_run_an_installed_file_goes_only_if_it_arms_a_known_fault(fake_node):
    node = fake_node("23.9.6")
    node.configure("BASE_CGROUP =")
    settings(node, {})
    node.configure("MOUNT_UNDER_SCRATCH = 1 + 2", name="60-no-job-runs")
    assert settings(node, {"KILLING_TIMEOUT": "31"})["change_kinds"] == []
    node.configure("SITE_HOOK_JOB_EXIT = /bin/true", name="70-hook")
    assert settings(node, {"KILLING_TIMEOUT": "31"})["change_kinds"] == ["remove-file"]
