from lab import engine, incidents, memo, playbooks, pool
from lab.engine import findings


def test_it_came_up_on_v2_with_its_other_arguments(host):
    assert {"cpu", "io", "memory", "pids"} <= set(host.file("/sys/fs/cgroup/cgroup.controllers").content_string.split())
    now = host.file("/proc/cmdline").content_string
    kept = [one for one in memo.recall("arguments") if "cgroup" not in one.lower()]
    assert set(kept) | {"cgroup_disable=rdma", "systemd.unified_cgroup_hierarchy=1"} <= set(now.split())
    assert 'site.note="a b"' in now or '"site.note=a b"' in now


def test_it_was_closed_across_the_reboot_and_is_open_now(node):
    part = playbooks.reports_of("rollout")[1]["hosts"][node.name]
    steps = [step for step in part["rollout"]["steps"] if step != "update-grub"]
    assert steps == ["close to new jobs", "reboot", "reopen", "verified"]
    assert findings(part, "cgroup-v1", "controller-disabled", "next-boot-differs") == []
    assert pool.takes_jobs(node)


def test_a_job_over_its_memory_is_held(node):
    job = incidents.over_its_memory(node)
    assert [died["cause"] for died in engine.explain(node, job=job)["exits"]] == ["memory-limit"]
