"""Mounts that hang, the GPUs of orphans, and scratch space that is left."""

import pytest
from _engine.audit.run import judge
from _engine.model.policy import Policy
from _engine.repair.plan import OrphanOptions
from _engine.repair.run import run_repair
from _engine.system import clock

from constructed import EXECUTE, tree_of

FUSE, NFS, IN_D = "request_wait_answer", "rpc_wait_bit_killable", "folio_wait_bit_common"
CWD, PATH = 0xFFFFFF9C, 0x7FFF0000
UUID = "GPU-c4a646d7-aa14-1dd1-f1b0-57288cda864d"
ROOT_MOUNT = 1


def found(node, rule):
    return [finding for finding in judge(node.facts())["findings"] if finding["rule"] == rule]


@pytest.fixture
def node(node):
    node.start_job()
    for number, (point, kind) in enumerate([("/cvmfs/a", "fuse"), ("/cvmfs/b", "fuse"), ("/home", "nfs4")], 51):
        node.mount(point, kind, number)
    node.waits.links = {"root/opt/sw": "../cvmfs/b", "cwd": "/opt"}
    return node


@pytest.mark.parametrize(
    ("place", "arguments", "path", "open_on", "mount"),
    [
        (FUSE, [3, PATH], None, 52, "/cvmfs/b"),
        (FUSE, [PATH, 0], "/cvmfs/a/x", 52, "/cvmfs/a"),
        (FUSE, [CWD, PATH], "sw/lib/x", None, "/cvmfs/b"),
        (FUSE, [CWD, PATH], "../../cvmfs/./a", None, "/cvmfs/a"),
        (FUSE, [], None, 51, "/cvmfs/a"),
        (FUSE, [], None, None, "one of /cvmfs/a, /cvmfs/b"),
        (FUSE, [3, PATH], None, 53, "one of /cvmfs/a, /cvmfs/b"),
        (NFS, [], None, None, "/home"),
        (IN_D, [3, PATH], None, 53, "/home"),
        (IN_D, [3, PATH], None, ROOT_MOUNT, None),
        (IN_D, [], None, 53, None),
        ("fuse_dev_do_read", [3, PATH], None, 51, None),
        ("unix_stream_read_generic", [3, PATH], None, 51, None),
    ],
)
def test_which_mount_is_named(node, place, arguments, path, open_on, mount):
    node.waits.places[101], node.waits.calls[101], node.waits.memory[PATH] = place, arguments, path
    if place == IN_D:
        node.processes[101] = node.processes[101]._replace(state="D")
    if open_on:
        node.waits.open_files[101, 3] = (open_on, None)
    assert [one["evidence"]["mount"] for one in found(node, "mount-hung")] == [mount] * bool(mount)
    assert [name for name in node.waits.asked if name.startswith(("root/cvmfs/a", "root/cvmfs/b"))] == []


def test_a_fuse_mount_without_open_requests_is_ruled_out(node):
    node.waits.places[101] = FUSE
    node.files.texts["/sys/fs/fuse/connections/51/waiting"] = "0\n"
    (finding,) = found(node, "mount-hung")
    assert (finding["evidence"]["mount"], "connections/52/abort" in finding["remedy"]) == ("/cvmfs/b", True)


def test_a_mount_that_answers_however_slowly_is_not_hung(node):
    node.waits.places[101] = FUSE
    node.waits.state_and_switches = lambda _: ("S", clock.monotonic() // 8)
    assert found(node, "mount-hung") == []


def with_gpu_orphan(node, **orphan):
    node.files.texts["/dev/nvidia2"] = ""
    node.files.texts["/proc/driver/nvidia/gpus/x/information"] = f"GPU UUID: \t {UUID}\nDevice Minor: \t 2\n"
    node.add(200, 1, 40, tree_of("slot1_2"), **orphan)
    for descriptor, opened in enumerate([(ROOT_MOUNT, (195, 2)), (ROOT_MOUNT, (195, 255)), (51, (195, 3))]):
        node.waits.open_files[200, descriptor] = opened


@pytest.mark.parametrize(("assigned", "given_to"), [("GPU-c4a646d7, GPU-1", 1), ("GPU-ffff0000", 0), ("CUDA2", 0)])
def test_an_orphan_says_which_gpu_it_holds_and_no_file_on_a_served_mount_is_asked(node, assigned, given_to):
    with_gpu_orphan(node)
    node.condor.slot.update(AssignedGPUs=assigned, JobStart=node.facts().node.census.start_time(node.processes[100]))
    (finding,) = found(node, "orphan-process")
    assert [(gpu["uuid"], len(gpu["given_to"])) for gpu in finding["evidence"]["gpus"]] == [(UUID, given_to)]
    assert "holding the GPU /dev/nvidia2 (GPU-c4a646d7)" in finding["summary"]
    assert (200, 2) not in node.waits.asked


@pytest.mark.parametrize(
    ("state", "other_holder", "free"), [("S", None, True), ("S", 5, True), ("S", 101, False), ("D", None, None)]
)
def test_after_a_repair_it_is_free_only_if_that_was_seen(node, state, other_holder, free):
    with_gpu_orphan(node, state=state, name="deaf")
    node.waits.open_files[other_holder, 9] = (ROOT_MOUNT, (195, 2))
    (repair,) = run_repair(node.system, Policy(min_age=0), OrphanOptions(), check_mode=False)["repairs"]
    assert (repair["gpus"][0]["free"], "is free now" in repair["summary"]) == (free, bool(free))


def plant(node, path, age):
    node.files.touch(path)
    node.files._times[path] = clock.now() - age


def test_only_a_scratch_folder_without_its_starter_is_reported(node):
    node.configure(f"EXECUTE = {EXECUTE}\nSLOT2_EXECUTE = /scratch 2\nSLOT3_EXECUTE = /home/execute")
    for path in (f"{EXECUTE}/dir_100", f"{EXECUTE}/dir_7.recover", "/scratch 2/dir_7", "/home/execute/dir_8"):
        plant(node, path, 7300)
    (finding,) = found(node, "scratch-left")
    assert finding["summary"] == "the scratch folder /scratch 2/dir_7 has no starter, and is 2 h old"
    assert finding["evidence"]["removal"] == "rm -rf --one-file-system '/scratch 2/dir_7'"
    node.program(300, 11, 300, "condor_starter", arguments=None)
    assert found(node, "scratch-left") == []


def test_one_that_the_startd_is_removing_is_not(node, monkeypatch):
    node.configure(f"EXECUTE = {EXECUTE}")
    plant(node, f"{EXECUTE}/dir_7", 1)
    monkeypatch.setattr(clock, "sleep", lambda _: node.files.remove(f"{EXECUTE}/dir_7"))
    assert found(node, "scratch-left") == []


def test_a_logical_volume_that_no_starter_has(node):
    node.configure("STARTD_ENFORCE_DISK_LIMITS = true\nLVM_VOLUME_GROUP_NAME = vg")
    ages = {"slot1_1+11_9": 900, "slot1_1+11_2": 2e6, "slot1_2": 900, "slot1_3": 5, "pool0": 900, "root": 900}
    for name, age in ages.items():
        plant(node, f"/dev/vg/{name}", age)
    removals = [finding["evidence"]["removal"] for finding in found(node, "scratch-left")]
    assert removals == ["lvremove vg/slot1_1+11_2", "lvremove vg/slot1_2"]
