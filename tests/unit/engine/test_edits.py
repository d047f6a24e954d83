"""Edits, their ledger, and the boot loaders."""

import json
import shlex
import subprocess
from dataclasses import replace

import pytest
from _engine import ledger, state
from _engine.deadline import Deadline
from _engine.edits import AddLine, DisableLine, OwnFile, from_data, to_data
from _engine.errors import RoostError, UnreadableError
from _engine.harden import cgroup_v2, pid_namespaces
from _engine.harden.session import Session
from _engine.harden.workspace import Workspace
from _engine.kernel_arguments import split
from _engine.ledger import Ledger
from _engine.observe.boot import parse_grubby
from _engine.policy import Policy
from _engine.text import decode
from hypothesis import given
from hypothesis import strategies as st
from scenes import constructed, recorded

V1 = "systemd.unified_cgroup_hierarchy=0"
V2 = "systemd.unified_cgroup_hierarchy=1"


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setattr(state, "HOME", str(tmp_path / "home"))
    monkeypatch.setattr(ledger, "HOME", str(tmp_path / "home"))
    monkeypatch.setattr(ledger, "PATH", str(tmp_path / "home/ledger.json"))
    return tmp_path / "home"


@given(
    st.none() | st.text("ab \r\n#", max_size=12),
    st.sampled_from([AddLine("f", "new"), DisableLine("f", "a"), OwnFile("f", "ours\n"), OwnFile("f", None)]),
)
def test_an_edit_is_idempotent_and_its_undo_gives_the_same_bytes(text, edit):
    stored = from_data(json.loads(json.dumps(to_data(edit.noting(text)))))
    assert edit.apply(edit.apply(text)) == edit.apply(text)
    assert stored.undo(edit.apply(text)) == text


@given(st.binary())
def test_a_binary_file_survives_the_ledger(raw):
    edit = OwnFile("f", decode(b"\0" + raw))
    assert from_data(json.loads(json.dumps(to_data(edit)))) == edit


def test_a_ledger_of_format_1_is_undone(home, tmp_path):
    (tmp_path / "own").write_text("ours\n")
    (tmp_path / "deny").write_text("early\nalice\nlate\n")
    edits = [
        {"kind": "file", "path": f"{tmp_path}/own", "content": "ours\n", "mode": 420, "before": None},
        {"kind": "add-line", "path": f"{tmp_path}/deny", "line": "alice", "made_file": False, "made_newline": False},
    ]
    home.mkdir()
    (home / "ledger.json").write_text(
        json.dumps({"format": 1, "edits": {"r": edits}, "folders": [], "refusals": {}, "rollout": {}})
    )
    workspace = Workspace(Ledger.load(), Deadline())
    workspace.apply(workspace.plan("r", []))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"deny": "early\nlate\n"}


@pytest.mark.parametrize(("text", "says"), [("{", "is damaged"), ("[]", "is damaged"), ('{"format": 2}', "upgrade")])
def test_a_ledger_that_cannot_be_read_is_named_and_kept(home, text, says):
    home.mkdir()
    (home / "ledger.json").write_text(text)
    with pytest.raises(UnreadableError, match=says):
        Ledger.load()
    assert (home / "ledger.json").read_text() == text


@pytest.mark.parametrize(
    "default_grub",
    [
        f'GRUB_CMDLINE_LINUX="quiet {V1} cgroup_disable=memory,rdma"\n',
        f"GRUB_CMDLINE_LINUX='quiet {V1}'\nGRUB_CMDLINE_LINUX_DEFAULT=cgroup_disable=memory,rdma",
        f'export GRUB_CMDLINE_LINUX="quiet \\\n\t{V1} {V1}" # why\n'
        f'GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX cgroup_disable=memory,rdma"\n',
        "V=0\nGRUB_CMDLINE_LINUX=quiet\\ systemd.unified_cgroup_hierarchy=$V' 'cgroup_disable=\"memory,rdma\"\n",
    ],
    ids=["plain", "single-quotes", "continued", "odd"],
)
def test_any_quoting_in_default_grub_gives_the_same_arguments(default_grub):
    def evaluate(*parts):
        script = "\n".join([*parts, 'echo "$GRUB_CMDLINE_LINUX $GRUB_CMDLINE_LINUX_DEFAULT"'])
        return split(subprocess.check_output(["sh", "-ec", script], text=True))

    snippet = cgroup_v2.grub_snippet(*cgroup_v2.argument_changes(evaluate(default_grub)))
    assert evaluate(default_grub, snippet) == ("quiet", V2, "cgroup_disable=rdma")


def test_fstab_lines_that_are_in_the_way():
    ours = [
        "cgroup\t/sys/fs/cgroup/memory cgroup memory 0 0\r",
        "none /sys/fs/cgroup cgroup2 ro 0 0",
        "tmpfs /sys/fs/cgroup/ tmpfs rw",
    ]
    others = ["/dev/vda / ext4 ro 0 1", "# cgroup /x cgroup cpu 0 0", "none /sys/fs/cgroup cgroup2 rw 0 0"]
    assert cgroup_v2.fstab_lines("\n".join(others + ours)) == ours


class Grubby(Deadline):
    """Answers in the format that grubby(8) documents for --info. The lab has no Enterprise Linux."""

    def __init__(self, arguments, ignores=None):
        super().__init__()
        self.arguments, self.ignores = list(split(arguments)), ignores

    def output(self, program, *options, share=0):
        assert program == "grubby"
        if options == ("--info=DEFAULT",):
            return (
                f'index=0\nkernel="/boot/vmlinuz-5.14.0"\nargs="{" ".join(self.arguments)}"\nroot="/dev/sda1"\nid="x"\n'
            )
        assert options[0] == "--update-kernel=ALL"
        option, _, given = options[1].partition("=")
        if option != self.ignores:
            kept = [one for one in self.arguments if one not in shlex.split(given)]
            self.arguments = kept + (shlex.split(given) if option == "--args" else [])
        return ""


@pytest.fixture
def el_session(home, tmp_path, monkeypatch):
    scene = recorded("23.9.6-v1")

    def read_boot(grubby):
        return replace(
            scene.boot, next_arguments=parse_grubby(grubby.output("grubby", "--info=DEFAULT"))[0], next_source="grubby"
        )

    def start(grubby, version="23.9.6"):
        seen = constructed(scene, settings={"CONDOR_VERSION": version}, boot=read_boot(grubby))
        monkeypatch.setattr(Session, "look", lambda session: setattr(session, "scene", seen))
        return Session(cgroup_v2.ROLE, Policy(), grubby, check_mode=False)

    monkeypatch.setattr(cgroup_v2, "read_boot", read_boot)
    monkeypatch.setattr(cgroup_v2, "FSTAB", str(tmp_path / "fstab"))
    monkeypatch.setattr(cgroup_v2, "_v1_services", list)
    return start


def test_grubby_changes_only_the_cgroup_arguments_and_takes_them_back(el_session):
    grubby = Grubby(f"ro {V1} crashkernel=1G-4G:192M cgroup_disable=memory")
    session = el_session(grubby)
    cgroup_v2.harden(session, edit_boot=True)
    assert (grubby.arguments, session.result()["pending"]) == (["ro", "crashkernel=1G-4G:192M", V2], "reboot")
    again = el_session(grubby)
    cgroup_v2.harden(again, edit_boot=True)
    assert (again.result()["changed"], again.result()["pending"]) == (False, "reboot")

    grubby.arguments.append("later")
    cgroup_v2.restore(el_session(grubby), [])
    assert sorted(grubby.arguments) == sorted(["ro", V1, "crashkernel=1G-4G:192M", "cgroup_disable=memory", "later"])


def test_a_boot_entry_that_comes_out_wrong_is_put_back(el_session):
    grubby = Grubby("ro cgroup_disable=memory", ignores="--remove-args")
    with pytest.raises(RoostError, match="would still not be right"):
        cgroup_v2.harden(el_session(grubby), edit_boot=True)
    assert Ledger.load() == Ledger()


def test_an_htcondor_without_cgroup_v2_is_refused(el_session):
    grubby = Grubby(V1)
    session = el_session(grubby, "9.0.17")
    cgroup_v2.harden(session, edit_boot=True)
    assert (grubby.arguments, session.findings[0]["summary"]) == (
        [V1],
        "cgroup_v2: HTCondor 9.0.17 cannot use cgroup v2",
    )


def test_pid_namespaces_are_guarded_against_the_broken_releases_on_both_sides():
    assert pid_namespaces.guarded_content((25, 0, 1)).splitlines()[1:3] == [
        "if version >= 23.10.1",
        "USE_PID_NAMESPACES = true",
    ]
    assert pid_namespaces.guarded_content((23, 0, 19)).splitlines()[1:3] == [
        "if version >= 23.0.1",
        "if version < 23.7.2",
    ]
