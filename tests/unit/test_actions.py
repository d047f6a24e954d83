"""What the action plugins share, in this process."""

import base64
import json

import pytest
from ansible.parsing.dataloader import DataLoader
from ansible.template import Templar
from ansible_collections.roost.htcondor.plugins.plugin_utils._actions import begin, bpf_objects
from ansible_collections.roost.htcondor.plugins.plugin_utils._model.playbooks import AUDIT, HARDEN, REPAIR
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.write import Request

from lab.host import CHECKOUT

REPORT = CHECKOUT / "tests/released/056f644/report.json"


class HostVars(dict):
    raw_get = dict.get


def play_with(**variables):
    hosts = {"inventory_hostname": "wn1", "ansible_play_hosts_all": ["wn1", "wn2"]}
    return {**hosts, "hostvars": HostVars(wn1={}, wn2=variables)}


def test_a_near_miss_stops_only_a_playbook_that_changes_nodes(capsys):
    task_vars = play_with(roost_exempt_acounts=["bob"])
    begin.check_variables(AUDIT, task_vars, Templar(DataLoader()))
    assert "roost_exempt_acounts" in capsys.readouterr().err
    with pytest.raises(Exception, match="did you mean roost_exempt_accounts"):
        begin.check_variables(REPAIR, task_vars, Templar(DataLoader()))


def test_a_name_that_nothing_reads_is_told(capsys):
    begin.check_variables(REPAIR, play_with(roost_rack=3), Templar(DataLoader()))
    assert "roost_rack" in capsys.readouterr().err


def test_the_parts_that_tags_choose_and_name(capsys):
    def parts(*run):
        return begin.choose_parts(REPAIR, ["always"], {"ansible_run_tags": run, "ansible_skip_tags": []})

    assert parts("all") == {"chosen": ["orphans", "cgroups"], "named": []}
    assert parts("cgroups") == {"chosen": ["cgroups"], "named": ["cgroups"]}
    assert parts("other")["chosen"] == []
    assert "orphans, cgroups" in capsys.readouterr().err


def test_a_host_that_the_reviewed_report_lacks_has_nothing_to_repair():
    host, part = next((name, one) for name, one in json.loads(REPORT.read_text())["hosts"].items() if one["findings"])
    assert begin.reviewed_keys(REPORT, [host, "new"]) == {host: [one["key"] for one in part["findings"]], "new": []}


def test_a_report_to_compare_with_is_read_before_any_change(tmp_path):
    begin.check_folder(HARDEN, Request("harden", tmp_path, compare_with=REPORT), ["wn1"])
    with pytest.raises(Exception, match=r"gone\.json cannot be read"):
        begin.check_folder(HARDEN, Request("harden", tmp_path, compare_with=tmp_path / "gone.json"), ["wn1"])


def test_the_fence_is_shipped_and_only_such_an_object_is_taken(tmp_path):
    program = bpf_objects.encoded_fence(None)
    (tmp_path / "fence.o").write_bytes(base64.b64decode(program))
    assert bpf_objects.encoded_fence(str(tmp_path / "fence.o")) == program
    with pytest.raises(Exception, match="is not a BPF object"):
        bpf_objects.encoded_fence("/bin/true")
    with pytest.raises(Exception, match="cannot be read"):
        bpf_objects.encoded_fence(str(tmp_path / "gone.o"))
