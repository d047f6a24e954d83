"""Configurations of the kinds that sites publish get the findings that they deserve, and no false alarm."""

import pytest

from lab import condor, engine, incidents
from lab.engine import findings

SITE = "/etc/condor/config.d/50-site"
# A container has no controllers.
OF_THE_LAB = ("controller-missing",)
PARTITIONABLE = "NUM_SLOTS = 1\nNUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_1 = cpus=100%,auto\nSLOT_TYPE_1_PARTITIONABLE = TRUE\n"
SITES = {
    "stock": ("", []),
    "puppet-module-on-el7-values": (
        PARTITIONABLE + "BASE_CGROUP = /system.slice/condor.service\nCGROUP_MEMORY_LIMIT_POLICY = soft\n"
        "USE_PID_NAMESPACES = true\nUPDATE_INTERVAL = $RANDOM_INTEGER(200, 400)\nMEMORY = 1.2 * $(DETECTED_MEMORY)\n",
        ["base-cgroup-wrong", "memory-unenforced"],
    ),
    "puppet-module-with-containers": (
        PARTITIONABLE + "BASE_CGROUP = htcondor\nCGROUP_MEMORY_LIMIT_POLICY = hard\nSINGULARITY_JOB = true\n"
        'SINGULARITY_IMAGE_EXPR = "/cvmfs/images/el9"\nMOUNT_UNDER_SCRATCH = /tmp,/var/tmp\n',
        [],
    ),
    "osg-with-an-account-for-each-dynamic-slot": (
        "".join(f"SLOT1_{n}_USER = slot{n}\n" for n in range(1, 9))
        + "STARTER_ALLOW_RUNAS_OWNER = false\nDEDICATED_EXECUTE_ACCOUNT_REGEXP = slot[0-9]+\n",
        [],
    ),
    "osg-with-accounts-from-static-days": (
        "".join(f"SLOT{n}_USER = slot{n}\n" for n in range(1, 9)) + "DEDICATED_EXECUTE_ACCOUNT_REGEXP = slot[0-9]+\n",
        ["slot-user-unused"],
    ),
    "more-cores-than-accounts": ("SLOT1_1_USER = slot1\nSLOT1_2_USER = slot2\n", ["slot-user-unused"]),
    "quattor-with-a-custom-limit-over-several-lines": (
        "CGROUP_MEMORY_LIMIT_POLICY = custom\nCGROUP_HARD_MEMORY_LIMIT_EXPR @=end\n  2 *\n  Memory\n@end\n"
        "START @=end\n  (NODE_IS_HEALTHY =?= true)\n  || true\n@end\n",
        [],
    ),
    "quattor-with-a-soft-limit": (
        "CGROUP_MEMORY_LIMIT_POLICY = custom\nCGROUP_SOFT_MEMORY_LIMIT_EXPR = Memory\n",
        ["memory-unenforced", "setting-ignored"],
    ),
    "usegalaxy-with-docker": (
        PARTITIONABLE + "SOFT_UID_DOMAIN = true\nDOCKER_VOLUMES = DATA\nDOCKER_VOLUME_DIR_DATA = /data\n"
        "CLAIM_PARTITIONABLE_LEFTOVERS = true\nRESERVED_MEMORY = 512\nCGROUP_MEMORY_LIMIT_POLICY = hard\n",
        [],
    ),
    "everyone-as-nobody-and-dedicated": (
        "STARTER_ALLOW_RUNAS_OWNER = false\nEXECUTE_LOGIN_IS_DEDICATED = true\n",
        ["shared-account-dedicated"],
    ),
}
BY_SLOT_NAME = """
STARTER_ALLOW_RUNAS_OWNER = false
NOBODY_SLOT_USER = $(STARTER_SLOT_NAME)
EXECUTE_LOGIN_IS_DEDICATED = true
"""


@pytest.fixture(scope="module")
def image():
    return "forky"


def alarms(node):
    part = engine.audit(node)
    assert part["unknowns"] == []
    return sorted(
        one["rule"] for one in part["findings"] if one["severity"] != "info" and one["rule"] not in OF_THE_LAB
    )


@pytest.mark.parametrize(("settings", "expected"), SITES.values(), ids=SITES)
def test_a_site_gets_exactly_its_findings(shared_node, settings, expected):
    shared_node.write(SITE, settings)
    try:
        assert alarms(shared_node) == expected
    finally:
        shared_node.run(f"rm {SITE}")


@pytest.mark.parametrize(("append", "account"), [("Slot", "slot1_1"), ("", "nobody")])
def test_accounts_named_after_slots_are_judged_as_the_starter_has_them(own_node, append, account):
    settings = BY_SLOT_NAME + (f"STARTER_LOG_NAME_APPEND = {append}\n" if append else "")
    node = own_node(image="forky", files={SITE: settings})
    node.run("useradd slot1_1")
    job = condor.start_job(node)
    assert node.run(f"ps -o user= -p {job.pid}") == account
    expected = [] if append else ["shared-account-dedicated", "slot-user-unused"]
    assert [rule for rule in alarms(node) if rule != "memory-unenforced"] == expected


@pytest.mark.slow
def test_a_container_that_htcondor_starts_has_no_pilot_to_protect(own_node):
    settings = (
        'SINGULARITY = /usr/local/bin/apptainer\nSINGULARITY_JOB = true\nSINGULARITY_IMAGE_EXPR = "/srv/sandbox"\n'
        'SINGULARITY_BIND_EXPR = "/usr /srv/jobs /sys"\nSINGULARITY_RUN_TEST_BEFORE_JOB = false\n'
        "SINGULARITY_USE_PID_NAMESPACES = true\nSINGULARITY_TEST_SANDBOX_TIMEOUT = 30\n"
    )
    node = own_node(image="apptainer", files={SITE: settings})
    node.write("/usr/local/bin/apptainer", '#!/bin/sh\nPATH=/opt/apptainer/bin:/usr/bin exec apptainer "$@"\n', "755")
    node.run(f"mkdir -p /srv/jobs; {incidents.SANDBOX}")
    condor.restart(node)
    condor.start_job(node, "sleep 7000 &")
    assert node.run("grep NSpid /proc/$(pgrep -fx 'sleep 7000')/status").count("\t") == 2
    assert findings(engine.audit(node), "process-group-spans-namespaces") == []
