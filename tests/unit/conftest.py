import time

import pytest
from _engine.repair import record
from _engine.system import clock
from hypothesis import settings

from fakes.node import FakeNode

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")


@pytest.fixture
def utc(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
def fake_node(monkeypatch):
    """Makes nodes in memory, on which waiting takes no time."""
    slept = []
    monkeypatch.setattr(clock, "sleep", slept.append)
    monkeypatch.setattr(clock, "monotonic", lambda: slept.append(0.001) or sum(slept))
    monkeypatch.setattr(record, "write_syslog", list)
    return FakeNode


@pytest.fixture
def node(fake_node):
    return fake_node()
