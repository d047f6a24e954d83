import pytest
from ansible_collections.roost.htcondor.plugins.module_utils._engine.base.errors import RoostError
from ansible_collections.roost.htcondor.plugins.plugin_utils._options.scope import (
    PARTS,
    check_hosts,
    chosen_parts,
    count_slices,
)

SLICED = {"awx_workflow_job_name": "Nightly", "awx_job_template_name": "Nightly"}


@pytest.mark.parametrize(("playbook", "tag"), [(playbook, tag) for playbook in PARTS for tag in PARTS[playbook]])
def test_each_tag_chooses_or_skips_its_part_alone(playbook, tag):
    assert chosen_parts(playbook, ["always"], [tag], []) == [tag]
    assert {*PARTS[playbook]} - {*chosen_parts(playbook, ["always"], ["all"], [tag])} == {tag}


@pytest.mark.parametrize(
    ("inherited", "run", "count"),
    [(["site"], ["site"], 2), ([], ["other"], 0), ([], ["always"], 0), (["never", "x"], ["all"], 0)],
)
def test_the_tags_of_the_site(inherited, run, count):
    assert len(chosen_parts("repair", ["always", *inherited], run, [])) == count


def test_hosts_outside_roost_hosts_stop_the_play():
    check_hosts(["wn1"], ["wn1", "wn2"])
    with pytest.raises(RoostError, match="does not cover db"):
        check_hosts(["wn1", "db"], ["wn1"])


@pytest.mark.parametrize(
    ("playbook", "given", "variables", "says"),
    [
        ("rollout", None, SLICED, "cannot be sliced"),
        ("rollout", 3, {}, "cannot be sliced"),
        ("repair", None, SLICED, "Set roost_slices"),
        ("audit", 0, {}, "1 or more"),
    ],
)
def test_slices_are_refused_where_a_limit_cannot_hold(playbook, given, variables, says):
    with pytest.raises(RoostError, match=says):
        count_slices(playbook, given, variables)


def test_slices_that_may_run():
    assert (count_slices("repair", 3, SLICED), count_slices("audit", None, SLICED)) == (3, 1)
    assert count_slices("rollout", 1, SLICED) == count_slices("rollout", None, {**SLICED, "awx_job_template_name": "x"})
