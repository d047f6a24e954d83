"""From the kernel's notes to entries. tests/nodes/test_signal_recorder.py has the kernel itself."""

import socket
import struct
import subprocess
import sys
import threading

import pytest
from _engine.base.errors import UnreadableError
from _engine.recorder import service
from _engine.system import clock
from _engine.system.docker_socket import container_name
from _engine.system.zipapp import build_recorder

from signal_records import NOON, TREE

CONTAINER = "ab" * 32
IN_DOCKER = f"/system.slice/docker-{CONTAINER}.scope"
TO_PROCESS, TO_GROUP, FOR_MEMORY = 0, 1, 6


def process(pid, cgroup="/init.scope", starter=0, level=0):
    levels = b"".join(name.encode().ljust(96, b"\0") for name in cgroup.split("/")[1:])
    numbers = (77, starter, 1, 10**9, level, pid, 1, 1000, level)
    return struct.pack("=QIIQQIIII16s64s96s576s", *numbers, b"sh\0left over", b"dash", b"cron", levels)


def note(victim, sender, how=TO_PROCESS):
    return struct.pack("=QIIII16x", 5 * 10**9, 9, 0, 1, 0) + victim + struct.pack("=QI4x", 0, how) + sender


class FakeBpf:
    def __init__(self, *notes):
        self.notes, self.drops = list(notes), {}

    def take(self):
        notes, self.notes = self.notes, []
        return notes

    def entries(self, *_):
        return list(self.drops.items())

    def delete(self, _, key):
        del self.drops[key]


@pytest.fixture(autouse=True)
def _times(monkeypatch):
    monkeypatch.setattr(clock, "booted", lambda: NOON)
    monkeypatch.setattr(clock, "now", lambda: NOON + 10)


def news(*notes, container=None):
    return service.Recorder(FakeBpf(*notes), lambda _: container).news()


def test_a_note_is_read():
    (death,) = news(note(process(501, TREE, 500), process(502, TREE, 500, level=1), TO_GROUP))
    assert (death.time, death.signal, death.how, death.crossed) == (NOON + 5, 9, "group", "outward")
    assert death.sender == (502, 1, 1000, NOON + 1, "sh", "dash", ("cron",), TREE, 500, None)


def test_whoever_runs_when_memory_is_short_is_no_sender():
    (death,) = news(note(process(501, TREE), process(7), FOR_MEMORY))
    assert (death.how, death.sender) == ("memory", None)


def test_only_the_processes_of_jobs_are_kept():
    victims = [process(1, TREE), process(2, starter=500), process(3), process(4, IN_DOCKER)]
    notes = [note(victim, process(9)) for victim in victims]
    assert [death.victim.pid for death in news(*notes, container="web")] == [1, 2]
    in_docker = news(*notes, container="HTCJob12_0_slot1_1_PID600")[-1].victim
    assert (in_docker.pid, in_docker.starter) == (4, 600)


def test_a_jobs_own_cgroups_give_it_no_further_share():
    assert {death.run for death in news(*(note(process(1, f"{TREE}/{name}"), process(9)) for name in "ab"))} == {TREE}


def test_each_drop_is_told_once_and_old_counts_leave_the_kernel(monkeypatch):
    bpf = FakeBpf()
    recorder = service.Recorder(bpf, lambda _: None)
    told = []
    for first, count in ((1, 40), (1, 40), (1, 100), (2, 3)):
        bpf.drops[b"job"] = struct.pack("=QQQ", first, first, count) + process(1, TREE, 500)
        told += [dropped.deaths for dropped in recorder.news()]
    assert (told, recorder.is_counting) == ([40, 60, 3], True)
    monkeypatch.setattr(clock, "now", lambda: NOON + 100)
    assert (recorder.news(), bpf.drops, recorder.is_counting) == ([], {}, False)


@pytest.mark.parametrize("notes", [[], [note(process(2), process(7))], [note(process(2), process(1), TO_GROUP)]])
def test_a_program_that_does_not_name_the_trials_sender_is_not_proven(monkeypatch, notes):
    monkeypatch.setattr(service, "kill_a_child", lambda: (1, 2))
    monkeypatch.setattr(service, "Bpf", lambda *_: FakeBpf(*notes))
    with pytest.raises(UnreadableError, match="trial signal"):
        service.load_and_prove(b"")
    monkeypatch.setattr(service, "Bpf", lambda *_: FakeBpf(*notes, note(process(2), process(1))))
    service.load_and_prove(b"")


@pytest.mark.parametrize(("body", "name"), [(b'{"Name":"/web"}', "web"), (b'{"message":"gone"}', None), (b"", None)])
def test_docker_is_asked_for_a_name(tmp_path, body, name):
    def answer():
        with server.accept()[0] as client:
            client.recv(1000)
            client.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + body)

    with socket.create_server(f"{tmp_path}/docker.sock", family=socket.AF_UNIX) as server:
        threading.Thread(target=answer, daemon=True).start()
        assert container_name(CONTAINER, str(tmp_path)) is None  # Docker is stopped.
        (tmp_path / "docker.pid").touch()
        assert container_name(CONTAINER, str(tmp_path)) == name


def test_the_packed_recorder_has_all_that_it_imports(tmp_path):
    packed = build_recorder(None)
    (tmp_path / "recorder").write_bytes(packed)
    source = f"import sys; sys.path.insert(0, '{tmp_path}/recorder'); import roost_engine.recorder.service"
    subprocess.run([sys.executable, "-IS", "-c", source], check=True)
    assert build_recorder(packed) is packed
