import os
import signal
import subprocess
import sys
from pathlib import Path

from lab import enclosure, playbooks
from lab.host import wait_for
from lab.node import Node


def test_ctrl_c_leaves_no_process_mount_or_cgroup(monkeypatch):
    script = f"echo $ROOST_LAB_STATE; {sys.executable} -m lab up doomed"
    with subprocess.Popen(
        [sys.executable, "-m", "lab", "run", "--", "sh", "-c", script], stdout=subprocess.PIPE, text=True
    ) as lab:
        state = lab.stdout.readline().strip()
        monkeypatch.setenv("ROOST_LAB_STATE", state)
        node = Node("doomed")
        wait_for("the node to boot", node.ssh_config.exists)
        cgroup = enclosure.cgroup_of(node)
        assert enclosure.is_populated(node)
        lab.send_signal(signal.SIGINT)
    assert lab.returncode == 130
    assert not cgroup.exists()
    assert not Path(state).exists()
    assert state not in Path("/proc/self/mountinfo").read_text()
    wait_for("ssh to go", lambda: subprocess.run(["pgrep", "-f", state], check=False).returncode == 1, timeout=10)


def test_a_missing_prerequisite_is_named():
    done = subprocess.run(
        [sys.executable, "-m", "lab", "up", "x"],
        env={**os.environ, "PATH": "/none"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, "install the package systemd-container" in done.stderr) == (1, True)


def test_ansibles_output_is_read_whatever_the_caller_has_set(node, monkeypatch):
    monkeypatch.setenv("ANSIBLE_FORCE_COLOR", "1")
    monkeypatch.setenv("ANSIBLE_CALLBACK_RESULT_FORMAT", "yaml")
    assert playbooks.module(node, "audit_info")["failed"] is False
    assert "\x1b" not in playbooks.run("audit").output
