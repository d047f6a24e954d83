import os

import pytest
from _engine.base.errors import UnreadableError
from _engine.model.node import UNIFIED, Cgroup, Layout
from _engine.system import cgroups
from _engine.system.cgroups import Cgroups


def test_layouts():
    def mount(place, kind, options):
        return f"1 0 0:1 / /sys/fs/cgroup{place} rw - {kind} x {options}\n"

    v1 = (
        mount("", "tmpfs", "ro")
        + mount("/memory", "cgroup", "rw,memory")
        + mount("/cpu,cpuacct", "cgroup", "rw,cpu,cpuacct")
    )
    layouts = [
        cgroups.parse_layout(text) for text in (mount("", "cgroup2", "ro"), v1, v1 + mount("/unified", "cgroup2", "rw"))
    ]
    assert [(layout.mode, layout.read_only) for layout in layouts] == [("v2", True), ("v1", False), ("hybrid", False)]
    assert layouts[1].job_hierarchies == ("memory", "cpu")
    with pytest.raises(UnreadableError, match="no cgroup file system"):
        cgroups.parse_layout("")


JOB = "htcondor/condor_execute_slot1_1@wn"


@pytest.fixture
def mount(tmp_path, monkeypatch):
    """Plain folders, in place of the hierarchy."""
    monkeypatch.setattr(cgroups, "MOUNT", str(tmp_path))
    # Unlike cgroupfs, not every file system counts a folder's folders in its links.
    monkeypatch.setattr(cgroups, "_children", lambda folder: [one.name for one in os.scandir(folder) if one.is_dir()])
    (tmp_path / JOB / "inner/deeper").mkdir(parents=True)
    return tmp_path


def walk():
    return {one.path: one for one in Cgroups().walk(Layout("v2", (UNIFIED,), UNIFIED))}


def test_a_job_cgroup_stands_for_all_below_it(mount):
    for path, text in (("cgroup.procs", "5\n"), ("inner/deeper/cgroup.procs", "7\n"), ("memory.max", "")):
        (mount / JOB / path).write_text(text)
    Cgroups().write(UNIFIED, f"/{JOB}", "memory.max", "max\n")
    top = max(walk().values(), key=lambda one: len(one.pids))
    assert (top.pids, Cgroups().pids_within(top), Cgroups().exists(top)) == ((5, 7), [5, 7], True)
    assert (f"/{JOB}/inner" in walk(), (mount / JOB / "memory.max").read_text()) == (False, "max\n")


@pytest.mark.parametrize(("answers", "left"), [([0], 3), ([1, 0], 2), ([1, 1, 0], 1), ([1, 1, 1], 0)])
def test_it_asks_before_each_rmdir(mount, answers, left):
    cgroup = Cgroup(UNIFIED, f"/{JOB}", inode=(mount / JOB).stat().st_ino)
    assert Cgroups().remove(cgroup, lambda _: answers.pop(0)) == (left == 0)
    assert len(list((mount / "htcondor").rglob("*"))) == left


def test_a_cgroup_that_was_made_anew_is_another(mount):
    earlier = Cgroup(UNIFIED, f"/{JOB}", inode=(mount / JOB).stat().st_ino + 1)
    assert (Cgroups().remove(earlier, lambda _: True), (mount / JOB / "inner/deeper").is_dir()) == (False, True)


@pytest.mark.parametrize("name", ["pids.max", "memory.max", "memory.events", "cgroup.stat"])
def test_a_sub_cgroup_with_the_name_of_a_control_file(mount, name):
    (mount / JOB / name).mkdir()
    assert (walk()[f"/{JOB}"].files, walk()[f"/{JOB}"].descendants) == ({}, 3)
