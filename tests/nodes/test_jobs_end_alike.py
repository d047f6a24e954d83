"""No job can tell that a default harden or a default rollout has been on its node."""

import pytest

from lab import condor, endings, incidents, lifecycle, playbooks

SITE = "/etc/condor/config.d/50-site"
WRAPPER = "/usr/local/bin/site-wrapper"
# Each job asks for 64 MB.
GREEDY = "dd if=/dev/zero of=/dev/null bs=250M count=1"
OWN_CGROUP = "/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)"
KINDS = {
    "well": "exit 0",
    "code": "exit 3",
    "not_executable": "",
    "not_found": "exec /no/such/program",
    "daemon": "(setsid env -i sleep 30 </dev/null >/dev/null 2>&1 &)",
    "exec_setsid": "exec setsid sh -c 'sleep 1; exit 3'",
    "setsid_child": "setsid sh -c 'exit 3'",
    "setsid_call": "exec python3 -ISc 'import os; os.setsid()'",
    "setpgid_call": "exec python3 -ISc 'import os; os.setpgid(0, 0)'",
    "leads_its_group": "test $(cut -d ' ' -f 5 /proc/self/stat) = $$",
    # Each has a signal of its own. Where jobs share a process group, the second one's reaches the first.
    "signals_its_group": "trap 'exit 7' URG; /bin/kill -URG -- -$$; exit 0",
    "signals_group_0": "trap 'exit 7' WINCH; kill -WINCH 0; exit 0",
    "timeout": "exec timeout 1 sleep 30",
    "kills_itself": "kill -KILL $$",
    "terminates_itself": "kill -TERM $$; exit 5",
    "crashes": "ulimit -c 0; kill -SEGV $$; exit 5",
    "pid_is_unique": "test $$ -gt 20",
    "knows_its_parent": "grep -qx condor_starter /proc/$PPID/comm",
    "sees_the_node": "pgrep -x condor_startd",
    "over_its_memory": f"exec {GREEDY}",
    "child_over_its_memory": f"{GREEDY}; sleep 1; exit 4",
    "sizes_its_heap": f"! grep -s '[0-9]' {OWN_CGROUP}/memory.max",
    "many_processes": "for n in $(seq 50); do sleep 1 & done; wait",
    "counts_cores": "exit $(nproc)",
}
NO_CGROUPS, NO_GROUPS = "BASE_CGROUP =\n", "USE_PROCESS_GROUPS = false\n"
POLICY = "CGROUP_MEMORY_LIMIT_POLICY"
SITES = {
    "stock": {},
    "no-process-groups": {SITE: NO_GROUPS},
    "no-job-cgroups": {SITE: NO_CGROUPS},
    "neither": {SITE: NO_CGROUPS + NO_GROUPS, **incidents.NO_DELEGATION},
    "no-delegation": incidents.NO_DELEGATION,
    "wrapper": {SITE: f"{NO_CGROUPS}USER_JOB_WRAPPER = {WRAPPER}\n"},
    "policy-none": {SITE: f"{NO_CGROUPS}{POLICY} = none\n"},
    "policy-custom": {SITE: f"{NO_CGROUPS}{POLICY} = custom\nCGROUP_HARD_MEMORY_LIMIT_EXPR = 2 * RequestMemory\n"},
}


def ended_with(code):
    return ["4", "false", str(code)]


def check_that_jobs_end_alike(node):
    """Returns how they ended. What a run leaves pending comes into force at the site's next restart."""
    node.write(WRAPPER, '#!/bin/sh\n"$@"\n', "755")
    before = endings.of_each_kind(node, node, KINDS)
    assert (before["well"].split()[:3], before["code"].split()[:3]) == (ended_with(0), ended_with(3))
    # A soak would only wait, since no job comes meanwhile.
    for playbook, variables in (("harden", {}), ("rollout", {"rollout_soak_timeout": 0})):
        part = playbooks.run(playbook, "-l", node.name, **variables).host(node)
        assert endings.of_each_kind(node, node, KINDS) == before, f"after {playbook}"
        if part["pending"]:
            condor.restart(node)
            assert endings.of_each_kind(node, node, KINDS) == before, f"after {playbook} and a restart"
        if part["changes"]:
            playbooks.run("revert", "-l", node.name)
            condor.restart(node)
    return {kind: told.split() for kind, told in before.items()}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("image", "site"),
    [
        *(("trixie", site) for site in ("stock", "no-process-groups", "no-job-cgroups", "no-delegation")),
        *(("forky", site) for site in ("stock", "neither", "wrapper", "policy-none")),
    ],
)
def test_on_each_site(own_node, image, site):
    told = check_that_jobs_end_alike(own_node(image=image, files=SITES[site]))
    setsid_forks = site not in ("no-process-groups", "neither", "wrapper")
    assert told["exec_setsid"][:3] == ended_with(0 if setsid_forks else 3)


@pytest.fixture(scope="module")
def machine():
    with lifecycle.temporary("limits", lifecycle.Spec(vm=True)) as node:
        yield node


@pytest.mark.vm
@pytest.mark.parametrize("site", ["stock", "no-job-cgroups", "no-delegation", "policy-none", "policy-custom"])
def test_where_memory_limits_bite(machine, site):
    machine.run(f"rm -f {SITE} {incidents.DROP_IN}")
    for path, content in SITES[site].items():
        machine.write(path, content)
    condor.restart(machine)
    told = check_that_jobs_end_alike(machine)
    if site == "stock":
        assert (told["over_its_memory"][0], told["over_its_memory"][4]) == ("5", "34")
    elif NO_CGROUPS in SITES[site].get(SITE, ""):
        assert told["over_its_memory"][:3] == ended_with(0)
