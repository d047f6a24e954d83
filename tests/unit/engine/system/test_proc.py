import os
import shutil
import subprocess
from signal import SIGKILL

from _engine.base.text import decode
from _engine.system import proc
from _engine.system.proc import Proc
from hypothesis import given
from hypothesis import strategies as st


@given(st.binary(max_size=15) | st.sampled_from([b") Z 9 9 (", b"x\nUid:\t0\t0", b") "]))
def test_a_name_cannot_forge_a_field_of_stat_or_status(name):
    stat = b"42 (" + name + b") S 7 8 " + b"0 " * 14 + b"1 0 999 " + b"0 " * 30
    escaped = name.replace(b"\\", b"\\\\").replace(b"\n", b"\\n")
    process = proc.parse_process(42, stat, b"Name:\t" + escaped + b"\nUid:\t1000\t0\t0\t0\nNSpid:\t42\t1\n")
    assert process[:5] == (42, 7, 8, 1000, 999)
    assert (process.name, process.namespace_depth, process.ended) == (decode(name), 1, False)


@given(st.text(st.characters(exclude_characters="/\n"), max_size=30))
def test_a_sub_cgroups_name_cannot_move_a_process(name):
    assert proc.parse_cgroups(f"4:cpu,cpuacct:/a/{name}\n0::/b/{name}\n") == {
        "cpu": f"/a/{name}",
        "cpuacct": f"/a/{name}",
        "": f"/b/{name}",
    }


def test_a_real_process_while_it_lives_and_after():
    client = Proc()
    with subprocess.Popen(["sh", "-c", "echo; read line"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        process = client.process(child.pid)
        assert (process.ppid, process.uid, process.name) == (os.getpid(), os.getuid(), "sh")
        assert client.strings(child.pid, "cmdline") == ["sh", "-c", "echo; read line"]
        assert client.exe(child.pid) == os.path.realpath(shutil.which("sh"))
        assert (client.owner_of_thread(child.pid), client.wait_mark(child.pid)) == (child.pid, None)
        assert client.cgroups(child.pid) == client.cgroups(os.getpid()) != {}
        assert 0 < client.resident_mb(child.pid) < 50
        assert process.identity in [one.identity for one in client.living()]
        assert process.started / client.ticks_per_second <= client.uptime() + 0.02
        client.signal_once(process, SIGKILL)
    assert child.returncode == -SIGKILL
    gone = (client.process, client.exe_name, client.children, client.parent_if_roots, client.owner_of_thread)
    assert ([ask(child.pid) for ask in gone], client.is_alive(process), client.pin(process)) == (
        [None] * 5,
        False,
        None,
    )


def test_the_last_pid_moves_on_with_each_birth():
    before = proc.Proc().last_pid()
    subprocess.run(["true"], check=True)
    assert proc.Proc().last_pid() != before
