import os
import signal
import subprocess

import pytest
from _engine.system.pin import Pin, Pins
from _engine.system.proc import Proc


@pytest.fixture
def children():
    started = [subprocess.Popen(["sleep", "600"]) for _ in range(3)]
    yield started
    for child in started:
        child.kill()
        child.wait()


def test_only_what_is_held_now_can_be_signalled_and_nothing_stays_open(children):
    dropped, kept, added = processes = [Proc().process(child.pid) for child in children]
    before = os.listdir("/proc/self/fd")
    pins = Pins(Proc().pin)
    pins.hold([dropped, kept])
    pins.hold([kept, added])
    assert [pins.send(process, signal.SIGTERM) for process in processes] == [False, True, True]
    pins.close()
    assert os.listdir("/proc/self/fd") == before
    children[0].kill()
    assert [-child.wait() for child in children] == [signal.SIGKILL, signal.SIGTERM, signal.SIGTERM]


def test_another_process_with_the_same_pid_is_not_held(children):
    present = Proc().process(children[0].pid)
    earlier = present._replace(started=present.started - 1)
    pins = Pins(Proc().pin)
    pins.hold([earlier])
    assert [pins.send(process, signal.SIGTERM) for process in (earlier, present)] == [False, False]


def test_without_a_pidfd_the_start_is_checked_again_at_the_signal(children, monkeypatch):
    monkeypatch.delattr(os, "pidfd_open", raising=False)
    answers = iter([True, False, True])
    pin = Pin.take(Proc().process(children[0].pid), lambda _: next(answers))
    assert [pin.send(signal.SIGKILL), pin.send(signal.SIGTERM)] == [False, True]
    assert children[0].wait() == -signal.SIGTERM
