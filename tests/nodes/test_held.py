"""What hangs and leftovers hold on to: mounts, GPUs and scratch space."""

import pytest

from lab import condor, engine, incidents, remedies
from lab.engine import findings

COPIES = "ps -e -o stat=,comm= | grep -v ^Z | grep -cE 'roost-|python3' || true"
UUID = "GPU-c4a646d7-aa14-1dd1-f1b0-57288cda864d"
IN_A_THREAD = "import threading as t; t.Thread(target=open('/mnt/data/direct').read).start()"


def test_each_hung_mount_is_named_with_its_jobs_and_the_audit_leaves_nothing_behind(own_node):
    node = own_node()
    incidents.hung_mount(node, "/mnt/data", "hung")
    incidents.hung_mount(node, "/mnt/software", "hung-too", "lookup")
    node.run("ln -s ../mnt/software /srv/software")
    reading = condor.start_job(node, "cat /mnt/data/direct &")
    threaded = condor.start_job(node, f'python3 -c "{IN_A_THREAD}" &')
    through_a_link = condor.start_job(node, "stat ../../software/release &")
    bystander = condor.start_job(node, "exec 7< /mnt/data/direct")
    node.wait_until("test $(grep -l request_wait_answer /proc/*/task/*/wchan | wc -l) = 3")
    incidents.hung_mount(node, "/var/lib/condor/execute/dir_4000000", "hung-unused", "lookup")

    before = node.run(COPIES)
    for _ in range(2):
        part = engine.audit(node, timeout=8)
        hung = {one["evidence"]["mount"]: one["evidence"]["jobs"] for one in findings(part, "mount-hung")}
        assert hung == {"/mnt/data": [reading.id, threaded.id], "/mnt/software": [through_a_link.id]}
        assert (part["unknowns"], node.run(COPIES)) == ([], before)
    assert node.run("grep -l request_wait_answer /proc/*/task/*/wchan | wc -l") == "3"

    node.run("systemctl stop hung hung-too hung-unused")
    assert findings(engine.audit(node), "mount-hung") == []
    assert [job.finish() for job in (reading, threaded, through_a_link, bystander)] == [0] * 4


@pytest.mark.parametrize("image", ["trixie", pytest.param("forky", marks=pytest.mark.slow)])
def test_an_orphans_gpu_is_named_with_the_job_that_has_it_now(own_node, image):
    """The device has the numbers of a GPU and no driver, so it can be held but not opened for use."""
    node = own_node(image=image, files={"/etc/condor/config.d/50-site": f"MACHINE_RESOURCE_GPUs = {UUID[:12]}\n"})
    node.write("/srv/driver/nvidia/gpus/0000:3b:00.0/information", f"GPU UUID: \t {UUID}\nDevice Minor: \t 2\n")
    node.run("mount --bind /srv/driver /proc/driver; mknod /dev/nvidia2 c 195 2; mknod /dev/nvidiactl c 195 255")
    hold = "import os, time; [os.open(f'/dev/nvidia{end}', os.O_PATH) for end in (2, 'ctl')]; open('held', 'w')"
    holder = f'(setsid env -i python3 -c "{hold}; time.sleep(900)" &); until test -e held; do sleep 0.1; done'
    live = condor.start_job(node, more="request_gpus = 1")
    incidents.orphan(node, holder)

    (orphan,) = findings(engine.audit(node), "orphan-process")
    assert orphan["evidence"]["gpus"] == [{"device": "/dev/nvidia2", "uuid": UUID, "given_to": [f"job {live.id}"]}]
    (repair,) = engine.repair(node, "orphans")["repairs"]
    assert repair["summary"].endswith("/dev/nvidia2 (GPU-c4a646d7) is free now")
    assert live.finish() == 0


def test_a_scratch_folder_that_has_outlived_its_starter_is_reported_and_not_removed(node):
    live = condor.start_job(node)
    folder = "/var/lib/condor/execute/dir_4000000"
    node.run(f"mkdir -p {folder}/tmp; touch -d '3 days ago' {folder}")
    (finding,) = findings(engine.audit(node), "scratch-left")
    assert finding["summary"] == f"the scratch folder {folder} has no starter, and is 3 d old"
    engine.repair(node, "orphans")
    engine.repair(node, "cgroups")
    remedies.follow(node, "scratch-left", by_hand=finding["evidence"]["removal"])
    assert live.finish() == 0
