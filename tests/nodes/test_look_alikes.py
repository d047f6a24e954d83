"""What looks like an orphan and is not. Each case also runs both repairs, and its job must not notice."""

import subprocess

import pytest

from lab import condor, engine, incidents
from lab.engine import findings
from lab.host import wait_for

SITE = "/etc/condor/config.d/50-site"
NESTED = """
mkdir -p pilot/log pilot/execute pilot/spool
cat > pilot/config <<END
RELEASE_DIR = /usr
LIBEXEC = /usr/libexec/condor
LOCAL_DIR = $PWD/pilot
LOCK = $PWD/pilot/log
RUN = $PWD/pilot/log
DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD STARTD
CONDOR_HOST = 127.0.0.1
COLLECTOR_HOST = 127.0.0.1:19618
NETWORK_INTERFACE = 127.0.0.1
USE_SHARED_PORT = false
ALLOW_WRITE = *
ALLOW_READ = *
ALLOW_DAEMON = *
ALLOW_NEGOTIATOR = *
NEGOTIATOR_INTERVAL = 1
NEGOTIATOR_CYCLE_DELAY = 1
SCHEDD_MIN_INTERVAL = 1
RUNBENCHMARKS = false
END
nested() { env -i PATH=/usr/bin:/usr/sbin CONDOR_CONFIG=$PWD/pilot/config "$@"; }
nested condor_master
until printf 'executable = /bin/sleep\\narguments = 7777\\nqueue\\n' | nested condor_submit; do sleep 0.3; done
until pgrep -f '^/bin/sleep 7777'; do sleep 0.3; done
"""


@pytest.fixture(scope="module", params=["trixie", pytest.param("forky", marks=pytest.mark.slow)])
def image(request):
    return request.param


def assert_nothing_to_repair(node):
    part = engine.audit(node)
    assert part["unknowns"] == []
    assert findings(part, "orphan-process", "stale-cgroup") == []
    for kind in ("orphans", "cgroups"):
        assert engine.repair(node, kind)["repairs"] == []
    return part


def reconfigure(node, text, name, value):
    node.write(SITE, text)
    node.run("condor_reconfig")
    node.wait_until(f'test "$(condor_config_val -startd {name})" = "{value}"')


def test_a_live_jobs_daemon_sub_cgroups_and_fuse_helper(node):
    body = (
        f"{incidents.DAEMON}\n"
        "tree=/sys/fs/cgroup${cgroup%/_*.scope}; mkdir $tree/empty $tree/condor_var_lib_condor_execute_slot1_5@x\n"
        "cat daemon > $tree/condor_var_lib_condor_execute_slot1_5@x/cgroup.procs\n"
        "mkdir mount; (setsid unshare -Urm python3 /srv/hung_fuse.py mount >/dev/null 2>&1 & echo $! > fuse)"
    )
    node.write("/srv/hung_fuse.py", engine.CHECKOUT.joinpath("tests/nodes/on_node/hung_fuse.py").read_text())
    job = condor.start_job(node, body)
    node.wait_until(f"grep -q hung /proc/{job.note('fuse')}/mounts")
    assert node.run(f"ps -o ppid= -p {incidents.daemon_of(job)}") == "1"
    assert_nothing_to_repair(node)
    assert node.is_running(incidents.daemon_of(job))
    assert node.is_running(int(job.note("fuse")))
    assert job.finish() == 0


def test_nested_htcondor_is_a_job_and_then_all_orphans(node):
    job = condor.start_job(node, NESTED)
    assert node.succeeds("pgrep -U alice -x condor_starter")
    assert [listed["id"] for listed in assert_nothing_to_repair(node)["jobs"]] == [job.id]

    node.run("pkill -STOP -U alice")  # So that the list of its processes holds still.
    job.kill_starter()
    part = engine.audit(node)
    (orphans,) = findings(part, "orphan-process")
    assert set(orphans["pids"]) == set(map(int, node.run("pgrep -U alice -r T,S,R,D").split()))
    assert orphans["pid_count"] >= 8
    assert part["jobs"] == []
    assert engine.repair(node, "orphans")["survivors"] == []
    assert not node.succeeds("pgrep -U alice -r T,S,R,D")


def test_ssh_to_job_shell_and_what_it_leaves(node):
    job = condor.start_job(node)
    enter = (
        f"cd /; {condor.as_user('alice')} condor_ssh_to_job {job.id} 'touch {job.folder}/in; cat {job.folder}/leave'"
    )
    node.wait_until(f"cd /; {condor.as_user('alice')} condor_ssh_to_job {job.id} true")
    node.run(f"mkfifo -m 666 {job.folder}/leave")
    with subprocess.Popen([*node.ssh_command(), enter], stdin=subprocess.DEVNULL) as shell:
        node.wait_until(f"test -e {job.folder}/in", timeout=30)
        assert assert_nothing_to_repair(node)["jobs"][0]["root_pid"] == job.pid
        node.run(f"echo > {job.folder}/leave")
    assert shell.returncode == 0
    assert job.finish() == 0
    assert_nothing_to_repair(node)


def test_transfer_plugin_before_the_job_has_a_cgroup(node):
    node.write(
        "/srv/plugin",
        '#!/bin/sh\nif [ "$1" = -classad ]; then printf \'PluginType = "FileTransfer"\\nSupportedMethods = "slow"\\n'
        "MultipleFileSupport = true\\n'; exit; fi\n(setsid sleep 9000 >/dev/null 2>&1 &)\ntouch /srv/gate/waiting\n"
        "until test -e /srv/gate/open; do sleep 0.1; done\n"
        'echo \'[TransferSuccess = true; TransferUrl = "slow://x/y"; TransferFileName = "y"]\' > "$4"\n',
        "755",
    )
    node.run("rm -rf /srv/gate; mkdir -m 777 /srv/gate")
    more = "should_transfer_files = yes\ntransfer_plugins = slow=/srv/plugin\ntransfer_input_files = slow://x/y"
    queued = condor.submit(node, more=more)
    node.wait_until("test -e /srv/gate/waiting", timeout=30)
    part = assert_nothing_to_repair(node)
    assert [listed["root_pid"] for listed in part["jobs"]] == [None]
    assert findings(part, "job-outside-cgroup") == []
    node.run("touch /srv/gate/open")
    assert condor.await_start(node, *queued).finish() == 0


def test_prepare_hook_and_the_job_after_it(node, image):
    hook = "#!/bin/sh\ntouch /srv/gate/waiting\nuntil test -e /srv/gate/open; do sleep 0.1; done\n"
    node.write("/usr/local/bin/hook", hook, "755")
    node.run("rm -rf /srv/gate; mkdir -m 777 /srv/gate")
    node.write(SITE, "STARTER_JOB_HOOK_KEYWORD = SITE\nSITE_HOOK_PREPARE_JOB = /usr/local/bin/hook\n")
    queued = condor.submit(node)
    node.wait_until("test -e /srv/gate/waiting", timeout=30)
    assert findings(assert_nothing_to_repair(node), "job-outside-cgroup") == []
    node.run("touch /srv/gate/open")
    job = condor.await_start(node, *queued)
    assert len(findings(assert_nothing_to_repair(node), "job-outside-cgroup")) == (image == "trixie")
    assert job.finish() == 0


def test_suspended_and_moved_jobs(node):
    suspended, moved = (condor.await_start(node, *job) for job in [condor.submit(node, incidents.DAEMON) for _ in "ab"])
    incidents.moved_by_systemd(moved)
    policy = (
        f"WANT_SUSPEND = true\nSUSPEND = TARGET.ClusterId == {suspended.id}\nCONTINUE = false\nPOLLING_INTERVAL = 1\n"
    )
    reconfigure(node, policy, "CONTINUE", "false")
    wait_for("the suspension", lambda: any(listed["suspended"] for listed in engine.audit(node)["jobs"]), 30)
    assert_nothing_to_repair(node)
    reconfigure(node, "POLLING_INTERVAL = 2\n", "POLLING_INTERVAL", "2")
    node.wait_until(f"grep -x 0 /sys/fs/cgroup{suspended.tree}/cgroup.freeze")
    assert node.is_running(incidents.daemon_of(moved))
    assert (suspended.finish(), moved.finish()) == (0, 0)


def test_local_and_scheduler_universe(node):
    queued = [
        condor.submit(node, incidents.DAEMON, more=f"universe = {name}\nrequirements = true")
        for name in ("local", "scheduler")
    ]
    local, scheduler = (condor.await_start(node, *job) for job in queued)
    assert [listed["id"] for listed in assert_nothing_to_repair(node)["jobs"]] == [local.id]
    for job in (local, scheduler):
        assert node.is_running(incidents.daemon_of(job))
        assert job.finish() == 0


def test_services_logins_and_cgroups_of_other_programs(node):
    job = condor.start_job(node)
    name = "condor_var_lib_condor_execute_slot1_6@x"
    node.run(
        f"""
        systemd-run -q --unit=as-nobody --uid=nobody sleep 9000
        systemd-run -q --unit=as-alice --uid=alice --slice=_var_lib_condor_execute_77.slice sleep 9000
        systemd-run -q --unit=_srv_slot1@instance --uid=alice sleep 9000
        systemd-run -q --unit=runtime -p Delegate=yes sleep 9000
        cd /sys/fs/cgroup
        mkdir -p system.slice/runtime.service/htcondor/{name} docker/{"a" * 64}/htcondor/{name} backup/condor_dump_2024
        """
    )
    with subprocess.Popen([*node.ssh_command("alice"), "exec cat"], stdin=subprocess.PIPE) as login:
        node.wait_until("pgrep -u alice -x cat")
        try:
            part = assert_nothing_to_repair(node)
        finally:
            node.run(
                "systemctl stop as-nobody as-alice _srv_slot1@instance runtime\n"
                "find /sys/fs/cgroup/docker /sys/fs/cgroup/backup -depth -type d -delete"
            )
    assert login.returncode == 0
    assert [one["cgroup"] for one in findings(part, "suspect-process")] == [
        f"/user.slice/user-{node.run('id -u alice')}.slice"
    ]
    assert job.finish() == 0


def test_upgraded_binaries_and_changed_base_and_execute(node):
    first = condor.start_job(node, incidents.DAEMON)
    node.run("for file in /usr/sbin/condor_*; do cp -a $file $file.new; mv $file.new $file; done")
    assert node.run(f"readlink /proc/{first.starter_pid}/exe").endswith(" (deleted)")
    node.run("install -d -o condor /srv/execute")
    node.write(SITE, "BASE_CGROUP = other\nEXECUTE = /srv/execute\n")
    second = condor.start_job(node, incidents.DAEMON)
    assert first.base != second.base
    assert {listed["cgroup"] for listed in assert_nothing_to_repair(node)["jobs"]} == {first.tree, second.tree}
    assert (first.finish(), second.finish()) == (0, 0)


@pytest.mark.parametrize("append", ["JobId", "false"])
def test_starter_arguments_without_the_slot(node, append):
    reconfigure(node, f"STARTER_LOG_NAME_APPEND = {append}\n", "STARTER_LOG_NAME_APPEND", append)
    job = condor.start_job(node, incidents.DAEMON)
    (listed,) = assert_nothing_to_repair(node)["jobs"]
    assert (listed["id"], listed["slot"][:6], listed["root_pid"]) == (job.id, "slot1_", job.pid)
    assert job.finish() == 0
