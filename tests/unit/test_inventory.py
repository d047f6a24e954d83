"""From the collector's ads to hosts, and where they differ from an inventory's."""

import sys

import classad2
import pytest
from ansible_collections.roost.htcondor.plugins.module_utils._engine.base.errors import RoostError
from ansible_collections.roost.htcondor.plugins.plugin_utils._pool.machines import (
    Selection,
    ask_collector,
    is_host_name,
    machines_in,
)
from ansible_collections.roost.htcondor.plugins.plugin_utils._report.collector import (
    BothLists,
    both_lists,
    disagreement,
    in_words,
)


def ad(text):
    return classad2.ClassAd(f"[{text}]")


def test_a_machine_is_one_host_with_the_cores_of_all_its_startds():
    slots = [("WN1", "<a>", 8), ("wn1", "<a>", 8), ("wn1", "<b>", 4), ("wn2", "<c>", '"many"')]
    machines = machines_in(ad(f'Machine="{name}"; MyAddress="{at}"; TotalCpus={cpus}') for name, at, cpus in slots)
    assert {name: (one["startds"], one["cores"]) for name, one in machines.items()} == {"wn1": (2, 12), "wn2": (1, 0)}


def test_values_are_numbers_or_text():
    given = ad('Machine="a"; A=1+1; B={1}; C=[ansible_host="x"]; D=2.5; E=true; F="x\\ny"; G=undefined; H=real("NaN")')
    values = machines_in([given], "ABCDEFGHI")["a"]["attributes"]
    assert [type(value) for value in values.values()][:6] == [str, str, str, float, bool, str]
    assert (values["A"], "\n" in values["F"], values["G"], values["I"]) == ("1 + 1", False, None, None)
    assert isinstance(values["H"], str)  # JSON has no NaN.


@pytest.mark.parametrize(
    ("text", "selection", "matches"),
    [
        ("", Selection(), True),
        ("Absent=true", Selection(), False),
        ("Absent=true", Selection(include_absent=True), True),
        ('GLIDEIN_Site="x"', Selection(), False),
        ("IS_GLIDEIN=true", Selection(include_glideins=True), True),
        ("Absent=true; A=1", Selection("A == 2 || A == 1"), False),
        ("DynamicSlot=true; A=1", Selection("A == 1"), True),
    ],
)
def test_which_ads_are_asked_for(text, selection, matches):
    assert classad2.ExprTree(selection.expression()).eval(ad(text)) is matches


@pytest.mark.parametrize(
    "name",
    ["", "-oProxyCommand=id", "{{ 1 }}", "a b", "a'b", "root@a", "a:22", "a,b", "a[1:2]", "a\n", "../a", "a" * 254],
)
def test_text_that_is_no_name(name):
    assert not is_host_name(name)


@pytest.mark.parametrize("name", ["all", "localhost", "localhost.lan", "127.0.0.1", "2130706433", "0x7f.1", "0.0.0.0"])
def test_names_that_mean_the_controller_or_every_host(name):
    assert not is_host_name(name)


@pytest.mark.parametrize("name", ["a", "wn-01.example.org", "wn_1", "192.0.2.7", "007.example.org", "allen"])
def test_host_names(name):
    assert is_host_name(name)


def test_without_the_bindings_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "htcondor2", None)
    with pytest.raises(RoostError, match="pip install htcondor"):
        ask_collector("unused", Selection())


def test_short_and_full_names_agree_and_other_domains_do_not():
    names = ["wn1", "WN2.a.org", "wn3.a.org", "gone"]
    found = disagreement(BothLists([*names, "db"], ["wn1.a.org", "wn2", "wn3.b.org", "new"]), names)
    assert (found["not_in_collector"], found["not_in_inventory"]) == (["wn3.a.org", "gone"], ["new", "wn3.b.org"])


def test_a_collector_that_did_not_answer_is_no_empty_pool():
    found = disagreement(BothLists(["wn1"], error="down"), ["wn1"])
    assert found == {"not_in_collector": [], "not_in_inventory": [], "error": "down"}


def inventory(files, sources=2, **of_group):
    """Each host with the file that first named it. Those whose names begin with wn are advertised."""
    return {
        "groups": {"all": list(files), "htcondor_execute": [name for name in files if name.startswith("wn")]},
        "hostvars": {name: {"inventory_file": file, **of_group} for name, file in files.items()},
        "ansible_inventory_sources": ["source"] * sources,
    }


def test_the_plugin_after_the_sites_inventory_gives_both_lists():
    files = {"wn1": "site.ini", "gone": "site.ini", "wn2": "pool.htcondor.yml"}
    found = disagreement(both_lists(None, 60, inventory(files, htcondor_is_whole_pool=True)), files)
    assert in_words(found) == [
        "In the inventory, but not in the collector: gone",
        "In the collector, but not in the inventory: wn2",
    ]
    constrained = both_lists(None, 60, inventory(files, htcondor_is_whole_pool=False))
    assert disagreement(constrained, files)["not_in_collector"] == []


@pytest.mark.parametrize(
    "task_vars",
    [
        inventory({"wn1": "pool.htcondor.yml"}, sources=1, htcondor_is_whole_pool=True),
        inventory({"wn1": "a.htcondor.yml", "wn2": "b.htcondor.yml"}, htcondor_is_whole_pool=True),
        inventory({"wn1": "site.ini", "db": "other.ini"}),
    ],
    ids=["only the plugin", "two pools", "the site's own group"],
)
def test_one_list_is_compared_with_nothing(task_vars):
    assert both_lists(None, 60, task_vars) is None


def test_a_pool_that_cannot_be_asked_is_told(monkeypatch):
    monkeypatch.setitem(sys.modules, "htcondor2", None)
    (line,) = in_words(disagreement(both_lists("unused", 60, inventory({"wn1": "site.ini"})), ["wn1"]))
    assert line.startswith("Not compared with the collector: asking the pool needs")
