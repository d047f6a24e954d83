"""How explain and the startd's record tell the ends of real jobs, in Docker and beside the starter's other children."""

import pytest

from lab import condor, deaths, engine

pytestmark = pytest.mark.slow
SITE = """
DEBUG_TIME_FORMAT = "%Y-%m-%dT%H:%M:%S%z "
ALL_DEBUG = D_SUB_SECOND
FILETRANSFER_PLUGINS = /srv/slow-plugin, /srv/broken-plugin
SITE_HOOK_JOB_EXIT = /usr/local/bin/hook
"""
SLOW_PLUGIN = """#!/bin/sh
test "$1" = -classad && exec printf '%s\\n' 'MultipleFileSupport = true' 'SupportedMethods = "slow"'
exec sleep 600
"""


@pytest.fixture(params=["trixie", "forky"])
def image(request):
    return request.param


@pytest.fixture
def site(own_node, image):
    node = own_node(image=image, files={"/etc/condor/config.d/40-site": SITE})
    node.write("/srv/slow-plugin", SLOW_PLUGIN, "755")
    node.write("/srv/broken-plugin", "#!/bin/sh\nexit 1\n", "755")
    node.write("/usr/local/bin/hook", "#!/bin/sh\ncat > /dev/null; exit 4\n", "755")
    condor.restart(node)
    return node


def await_starters(node):
    node.wait_until("! pgrep -x condor_starter")


def endings(node, job, log_dir=None):
    asking = f"result = as_json(explain(system(), Query({job!r}), {log_dir!r}))"
    result = engine.call(node, f"from _engine.explain.run import Query, explain\n{asking}")
    return [(one["cause"], one["exit_code"]) for one in result["exits"]]


def test_jobs_in_real_docker(own_node, image):
    node = own_node(image=f"{image}-docker")
    jobs = deaths.plant_in_docker(node)
    await_starters(node)
    exits = {one["job"]: one for one in engine.explain(node)["exits"]}
    assert {kind: exits[job]["cause"] for kind, job in jobs.items() if job in exits} == {
        **dict.fromkeys(("killed", "docker-kill"), "unknown"),
        "removed": "removed-or-evicted",
        **dict.fromkeys(("create-failed", "bad-image-name", "pull-failed"), "start-failed"),
    }
    for kind in ("create-failed", "pull-failed"):
        assert (exits[jobs[kind]]["exit_code"], "repair" in exits[jobs[kind]]["advice"]) == (None, False)
    assert [endings(node, jobs[kind]) for kind in ("good", "exit-255")] == [[("exited", 0)], [("exited", 255)]]


def test_scripts_a_hook_and_a_broken_plugin_under_a_sites_time_format(site, image):
    jobs = {
        ("exited", 0): condor.queue_shell(site, "true", more='+PreCmd = "/bin/false"\n+PostCmd = "/bin/false"'),
        ("exited", 5): condor.queue_shell(site, "exit 5 # x, putting job on hold"),
        ("unknown", 143): condor.queue_shell(site, "sleep 99 & sleep 1; kill $!; wait $!"),
    }
    if image != "trixie":  # There an exit hook freezes the whole node, which the rule job-hook-unsafe is about.
        jobs["exited", 3] = condor.queue_shell(site, "exit 3", more='+HookKeyword = "SITE"\nshould_transfer_files = no')
    for cluster in jobs.values():
        condor.await_queue(site, cluster)
    await_starters(site)
    site.run("mkdir /run/ticket; cp /var/log/condor/ShadowLog /run/ticket")
    for ending, cluster in jobs.items():
        assert endings(site, cluster) == [ending]
        assert endings(site, cluster, log_dir="/run/ticket") == [ending]
    assert [one["exit_code"] for one in engine.explain(site)["exits"]] == [143]
    absent = engine.explain(site, job="4711.0")
    assert (absent["status"], "was not found. The logs reach back" in absent["unknowns"][0]["reason"]) == (
        "unknown",
        True,
    )


def test_jobs_that_are_removed_during_their_input_transfer_have_not_failed(site):
    cluster = condor.queue_shell(site, "true", count=6, more="transfer_input_files = slow://store/events")
    site.wait_until("test $(pgrep -cfx 'sleep 600') = 6")
    site.run(f"condor_rm {cluster}")
    site.wait_until("test $(grep -c '^[*]' /var/log/condor/startd_history) = 6")
    assert engine.findings(engine.audit(site), "jobs-failing") == []
    assert [one["cause"] for one in engine.explain(site)["exits"]] == ["removed-or-evicted"] * 6


def test_a_removal_after_a_cancelled_drain_is_no_eviction(site):
    job = condor.start_job(site, more="+MaxJobRetirementTime = 9999")
    site.write("/etc/condor/config.d/50-site", "MAXJOBRETIREMENTTIME = 9999\n")
    site.run("condor_reconfig")
    site.wait_until("condor_config_val -startd MAXJOBRETIREMENTTIME | grep 9999")
    site.run(f"condor_drain -graceful slot1@{site.name}")
    site.wait_until("grep 'Busy -> Retiring' /var/log/condor/StartLog")
    site.run(f"condor_drain -cancel slot1@{site.name}")
    job.remove()
    await_starters(site)
    (removed,) = engine.explain(site)["exits"]
    assert "from the submit side" in removed["summary"]
