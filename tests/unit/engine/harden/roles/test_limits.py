"""No limit begins, and no process group, without the site's word."""

import pytest
from _engine.harden.limits import Consent, Limit, started_by_cgroup_v2
from _engine.model.condor_files import SETTINGS_FILE
from _engine.model.node import UNIFIED, Layout

from fakes.condor import FOLDER
from fakes.tools import DROP_INS, ENTRY, FakeGrubby
from roles import ACCEPTED, NO_WORD, delegate, move_to_v2, settings

OURS, DROP_IN = f"{FOLDER}/{SETTINGS_FILE}", f"{DROP_INS}/zz-roost.conf"
POLICY = "CGROUP_MEMORY_LIMIT_POLICY"


def declined(result):
    found = [one for one in result["findings"] if one["key"].endswith(":limits")]
    assert all("roost_accept_limits: true" in one["remedy"] for one in found)
    return " ".join(one["summary"] for one in found)


def start_job_without_a_limit(node):
    node.start_job()
    path = node.placement[101]
    node.cgroups[path] = node.cgroups[path]._replace(files={})


@pytest.mark.parametrize("base", ["", "/system.slice/condor.service", "system.slice/condor.service"])
@pytest.mark.parametrize("requested", [{}, {"BASE_CGROUP": "jobs"}])
def test_job_cgroups_are_declined_with_the_count_of_jobs_over_their_request(node, base, requested):
    node.configure(f"BASE_CGROUP = {base}")
    start_job_without_a_limit(node)
    said = declined(settings(node, requested, accept_limits=False))
    assert "would start a limit on each job's memory" in said
    assert "1 of 1 running job use more" in said
    assert OURS not in node.files.texts


@pytest.mark.parametrize(
    ("requested", "accept_limits"), [({}, True), ({POLICY: "hard"}, False), ({POLICY: "none"}, False)]
)
def test_job_cgroups_come_with_the_sites_word_and_then_stay(node, requested, accept_limits):
    node.configure("BASE_CGROUP =")
    assert declined(settings(node, requested, accept_limits)) == ""
    assert "BASE_CGROUP = htcondor" in node.files.texts[OURS]
    assert not settings(node, {}, accept_limits=False)["changed"]


def test_without_a_memory_limit_job_cgroups_still_need_the_sites_word(node):
    node.configure(f"BASE_CGROUP =\n{POLICY} = none\nPREEMPT = MemoryUsage > Memory")
    assert "would start shares of the CPU and a stricter count of memory:" in declined(settings(node, {}, False))


def test_one_slot_type_with_a_limit_is_enough(node):
    node.configure(f"BASE_CGROUP =\n{POLICY} = none\nSLOT_TYPE_2 = cpus=1\nSLOT_TYPE_2.{POLICY} = hard")
    assert "a limit on each job's memory" in declined(settings(node, {}, accept_limits=False))


def test_a_memory_policy_does_not_accept_the_hiding_of_gpus(node):
    node.files.texts["/dev/nvidia0"] = ""
    node.configure("BASE_CGROUP =")
    assert "would start the hiding of other jobs' GPUs:" in declined(settings(node, {POLICY: "hard"}, False))


def test_another_base_starts_no_limit(node):
    assert settings(node, {"BASE_CGROUP": "jobs"}, accept_limits=False)["changes"] == [f"create {OURS}"]


@pytest.mark.parametrize(("in_container", "is_declined"), [(True, False), (False, True)])
def test_only_a_container_is_sure_to_stay_without_the_controller(node, in_container, is_declined):
    node.cgroups["/"] = node.cgroups["/"]._replace(files={"cgroup.controllers": "cpu"})
    node.files.texts.update({"/run/systemd/container": ""} if in_container else {})
    node.configure("BASE_CGROUP =")
    assert bool(declined(settings(node, {}, accept_limits=False))) == is_declined


def test_a_stricter_policy_counts_the_jobs_over_their_request(node):
    node.configure(f"{POLICY} = none")
    node.start_job()
    assert settings(node, {POLICY: "hard"}, accept_limits=False)["notes"][0].startswith("1 of 1 running job use more")


def test_the_sites_process_groups_stay_until_it_asks(node):
    node.configure("USE_PROCESS_GROUPS = false")
    assert not settings(node, {})["changed"]
    assert settings(node, {"USE_PROCESS_GROUPS": "true"})["changes"] == [f"create {OURS}"]


def test_delegation_is_declined_and_the_rest_of_the_drop_in_is_not(node):
    start_job_without_a_limit(node.without_delegation())
    node.files.texts[f"{DROP_INS}/site.conf"] += "KillMode=process\n"
    node.systemd.reload()
    assert "left out Delegate, which would start a limit" in declined(delegate(node, NO_WORD))
    assert node.files.texts[DROP_IN].endswith("[Service]\nKillMode=mixed\n")


@pytest.mark.parametrize(
    ("prepare", "consent"),
    [
        (lambda node: None, ACCEPTED),
        (lambda node: None, Consent(memory_policy="hard")),
        (lambda node: settings(node, {POLICY: "hard"}), NO_WORD),
        (lambda node: settings(node, {POLICY: "none"}), NO_WORD),
        (lambda node: node.configure("BASE_CGROUP ="), NO_WORD),
        (lambda node: node.start_job(), NO_WORD),
    ],
    ids=["accepted", "asked-for", "asked-for-earlier", "no-policy", "no-cgroups", "jobs-have-limits"],
)
def test_delegation_goes_ahead(node, prepare, consent):
    prepare(node.without_delegation())
    assert (declined(delegate(node, consent)), node.systemd.service["Delegate"]) == ("", "yes")


def test_delegation_that_is_installed_stays(node):
    delegate(node.without_delegation(), ACCEPTED, defer_reload=True)
    assert delegate(node, NO_WORD)["changes"] == ["systemctl daemon-reload"]


@pytest.mark.parametrize("limit", ["MemoryMax=1000", "CPUQuotaPerSecUSec=2s", "DevicePolicy=closed", "TasksMax=40000"])
def test_jobs_are_not_moved_under_the_limits_of_the_service(node, limit):
    node.files.texts[f"{DROP_INS}/site.conf"] = f"[Service]\nDelegateSubgroup=\n{limit}\n"
    node.systemd.reload()
    assert "DelegateSubgroup, which would start the limits of" in declined(
        delegate(node, Consent(memory_policy="hard"))
    )
    assert delegate(node, ACCEPTED)["changed"]


@pytest.mark.parametrize(
    ("hierarchies", "site", "starts"),
    [
        (("cpu", "memory"), "", set()),
        (("cpu",), "", {Limit.MEMORY, Limit.SHARES}),
        (("cpu", "memory"), "BASE_CGROUP = /htcondor", {Limit.MEMORY, Limit.SHARES}),
        (("cpu", "memory"), "DISABLE_SWAP_FOR_JOB = true", {Limit.SWAP}),
    ],
)
def test_what_the_move_to_cgroup_v2_would_start(fake_node, hierarchies, site, starts):
    node = fake_node("25.0.11")
    node.configure(site)
    facts = node.facts()
    census = facts.node.census._replace(layout=Layout("hybrid", hierarchies, UNIFIED))
    assert started_by_cgroup_v2(facts._replace(node=facts.node._replace(census=census))) == starts


def test_the_move_to_cgroup_v2_is_declined_until_its_limits_are_accepted(node):
    grubby = node.deadline.tools["grubby"] = FakeGrubby("systemd.unified_cgroup_hierarchy=0")
    node.layout = Layout("hybrid", (UNIFIED,), UNIFIED)
    node.files.texts.update({"/usr/bin/grubby": "", ENTRY: "", "/proc/cmdline": " ".join(grubby.arguments)})
    refused = move_to_v2(node, consent=NO_WORD)
    assert ("left out the move to cgroup v2" in declined(refused), refused["changed"]) == (True, False)
    assert move_to_v2(node, consent=ACCEPTED)["pending"] == "reboot"
