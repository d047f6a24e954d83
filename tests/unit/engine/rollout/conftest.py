import pytest

from roles import delegate
from rollouts import step


@pytest.fixture
def node(node):
    """It has been hardened, and a restart is pending."""
    step(node.without_delegation(), "enlist")
    assert step(node, "harden")["followup"] == "roles"
    delegate(node)
    step(node, "end hardening")
    return node
