import pytest

from lab.node import Node


@pytest.fixture
def node(host):
    """The lab's handle on the host that testinfra is looking at."""
    return Node(host.backend.get_hostname())
