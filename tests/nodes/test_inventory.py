"""The collector as the inventory, from the installed package."""

import itertools
import json
import re

import pytest

from lab import incidents, lifecycle, playbooks, pool
from lab.lifecycle import Spec
from lab.node import running_nodes
from tools.stranger import Stranger

FILE = "plugin: roost.htcondor.collector\npool: 192.0.2.1\n"
SERIALS = itertools.count()
CANARY = "{{ lookup('pipe', 'touch ran') }} ' $(touch ran)"


@pytest.fixture(
    scope="module",
    params=[
        ("trixie", "tarball", playbooks.OLDEST),
        pytest.param(("forky", "git", playbooks.NEWEST), marks=pytest.mark.slow),
    ],
    ids=["23.9.6", "25.14.1"],
)
def site(request, tmp_path_factory):
    image, source, ansible = request.param
    rack = {"/etc/condor/config.d/40-site": 'Rack = "r1"\nSTARTD_ATTRS = Rack\n'}
    manager, nodes = pool.start_pool(
        "cm", {"wn1": Spec(image, files=rack | incidents.NO_DELEGATION), "wn2": Spec(image)}
    )
    user = Stranger(tmp_path_factory.mktemp("site"), ansible)
    user.sit_beside(manager)
    user.install(source)
    user.inventory = user.folder / "pool.htcondor.yml"
    yield user, manager
    for node in (*nodes, manager):
        lifecycle.stop(node)


@pytest.fixture
def user(site):
    site[0].inventory.write_text(FILE)
    return site[0]


@pytest.fixture
def advertise(site):
    manager = site[1]

    def send(name, machine, **more):
        serial = next(SERIALS)
        ad = {"MyType": "Machine", "Name": name, "Machine": machine, "MyAddress": "<192.0.2.9:1>", "Serial": serial}
        manager.run(
            "condor_advertise UPDATE_STARTD_AD", "".join(f"{k} = {json.dumps(v)}\n" for k, v in (ad | more).items())
        )
        manager.wait_until(f"condor_status -af Serial | grep -x {serial}")

    def advertise(machine, **more):
        names.append(f"extra@{len(names)}")
        send(names[-1], machine, **more)

    names = []
    yield advertise
    for name in names:
        send(name, "gone-by", IS_GLIDEIN=True)


def listing(user, more=""):
    user.inventory.write_text(FILE + more)
    said = user.run("ansible-inventory", "-i", user.inventory, "--list", "--output", "listed.json")
    return json.loads((user.folder / "listed.json").read_text()), said


def test_the_audit_is_of_exactly_the_execute_nodes(user, advertise):
    advertise("pilot", GLIDEIN_Site="elsewhere")
    hosts, _ = user.play("audit")
    assert {name: bool(host["rules_evaluated"]) for name, host in hosts.items()} == {"wn1": True, "wn2": True}
    assert "pilot" in listing(user, "include_glideins: yes\n")[0]["htcondor_execute"]["hosts"]


def test_variables_and_groups(user, advertise):
    advertise("sick", RoostStatus="findings", RoostRules="orphan-process,made-up")
    more = "attributes: [Rack]\ncompose: {twice: htcondor_cores * 2}\ngroups: {big: htcondor_cores > 1}\n"
    found, _ = listing(user, more + "keyed_groups: [{key: htcondor_attributes.Rack, prefix: rack}]\n")
    groups = {name: found[name]["hosts"] for name in found.keys() - {"_meta", "all", "htcondor_execute"}}
    assert groups == {
        "big": ["wn1", "wn2"],
        "rack_r1": ["wn1"],
        "roost_findings": ["sick"],
        "roost_orphan_process": ["sick"],
    }
    # Before ansible-core 2.19, compose gives text in every inventory plugin.
    assert int(found["_meta"]["hostvars"]["wn1"]["twice"]) == 16
    assert listing(user, 'constraint: Rack == "r1"\n')[0]["htcondor_execute"]["hosts"] == ["wn1"]


def test_what_an_advertiser_writes_stays_text_also_from_the_cache(user, advertise):
    for name in ("-oProxyCommand=touch ran", CANARY, 'a"b', "localhost", "htcondor_execute"):
        advertise(name)
    advertise("odd", Rack=CANARY, OpSysAndVer=CANARY, RoostRules=CANARY, ansible_connection="local")
    more = "attributes: [Rack, ansible_connection]\ncompose: {rack: htcondor_attributes.Rack}\n"
    more += "cache: true\ncache_plugin: jsonfile\ncache_connection: cache\n"
    found, said = listing(user, more + "keyed_groups: [{key: htcondor_system}]\n")
    assert (found["htcondor_execute"]["hosts"], "whose names are no host names" in " ".join(said.split())) == (
        ["odd", "wn1", "wn2"],
        True,
    )
    assert "ansible_connection" not in found["_meta"]["hostvars"]["odd"]
    advertise("later")
    message = json.dumps({"msg": "{{ [rack, htcondor_system, htcondor_roost.RoostRules] }}"})
    shown = user.run("ansible", "-i", user.inventory, "odd:later", "-m", "debug", "-a", message)
    assert (shown.partition("odd |")[2].count(CANARY), "later |" in shown, (user.folder / "ran").exists()) == (
        3,
        False,
        False,
    )


def test_the_report_says_where_the_two_disagree(user):
    (user.folder / "site.ini").write_text("wn1\ngone ansible_ssh_common_args='-o ProxyCommand=false'\n")
    for more in (("-i", user.inventory, "-l", "wn1,gone"), ("-e", "roost_pool=192.0.2.1")):
        said = user.run("ansible-playbook", "-i", "site.ini", *more, "roost.htcondor.audit")
        found = playbooks.last_report(user.folder / "roost-report")["collector"]
        assert found == {"not_in_collector": ["gone"], "not_in_inventory": ["wn2"], "error": None}
        assert "In the collector, but not in the inventory: wn2" in said


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (FILE.replace(".1\n", ".1:1\n"), "is down or has refused the query: Failed communication"),
        (FILE + "constraint: Rack ==\n", "no ClassAd expression"),
        (FILE + "constrain: 'true'\n", "no option constrain"),
        ("plugin: roost.htcondor.collector\n", "setting: pool|config 'pool'"),
    ],
)
def test_a_mistake_is_an_error_and_no_empty_pool(user, text, says):
    user.inventory.write_text(text)
    said = user.run("ansible-playbook", "-i", user.inventory, "roost.htcondor.audit", status=1)
    assert re.search(says, " ".join(said.split()))


def test_a_collector_that_refuses_is_an_error(site, user):
    manager = site[1]
    manager.write("/etc/condor/config.d/50-deny", "COLLECTOR.DENY_READ = *\n")
    manager.run("condor_reconfig")
    try:
        manager.wait_until("! condor_status")
        said = user.run("ansible-playbook", "-i", user.inventory, "roost.htcondor.audit", status=1)
    finally:
        manager.run("rm /etc/condor/config.d/50-deny; condor_reconfig")
        manager.wait_until("condor_status")
    assert "has refused the query: Failed communication" in " ".join(said.split())


@pytest.mark.slow
def test_a_node_that_has_left_the_collector_is_named(user, site):
    def lost(playbook, *more, status=0):
        said = user.run(
            "ansible-playbook", "-i", user.inventory, f"roost.htcondor.{playbook}", *folder, *more, status=status
        )
        names = [node["node"] for node in playbooks.last_report(user.folder / "lost")["lost"]]
        assert ("Left the collector: wn2 (last seen at" in said) == (names == ["wn2"])
        return names

    folder = ("-e", "roost_report_dir=lost")
    manager = site[1]
    (node,) = [node for node in running_nodes() if node.name == "wn2"]
    assert lost("audit") == []
    user.inventory.write_text(FILE + 'constraint: Rack == "r1"\n')
    assert lost("audit") == []
    user.inventory.write_text(FILE)
    node.run("systemctl stop condor")
    try:
        manager.wait_until("! condor_status -af Machine | grep -x wn2")
        assert lost("audit") == ["wn2"]
        assert lost("progress") == ["wn2"]
        assert lost("rollout", "--check") == ["wn2"]
    finally:
        node.run("systemctl start condor")
        manager.wait_until("condor_status -af Machine | grep -x wn2")
    assert lost("audit") == []
