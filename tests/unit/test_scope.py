import pytest
from ansible_collections.roost.htcondor.plugins.module_utils._engine.base.errors import RoostError
from ansible_collections.roost.htcondor.plugins.plugin_utils._model.playbooks import AUDIT, PLAYBOOKS, REPAIR, ROLLOUT
from ansible_collections.roost.htcondor.plugins.plugin_utils._options.scope import check_hosts, count_slices
from ansible_collections.roost.htcondor.plugins.plugin_utils._options.tags import chosen_parts

SLICED = {"awx_workflow_job_name": "Nightly", "awx_job_template_name": "Nightly"}


@pytest.mark.parametrize(("playbook", "tag"), [(one, tag) for one in PLAYBOOKS.values() for tag in one.parts])
def test_each_tag_chooses_or_skips_its_part_alone(playbook, tag):
    assert chosen_parts(playbook, ["always"], [tag], []) == [tag]
    assert {*playbook.parts} - {*chosen_parts(playbook, ["always"], ["all"], [tag])} == {tag}


@pytest.mark.parametrize(
    ("inherited", "run", "count"),
    [
        (["site"], ["site"], 2),
        ([], ["other"], 0),
        ([], ["always"], 0),
        (["never", "x"], ["all"], 0),
        (["never", "x"], ["x"], 2),
        (["never", "x"], ["cgroups"], 0),
        ([], ["tagged"], 2),
        ([], ["untagged"], 0),
    ],
)
def test_the_tags_of_the_site(inherited, run, count):
    assert len(chosen_parts(REPAIR, ["always", *inherited], run, [])) == count


def test_hosts_outside_roost_hosts_stop_the_play():
    check_hosts(["wn1"], ["wn1", "wn2"])
    with pytest.raises(RoostError, match="does not cover db"):
        check_hosts(["wn1", "db"], ["wn1"])


@pytest.mark.parametrize(
    ("playbook", "given", "variables", "says"),
    [
        (ROLLOUT, None, SLICED, "cannot be sliced"),
        (ROLLOUT, 3, {}, "cannot be sliced"),
        (REPAIR, None, SLICED, "Set roost_slices"),
        (AUDIT, 0, {}, "1 or more"),
    ],
)
def test_slices_are_refused_where_a_limit_cannot_hold(playbook, given, variables, says):
    with pytest.raises(RoostError, match=says):
        count_slices(playbook, given, variables)


def test_slices_that_may_run():
    assert (count_slices(REPAIR, 3, SLICED), count_slices(AUDIT, None, SLICED)) == (3, 1)
    assert count_slices(ROLLOUT, 1, SLICED) == count_slices(ROLLOUT, None, {**SLICED, "awx_job_template_name": "x"})
