"""How many nodes one run of the playbook close may close."""

import pytest
from ansible_collections.roost.htcondor.plugins.plugin_utils._rollout.bounds import (
    THE_POOL,
    bounds_of,
    refusal_to_close,
)

NODES = [f"wn{number:02}" for number in range(40)]
GROUPS = {"rack1": NODES[:20], "rack2": NODES[20:]}


@pytest.mark.parametrize(
    ("hosts", "patterns", "says"),
    [
        (NODES[:4], {THE_POOL: "10%"}, None),
        (NODES[:5], {THE_POOL: "10%"}, "add -e roost_rollout_max_closed=5"),
        (NODES, {THE_POOL: "10%"}, "this run is for 40 nodes (wn[00-39])"),
        (NODES, {THE_POOL: "100%"}, None),
        (NODES[19:21], {THE_POOL: "10%", "rack*": "1"}, None),
        (NODES[:2], {THE_POOL: "10%", "rack*": "1"}, "the bound of rack1 allows 1"),
    ],
)
def test_more_than_a_bound_needs_a_word(hosts, patterns, says):
    refusal = refusal_to_close(hosts, bounds_of(patterns, GROUPS, NODES))
    assert says in refusal if says else refusal is None
