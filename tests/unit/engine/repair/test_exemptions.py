"""Exempt units and cgroups, as people write and mistype them."""

import pytest
from _engine.base.errors import OptionError
from _engine.command.tick import tick
from _engine.model.policy import Policy
from _engine.ownership.exemptions import describe_exemptions
from _engine.repair import record
from _engine.repair.plan import OrphanOptions
from _engine.repair.run import run_repair
from _engine.watch.options import WatchOptions

KEY = "_var_lib_condor_execute_slot1_2@wn.example.org"
TREE = f"/system.slice/htcondor/{KEY}.slice"


@pytest.fixture
def node(node):
    """The orphan 200 is outside HTCondor's service."""
    node.add(200, 1, 40, TREE)
    for pid, cgroup in enumerate(("/system.slice/cron.service", "/user.slice/user-1000.slice/app.slice"), 300):
        node.add(pid, 1, 2, cgroup, uid=0)
    return node


def policy(**options):
    return Policy.parse({"min_age": 0, "exemptions_checked": True, **options})


def repair(node, exempting, warn=None):
    return run_repair(node.system, exempting, OrphanOptions(), False, warn)


@pytest.mark.parametrize(
    "written",
    [
        "/system.slice/htcondor",
        "/sys/fs/cgroup/system.slice/htcondor",
        " /sys/fs/cgroup//system.slice/./htcondor/ ",
        "sys/fs/cgroup/system.slice/htcondor",
        "/sys/fs/cgroup/memory/system.slice/htcondor",
        "/sys/fs/cgroup/cpu,cpuacct/system.slice/htcondor/*",
        "/sys/fs/cgroup/*/htcondor",
        "/sys/fs/cgroup",
        "system.slice/htcondor",
        "htcondor",
        "memory:/system.slice/htcondor",
        "11:name=systemd:/system.slice/htcondor",
        "/elsewhere /system.slice/htcondor",
        f"0::{TREE}/{KEY}.scope",
        f"/sys/fs/cgroup{TREE}/{KEY}.scope/cgroup.procs",
        f"/system.slice/htcondor/{KEY}",
        "*slot1_2@*/payload",
    ],
)
def test_a_cgroup_is_exempt_however_it_is_written(node, written):
    exempting = policy(exempt_cgroups=[written])
    (spared,) = repair(node, exempting)["spared"]
    assert (spared["reason"].endswith("is exempt"), node.signals) == (True, [])
    assert WatchOptions.from_text(WatchOptions(exempting).to_text()).policy == exempting


@pytest.mark.parametrize(
    ("option", "typed", "meant"),
    [
        ("exempt_cgroups", "/htcondor", "/system.slice/htcondor"),
        ("exempt_cgroups", "/sys/fs/cgroup/system.slice/htcodnor", "/system.slice/htcondor"),
        ("exempt_cgroups", "/system.slice/HTCondor/*", "/system.slice/htcondor/*"),
        ("exempt_cgroups", "/system.slice/condor.service/htcondor", "/system.slice/htcondor"),
        ("exempt_cgroups", "/sytem.slice/htcondor", "/system.slice/htcondor"),
        ("exempt_cgroups", "/batch/htcondor", "/system.slice/htcondor"),
        ("exempt_cgroups", "/system.slice/htcondor/slot1_2", TREE),
        ("exempt_cgroups", "*slot1_2@wn", TREE),
        ("exempt_cgroups", "*slto1_2@*", TREE),
        ("exempt_cgroups", "/system.slice/cron", "/system.slice/cron.service"),
        ("exempt_units", "crond.service", "cron.service"),
        ("exempt_units", "Cron.scope", "cron.service"),
        ("exempt_units", "corn.*", "cron.service"),
        ("exempt_units", "htcondor.service", "condor.service"),
    ],
)
def test_a_near_miss_stops_the_repair(node, option, typed, meant):
    with pytest.raises(OptionError) as stop:
        repair(node, policy(**{option: [typed]}))
    assert (f"roost_{option}" in str(stop.value), f"mean {meant!r}" in str(stop.value)) == (True, True)
    assert node.signals == []


@pytest.mark.parametrize(
    ("option", "entries"),
    [
        ("exempt_cgroups", ["/system.slice/htcondor/*slot1_3@*"]),
        ("exempt_cgroups", ["*slot1_2@other.example.org*"]),
        ("exempt_cgroups", ["/user.slice/user-1001.slice/app.slice"]),
        ("exempt_units", ["backup.service"]),
        ("exempt_units", ["crond.service", "cron.service"]),
        ("exempt_units", ["condor.service"]),
        ("exempt_cgroups", ["/system.slice/condor.service"]),
    ],
)
def test_one_that_protects_nothing_is_named_before_the_first_signal(node, monkeypatch, option, entries):
    told, logged = [], []
    monkeypatch.setattr(record, "write_syslog", logged.extend)
    repair(node, policy(**{option: entries}), lambda warning: told.append((warning, list(node.signals))))
    ((warning, signals_by_then),) = told
    assert (repr(entries[0]) in warning, signals_by_then, logged[0]) == (True, [], warning)
    assert 200 not in node.processes


def test_a_base_that_no_job_has_used_yet_is_no_near_miss_of_the_service(fake_node):
    (described,) = describe_exemptions(fake_node().facts(policy(exempt_cgroups=["/htcondor"])))
    assert (described["matches"], described["meant"]) == (False, None)


def test_the_timer_repairs_nothing_at_a_near_miss_and_still_audits(node):
    result = tick(node.system, WatchOptions(policy(exempt_units=["crond.service"]), repair=True))
    assert ("did you mean 'cron.service'" in result["refusal"], result["status"], node.signals) == (
        True,
        "findings",
        [],
    )


@pytest.mark.parametrize(
    "stored",
    [{"exempt_accounts": ["alice", "elsewhere"]}, {"exempt_cgroups": [TREE]}, {"exempt_units": ["system.slice"]}],
)
def test_a_run_cannot_take_from_what_the_node_exempts(node, stored):
    given = Policy.parse({"min_age": 0, "exempt_accounts": [], "exempt_units": ["cron.service"]})
    assert (len(repair(node, given.with_exemptions_of(policy(**stored)))["spared"]), node.signals) == (1, [])


def test_a_stored_account_that_is_for_other_nodes_stops_nothing(node):
    given = Policy.parse({"min_age": 0})
    assert repair(node, given.with_exemptions_of(policy(exempt_accounts=["elsewhere"])))["changed"]
