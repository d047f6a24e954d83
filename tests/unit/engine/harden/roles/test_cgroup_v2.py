import subprocess

import pytest
from _engine.base.errors import RoostError
from _engine.base.kernel_arguments import argument_changes, split
from _engine.base.stored import LEDGER
from _engine.harden.roles import cgroup_v2
from _engine.model.node import UNIFIED, Layout
from _engine.observe.boot import GRUB_CONFIG, GRUB_SNIPPET
from _engine.system import clock

from fakes.tools import ENTRY, FakeGrubby
from roles import move_to_v2

V1 = "systemd.unified_cgroup_hierarchy=0"
V2 = "systemd.unified_cgroup_hierarchy=1"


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

    snippet = cgroup_v2.grub_snippet(*argument_changes(evaluate(default_grub)))
    assert evaluate(default_grub, snippet) == ("quiet", V2, "cgroup_disable=rdma")


def test_fstab_lines_that_are_in_the_way():
    ours = [
        "cgroup\t/sys/fs/cgroup/memory cgroup memory 0 0\r",
        "none /sys/fs/cgroup cgroup2 ro 0 0",
        "tmpfs /sys/fs/cgroup/ tmpfs rw",
    ]
    others = ["/dev/vda / ext4 ro 0 1", "# cgroup /x cgroup cpu 0 0", "none /sys/fs/cgroup cgroup2 rw 0 0"]
    assert cgroup_v2.fstab_lines("\n".join(others + ours)) == ours


def on_v1(node, grubby):
    node.layout = Layout("hybrid", (UNIFIED,), UNIFIED)
    node.files.texts.update({"/usr/bin/grubby": "", ENTRY: f"options {' '.join(grubby.arguments)}\n"})
    grubby.texts = node.files.texts
    node.files.texts["/proc/cmdline"] = " ".join(grubby.arguments)
    node.deadline.tools["grubby"] = grubby
    return node


def harden(node, edit_boot=True):
    return move_to_v2(node, edit_boot)


def test_grubby_changes_only_the_cgroup_arguments_and_takes_them_back(node):
    grubby = FakeGrubby(f"ro {V1} crashkernel=1G-4G:192M cgroup_disable=memory")
    assert f"remove {V1}" in harden(on_v1(node, grubby), edit_boot=False)["notes"][0]
    assert (harden(node)["pending"], grubby.arguments) == ("reboot", ["ro", "crashkernel=1G-4G:192M", V2])
    assert (harden(node)["changed"], harden(node)["pending"]) == (False, "reboot")
    grubby.arguments.append("later")
    node.revert("cgroup_v2")
    assert sorted(grubby.arguments) == sorted(["ro", V1, "crashkernel=1G-4G:192M", "cgroup_disable=memory", "later"])


def test_a_boot_entry_that_comes_out_wrong_is_put_back(node):
    grubby = FakeGrubby("ro cgroup_disable=memory", ignores="--remove-args")
    with pytest.raises(RoostError, match="would still not be right"):
        harden(on_v1(node, grubby))
    assert LEDGER not in node.files.texts


def test_grub_is_regenerated_and_a_lost_argument_puts_it_back(node):
    def entry(arguments):
        node.files.texts[GRUB_CONFIG] = f"menuentry x {{\nlinux /vmlinuz {arguments}\n}}"

    node.layout = Layout("hybrid", (UNIFIED,), UNIFIED)
    node.deadline.tools["update-grub"] = lambda *_: entry(f"ro {V2 if GRUB_SNIPPET in node.files.texts else V1}")
    entry(f"ro only_here {V1}")
    with pytest.raises(RoostError, match="would lose only_here"):
        harden(node)
    assert "only_here" in node.files.texts[GRUB_CONFIG]
    entry(f"ro {V1}")
    before = node.site_files()
    assert harden(node)["changes"] == [f"create {GRUB_SNIPPET}", "update-grub"]
    assert (node.revert("cgroup_v2")["changes"][-1], node.site_files()) == ("update-grub", before)


@pytest.mark.parametrize(
    ("version", "site", "says"),
    [("9.0.17", "A = 1", "cannot use cgroup v2"), ("23.9.6", "X_HOOK_JOB_EXIT = /bin/true", "kill the whole node")],
)
def test_where_v2_would_do_harm_it_is_refused(fake_node, version, site, says):
    node, grubby = fake_node(version), FakeGrubby(V1)
    node.configure(site)
    assert (says in harden(on_v1(node, grubby))["findings"][0]["summary"], grubby.arguments) == (True, [V1])


def test_revert_gives_back_the_very_bytes_of_what_nobody_else_has_touched(node):
    on_v1(node, FakeGrubby(f"{V1} ro quiet")).files.texts["/etc/default/grub"] = f'GRUB_CMDLINE_LINUX="{V1}"'
    before = node.site_files()
    assert "edit /etc/default/grub" in harden(node)["changes"]
    assert not harden(node)["changed"]
    node.revert("cgroup_v2")
    assert node.site_files() == before


def test_with_a_stale_default_the_first_entry_counts(node):
    grubby = FakeGrubby(V1)
    grubby.known_as = ["--info=ALL"]
    assert (harden(on_v1(node, grubby))["pending"], grubby.arguments) == ("reboot", [V2])


@pytest.mark.parametrize(
    ("entry", "files", "known_as", "says"),
    [
        (V1, {}, [], "not booted from any"),
        (V1, {"/proc/cmdline": f"BOOTIF=01-02 {V1}"}, None, "from the network"),
        ("root=/dev/sda1", {"/proc/cmdline": f"root=live:x {V1}"}, None, "not booted from any"),
        ("ro $tuned_params", {"/boot/grub2/grubenv": f"tuned_params=skew_tick=1 {V1}\n"}, None, "tuned adds"),
    ],
)
def test_where_grubbys_entry_is_not_what_boots_no_reboot_is_pending(node, monkeypatch, entry, files, known_as, says):
    grubby = FakeGrubby(entry)
    grubby.known_as = grubby.known_as if known_as is None else known_as
    on_v1(node, grubby).files.texts.update(files)
    monkeypatch.setattr(clock, "now", lambda: 3e9)
    result = harden(node)
    assert (says in result["findings"][0]["summary"], result["pending"], result["changed"]) == (True, "nothing", False)
