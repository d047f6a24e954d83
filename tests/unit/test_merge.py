import json

import pytest
from ansible_collections.roost.htcondor.plugins.module_utils._engine.base.errors import RoostError
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.merge import merge_reports
from ansible_collections.roost.htcondor.plugins.plugin_utils._publish.write import Request, write_report

from tools.fleet import finding, generate, host
from tools.stranger import check_schema


def write(folder, hosts, playbook="audit", day=1):
    tally, _ = write_report(Request(playbook, folder), hosts)
    report = json.loads((folder / "report.json").read_text())
    (folder / "report.json").write_text(json.dumps({**report, "generated_at": f"2026-01-0{day}T00:00:00Z"}, indent=1))
    return tally


def merge(folder, *patterns):
    tally, _ = merge_reports(Request("merge", folder / "pool"), [f"{folder}/{pattern}" for pattern in patterns])
    report = json.loads((folder / "pool/report.json").read_text())
    check_schema(report)
    return tally, report["hosts"]


def test_three_slices_add_up_to_the_whole(tmp_path):
    for number in range(3):
        write(tmp_path / f"slice{number}", list(generate(200, jobs=1))[number::3])
    tally, hosts = merge(tmp_path, "slice*")
    assert (tally.as_data(), len(hosts)) == (write(tmp_path / "whole", generate(200, jobs=1)).as_data(), 200)


def test_the_newest_look_at_a_host_counts(tmp_path):
    write(tmp_path / "a", [("wn1", host([finding("delegation-off")]))], day=2)
    write(tmp_path / "b", [("wn1", host([]))], day=1)
    _, hosts = merge(tmp_path, "a", "b/report.json")
    assert (hosts["wn1"]["status"], hosts["wn1"]["seen_at"]) == ("findings", "2026-01-02T00:00:00Z")


@pytest.mark.parametrize(("other", "says"), [("lost*", "nothing matches"), ("cut", "cut"), ("why", "explain")])
def test_a_slice_that_does_not_fit_is_an_error_and_nothing_is_written(tmp_path, other, says):
    write(tmp_path / "a", [("wn1", host([]))])
    write(tmp_path / "why", [], "explain")
    (tmp_path / "cut").write_text((tmp_path / "a/report.json").read_text()[:200])
    with pytest.raises(RoostError, match=says):
        merge(tmp_path, "a", other)
    assert not (tmp_path / "pool/report.json").exists()
