import pytest
from _engine.harden.roles import systemd_delegation

from rollouts import step


@pytest.fixture
def node(node):
    """It has been hardened, and a restart is pending."""
    step(node.without_delegation(), "enlist")
    assert step(node, "harden")["followup"] == "harden"
    node.apply("systemd_delegation", lambda run: systemd_delegation.decide(run.facts))
    step(node, "hardened")
    return node
