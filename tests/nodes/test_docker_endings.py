"""Jobs that fail in real Docker get their causes on the node."""

import pytest

from lab import deaths, engine


@pytest.mark.slow
@pytest.mark.parametrize("image", ["trixie-docker", "forky-docker"])
def test_each_ending_gets_its_cause(own_node, image):
    node = own_node(image=image)
    jobs = deaths.plant_in_docker(node)
    told = {kind: engine.explain(node, job=job)["exits"] for kind, job in jobs.items()}
    for kind, code in {"good": 0, "exit-1": 1, "exit-255": 255}.items():
        assert [(one["cause"], one["exit_code"]) for one in told[kind]] == [("exited", code)]
    for kind in ("create-failed", "bad-image-name", "pull-failed"):
        assert [one["cause"] for one in told[kind]] == ["start-failed"]
    for kind in ("killed", "docker-kill"):
        assert ["signal 9" in one["summary"] for one in told[kind]] == [True]
    assert [one["cause"] for one in told["removed"]] == ["removed-or-evicted"]
