"""Sites unlike the lab's, each with the playbooks that could hurt it.

On each, a live job finishes, the startd stays the same, and each kind of job ends as it did before.
"""

import contextlib

import pytest

from lab import condor, endings, incidents, lifecycle, playbooks, pool
from lab.engine import findings

SITE = "/etc/condor/config.d/50-site"
LATER = "/etc/condor/config.d/60-later"
WRAPPER = "USER_JOB_WRAPPER = /usr/local/bin/site-wrapper\n"
# With these the startd would act on its policy while the rollout waits.
EAGER = "POLLING_INTERVAL = 1\nWANT_SUSPEND = false\nMAXJOBRETIREMENTTIME = 0\n"
ROLLOUT = {"rollout_restart": True, "rollout_poll": 1, "rollout_drain_timeout": 4}
PID_NAMESPACES = "/etc/condor/config.d/99-roost-pid-namespaces.conf"
slow = pytest.mark.slow


class Site:
    def __init__(self, node, schedd):
        self.node, self.schedd = node, schedd
        self.live = None

    def start_job(self):
        self.live = condor.start_job(self.node, incidents.DAEMON, schedd=self.schedd)

    def play(self, playbook, status=0, **variables):
        return playbooks.run(playbook, "-l", self.node.name, status=status, **variables).host(self.node)

    def endings(self):
        return endings.of_each_kind(self.node, self.schedd)

    def startd(self):
        return self.node.run("pgrep -o ^condor_startd")


@contextlib.contextmanager
def unharmed(image, settings="", scripts=None, files=None, prepare="", in_pool=False):
    """Yields a site with a live job. A rollout needs a pool, since it leaves a schedd with jobs alone."""
    spec = lifecycle.Spec(
        image, files={SITE: settings, **(files or {}), **(incidents.NO_DELEGATION if in_pool else {})}
    )
    try:
        if in_pool:
            schedd, (node,) = pool.start_pool("manager", {"site": spec})
        else:
            schedd = node = lifecycle.start("site", spec)
        for name, body in (scripts or {}).items():
            node.write(f"/usr/local/bin/{name}", f"#!/bin/sh\n{body}\n", "755")
        node.run(prepare)
        site = Site(node, schedd)
        before, startd = site.endings(), site.startd()
        assert (before["well"].split()[:3], before["code"].split()[2]) == (["4", "false", "0"], "3")
        site.start_job()
        yield site
        assert (site.endings(), site.startd()) == (before, startd)
        assert node.succeeds("pgrep -u alice -fx 'sleep 9000' -r S")
        assert site.live.finish() == 0
        assert condor.outcome(schedd, site.live.id, "TotalSuspensions") == ["0"]
    finally:
        lifecycle.stop_all()


def refusals(part, rule="setting-refused"):
    return " ".join(f"{one['summary']}. {one['remedy']}" for one in findings(part, rule))


def test_pid_namespaces_are_left_off_without_the_sites_word():
    with unharmed("forky") as site:
        part = site.play("harden")
        assert (part["changes"], refusals(part)) == ([], "")
        assert "roost_pid_namespaces_enabled: true" in refusals(part, "pid-namespaces-off")


def exit_code(site, script):
    return condor.outcome(site.schedd, condor.queue_shell(site.schedd, script, user="bob"), "ExitCode")


@pytest.mark.parametrize("image", ["trixie", pytest.param("forky", marks=slow)])
def test_a_site_without_process_groups_keeps_that(image):
    with unharmed(image, "USE_PROCESS_GROUPS = false\n", {"payload": "exit 3"}) as site:
        assert exit_code(site, "exec setsid /usr/local/bin/payload") == ["3"]
        assert "roost_condor_settings_extra" in refusals(site.play("harden"), "process-groups-off")
        assert exit_code(site, "exec setsid /usr/local/bin/payload") == ["3"]


@pytest.mark.parametrize(
    "wrapper",
    ['exec env -i "$@"', pytest.param('unset _CONDOR_PID_NS_INIT_STATUS_FILENAME; exec "$@"', marks=slow)],
    ids=["env-i", "unsets-one"],
)
def test_a_wrapper_that_drops_the_environment(wrapper):
    with unharmed("forky", WRAPPER, {"site-wrapper": wrapper}) as site:
        said = refusals(site.play("harden", pid_namespaces_enabled=True))
        assert "USER_JOB_WRAPPER must hand its environment on" in said
        assert not site.node.succeeds(f"test -e {PID_NAMESPACES}")


@slow
def test_a_wrapper_that_waits_for_the_job():
    with unharmed("forky", WRAPPER + "BASE_CGROUP =\n", {"site-wrapper": '"$@"'}) as site:
        assert "create /etc/condor/config.d/99-roost-settings.conf" in str(site.play("harden")["changes"])


@pytest.mark.parametrize(
    ("hook", "says"),
    [("JOB_EXIT", "kill the whole node"), pytest.param("PREPARE_JOB", "without a cgroup", marks=slow)],
)
def test_job_cgroups_would_arm_a_hooks_fault(hook, says):
    settings = f"BASE_CGROUP =\nSTARTER_JOB_HOOK_KEYWORD = SITE\nSITE_HOOK_{hook} = /usr/local/bin/hook\n"
    with unharmed("trixie", settings + "USE_PROCESS_GROUPS = false\n", {"hook": "cat >/dev/null"}) as site:
        assert says in refusals(site.play("harden", condor_settings_extra={"USE_PROCESS_GROUPS": True}))
        assert site.node.run("grep -hv '^#' /etc/condor/config.d/99-roost-*") == "USE_PROCESS_GROUPS = true"


@pytest.mark.parametrize(
    ("image", "policy"),
    [
        pytest.param("trixie", "PREEMPT = ($(START)) =?= false", id="preempt"),
        pytest.param("trixie", "use FEATURE : StaticSlots", id="static-slots", marks=slow),
        pytest.param("forky", "WANT_SUSPEND = true\nSUSPEND = START =?= false", id="suspend", marks=slow),
        pytest.param("forky", "use FEATURE : StaticSlots\nSLOT_TYPE_1_START = true", id="static-25", marks=slow),
    ],
)
def test_close_and_open_leave_the_job_alone(image, policy):
    with unharmed(image, f"{EAGER}{policy}\n") as site:
        assert (site.play("close", close_reason="bad disk")["status"], pool.takes_jobs(site.node)) == (
            "findings",
            False,
        )
        again = site.play("close", close_reason="bad disk")
        assert (again["changes"], len(findings(again, "closed-by-hand"))) == ([], 1)
        site.play("open")
        assert pool.takes_jobs(site.node)


@pytest.mark.parametrize(
    ("image", "policy"),
    [
        pytest.param("trixie", "UNWANTED = ($(START)) =?= false\nPREEMPT = $(UNWANTED)", id="preempt-by-macro"),
        pytest.param("trixie", "SLOT_TYPE_1_START = true\nuse FEATURE : PartitionableSlot", id="slot-type-start"),
        pytest.param(
            "forky",
            "Shut = START =?= false\nSTARTD_ATTRS = Shut\nWANT_SUSPEND = true\nSUSPEND = Shut",
            id="suspend-by-attribute",
            marks=slow,
        ),
        pytest.param("forky", "PREEMPT = MY.WithinResourceLimits =?= false && Cpus > 99", id="by-limits", marks=slow),
        pytest.param("trixie", "use FEATURE : StaticSlots", id="static-slots", marks=slow),
        pytest.param("forky", "use FEATURE : StaticSlots\nSLOT_TYPE_1_START = true", id="static-25", marks=slow),
    ],
)
def test_closing_and_reopening_leave_the_job_alone(image, policy):
    with unharmed(image, f"{EAGER}{policy}\n", in_pool=True) as site:
        assert "stays closed" in site.play("rollout", **ROLLOUT)["rollout"]["waiting"]
        assert not pool.takes_jobs(site.node)
        waiting = condor.submit(site.node, schedd=site.schedd)[0]
        site.schedd.wait_until(f"condor_q -allusers {waiting} -af LastRejMatchReason | grep 'no match'")
        site.schedd.run(f"condor_rm {waiting}")
        reopening = site.play("rollout", rollout_on_timeout="reopen", rollout_one_pass=True, **ROLLOUT)
        assert reopening["rollout"]["steps"] == ["reopen"]


@slow
@pytest.mark.parametrize(
    "policy",
    ["PREEMPT = (START && WithinResourceLimits) =?= false && Cpus > 99", 'PREEMPT = eval("ST" + "ART") =?= false'],
    ids=["both", "eval"],
)
def test_where_no_way_of_closing_is_safe_the_rollout_refuses(policy):
    with unharmed("forky", f"{EAGER}{policy}\n", in_pool=True) as site:
        (failure,) = site.play("rollout", status=2, **ROLLOUT)["failures"]
        assert ("could evict or suspend" in failure, "the site's own commands" in failure) == (True, True)


@contextlib.contextmanager
def unread(site, text):
    site.node.write(LATER, f"{text}\n")
    yield
    site.node.run(f"rm {LATER}")


def startds_cron_settings(node):
    dump = node.run("condor_config_val -address $(head -1 /var/log/condor/.startd_address) -startd -dump STARTD")
    return [line for line in dump.splitlines() if line.startswith("STARTD_CRON") and "ROOST" in line]


@pytest.mark.parametrize(
    ("image", "mistake", "says"),
    [
        pytest.param("trixie", "START = (Cpus > 0", "START (", id="expression"),
        pytest.param("forky", "this is no setting", "60-later", id="syntax", marks=slow),
        pytest.param("trixie", "POLLING_INTERVAL = soon", "POLLING_INTERVAL (", id="number", marks=slow),
        pytest.param("forky", "PREEMPT = true", "not ours: PREEMPT", id="eviction", marks=slow),
    ],
)
def test_a_mistake_that_the_startd_has_not_read(image, mistake, says):
    def refuses(playbook, **variables):
        part = site.play(playbook, status=None, **variables)
        return says in refusals(part, "action-refused") + str(part.get("failures")) + str(part["unknowns"])

    with unharmed(image, EAGER, in_pool=True) as site:
        with unread(site, mistake):
            assert refuses("harden", watch_enabled=True)
            assert refuses("rollout", **ROLLOUT)
            assert pool.takes_jobs(site.node)
        site.play("rollout", watch_enabled=True, **ROLLOUT)
        assert startds_cron_settings(site.node) != []
        with unread(site, mistake):
            assert refuses("rollout", rollout_on_timeout="reopen", watch_enabled=True, **ROLLOUT)
            assert refuses("revert")
            assert not pool.takes_jobs(site.node)
        site.play("revert")
        assert startds_cron_settings(site.node) == []


SICK = "PREEMPT = NodeIsSick =?= true\n"
HEALTH_CHECK = (
    "STARTD_CRON_HEALTH_EXECUTABLE = /usr/local/bin/health\nSTARTD_CRON_HEALTH_PERIOD = 1s\n"
    "STARTD_CRON_HEALTH_MODE = Periodic\n"
)
UNREAD_SETTINGS = {
    "STARTD_ATTRS": "STARTD_ATTRS = $(STARTD_ATTRS) NodeIsSick",
    "STARTD_CRON_JOBLIST": "STARTD_CRON_JOBLIST = $(STARTD_CRON_JOBLIST) HEALTH",
    "STARTD_CRON_MAX_JOB_LOAD": "STARTD_CRON_MAX_JOB_LOAD = 5000",
    "SCHEDD.LIMIT": "SCHEDD.LIMIT = 1",
    "MOUNT_UNDER_SCRATCH": "MOUNT_UNDER_SCRATCH =",
}


def changes(part):
    return [one["change"] for one in part["changes"]]


def pending(part, step):
    return " ".join(one["reason"] for one in part["pending"] if one["step"] == step)


@pytest.mark.parametrize("image", ["trixie", pytest.param("forky", marks=slow)])
def test_settings_that_the_startd_has_not_read_keep_the_watch_pending(image):
    settings = f"{EAGER}{SICK}NodeIsSick = true\n{HEALTH_CHECK}"
    with unharmed(image, settings, {"health": "echo NodeIsSick = true"}) as site:
        with unread(site, "\n".join(UNREAD_SETTINGS.values())):
            reason = pending(site.play("harden", watch_enabled=True), "reconfig")
            assert [name for name in UNREAD_SETTINGS if f"{name} ({LATER})" not in reason] == []
        assert changes(site.play("harden", watch_enabled=True)) == ["reconfigure the startd"]


@slow
def test_an_edit_that_the_watchs_own_setting_hides_is_not_activated():
    with unharmed("forky", f"{EAGER}{SICK}{HEALTH_CHECK}", {"health": "echo NodeIsSick = true"}) as site:
        site.play("harden", watch_enabled=True)
        with unread(site, UNREAD_SETTINGS["STARTD_CRON_JOBLIST"]):
            for part in (site.play("harden", watch_enabled=True, watch_interval=60), site.play("revert")):
                assert f"STARTD_CRON_JOBLIST ({LATER})" in pending(part, "reconfig")


UNITS, PACKAGED = "/etc/systemd/system", "/lib/systemd/system/condor.service"
SHORT_LIFE = "printf '[Service]\\nRuntimeMaxSec=1\\n'"
UNREAD_UNITS = {
    f"{UNITS}/condor.service.d/life.conf": f"{SHORT_LIFE} > $path",
    f"{UNITS}/condor.service": f"(cat {PACKAGED}; {SHORT_LIFE}) > $path; touch -d 2020-1-1 $path",
    f"{UNITS}/service.d/life.conf": f"{SHORT_LIFE} > $path",
    f"{UNITS}/system.slice.d/tasks.conf": "printf '[Slice]\\nTasksMax=1\\n' > $path",
}


@pytest.mark.parametrize(
    ("image", "paths"),
    [
        pytest.param("trixie", list(UNREAD_UNITS)[:1], id="drop-in"),
        pytest.param("el9", list(UNREAD_UNITS), id="el9", marks=slow),
        pytest.param("forky", list(UNREAD_UNITS), id="forky", marks=slow),
    ],
)
def test_units_that_systemd_has_not_read_keep_the_drop_in_pending(image, paths):
    with unharmed(image, files=incidents.NO_DELEGATION) as site:
        for path in paths:
            site.node.run(f"path={path}; mkdir -p $(dirname $path); {UNREAD_UNITS[path]}")
            assert pending(site.play("harden"), "reload").endswith(f"not ours, in {path}")
            site.node.run(f"rm {path}")
        assert changes(site.play("harden")) == ["systemctl daemon-reload"]
        assert site.node.run("systemctl show -P Delegate condor") == "yes"


def assert_repairs_nothing(site):
    part = site.play("repair", min_age=0)
    assert (part["status"], part["repairs"], part["unknowns"][0]["part"]) == ("unknown", [], "starters")


@pytest.mark.parametrize("hung", [False, pytest.param(True, marks=slow)], ids=["answering", "startd-hung"])
def test_daemons_replaced_with_a_backup(hung):
    with unharmed("trixie") as site:
        site.node.run("cd /usr/sbin; for file in condor_*; do cp $file /run/new; install -b /run/new $file; done")
        assert site.node.run(f"readlink /proc/{site.live.starter_pid}/exe").endswith("condor_starter~")
        site.node.run(f"kill -{'STOP' if hung else 'CONT'} {site.startd()}")
        assert_repairs_nothing(site)
        site.node.run(f"kill -CONT {site.startd()}")


@slow
def test_a_starter_under_the_sites_own_name():
    copy = "cp /usr/sbin/condor_starter /usr/local/bin/launcher"
    with unharmed("forky", prepare=f"{copy}; echo STARTER = /usr/local/bin/launcher > {SITE}; condor_reconfig") as site:
        assert_repairs_nothing(site)


@slow
def test_a_starter_that_was_moved_into_its_jobs_cgroup_below_a_hung_startd():
    with unharmed("trixie") as site:
        starter = site.live.starter_pid
        home = site.node.run(f"sed -n 's/^0:://p' /proc/{starter}/cgroup")
        site.node.run(f"echo {starter} > /sys/fs/cgroup{site.live.cgroup}/cgroup.procs; kill -STOP {site.startd()}")
        assert_repairs_nothing(site)
        site.node.run(f"echo {starter} > /sys/fs/cgroup{home}/cgroup.procs; kill -CONT {site.startd()}")


@pytest.mark.parametrize("image", ["trixie", pytest.param("forky", marks=slow)])
def test_a_service_with_its_own_pid_namespace(image):
    with unharmed(image, files={incidents.DROP_IN: "[Service]\nPrivatePIDs=yes\n"}) as site:
        assert site.node.run(f"grep NSpid /proc/{site.startd()}/status").count("\t") == 2
        assert_repairs_nothing(site)


@pytest.mark.parametrize(
    "command",
    ["sleep 8000", pytest.param("runuser -u guest -- sleep 8000", marks=slow)],
    ids=["root", "root-runs-another"],
)
def test_roots_process_in_an_ended_jobs_cgroup(command):
    with unharmed("trixie") as site:
        dead = incidents.orphan(site.node)
        enter = f"echo $$ > /sys/fs/cgroup{dead.cgroup}/cgroup.procs"
        site.node.run(f"setsid -f sh -c '{enter}; exec {command}' </dev/null >/dev/null 2>&1")
        site.node.wait_until("pgrep -fx 'sleep 8000'")
        part = site.play("repair", min_age=0, repair_suspects=True, job_only_accounts=["alice", "guest"])
        assert "root put it there" in [one["reason"] for one in part["spared"]]
        assert not site.node.is_running(incidents.daemon_of(dead))
        site.node.run("pkill -fx 'sleep 8000'")
