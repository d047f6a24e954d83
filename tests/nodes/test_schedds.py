"""What a real schedd's histories give, through the bindings of each LTS series and the newest."""

import re
import time
from importlib.metadata import version

import pytest

from lab import condor, lifecycle, playbooks, pool
from lab.lifecycle import Spec
from tools.stranger import Stranger

DAY = 86400
SLOW = pytest.mark.slow
EPOCHS = "JOB_EPOCH_HISTORY = $(SPOOL)/epoch_history\n"
# The first run dies on a signal, and the second ends well.
RETRIED = "max_retries = 1\nenvironment = RUN=$$([NumJobCompletions])"


class Site:
    def __init__(self, image, folder):
        self.manager, _ = pool.start_pool("cm", {"wn1": Spec(image)})
        self.configure(EPOCHS)
        condor.await_queue(self.manager, condor.queue_shell(self.manager, "true"))
        self.retried = condor.queue_shell(self.manager, "test $RUN = 1 || kill -9 $$", more=RETRIED)
        condor.await_queue(self.manager, self.retried)
        condor.outcome(self.manager, self.retried, "ExitCode")
        self.spool = self.manager.run("condor_config_val SPOOL")
        self.history = self.manager.run(f"cat {self.spool}/history") + "\n"
        self.epochs = self.manager.run(f"cat {self.spool}/epoch_history") + "\n"
        self.user = Stranger(folder, playbooks.NEWEST)
        self.user.sit_beside(self.manager)
        self.user.install("tarball")
        self.user.inventory = folder / "pool.htcondor.yml"

    def configure(self, settings):
        count = "grep -c 'Reconfiguring\\|Got SIGHUP' /var/log/condor/SchedLog || true"
        before = self.manager.run(count)
        self.manager.write("/etc/condor/config.d/50-site", settings)
        self.manager.run("pkill -HUP -x condor_schedd")
        self.manager.wait_until(f"test $({count}) -gt {before} && condor_q")

    def keeps(self, history, epochs=None):
        """Oldest first, as in the files."""
        self.manager.write(f"{self.spool}/history", history)
        self.manager.write(f"{self.spool}/epoch_history", self.epochs if epochs is None else epochs)

    def explain(self, *arguments):
        """By cause the runs, the schedd's gaps, and the output. The pool is named only in the inventory."""
        _, output = self.user.play("explain", *arguments)
        report = playbooks.last_report(self.user.folder / "roost-report")
        (schedd,) = report["pool"]["schedds"]
        assert schedd["error"] is None
        return {one["name"]: one["runs"] for one in report["outcomes"] if one["by"] == "cause"}, schedd["gaps"], output


def old_ads(count=1, banner="Offset=0", **more):
    """Of jobs that ended a week ago."""
    ended = int(time.time()) - 7 * DAY
    text = ""
    for cluster in range(1000, 1000 + count):
        ad = {"ClusterId": cluster, "ProcId": 0, "GlobalJobId": f'"cm#{cluster}.0#1"', "JobStatus": 4}
        ad |= {"EnteredCurrentStatus": ended, "EpochWriteDate": ended, "LeaveJobInQueue": "false", **more}
        text += "".join(f"{name} = {value}\n" for name, value in ad.items())
        text += f'*** {banner} ClusterId={cluster} ProcId=0 Owner="alice"\n'
    return text


@pytest.fixture(scope="module", params=["trixie", pytest.param("forky", marks=SLOW)])
def shared_site(request, tmp_path_factory):
    yield Site(request.param, tmp_path_factory.mktemp("site"))
    lifecycle.stop_all()


@pytest.fixture
def site(shared_site):
    shared_site.user.inventory.write_text("plugin: roost.htcondor.collector\npool: 192.0.2.1\n")
    shared_site.user.use_bindings("24.0")
    shared_site.keeps(shared_site.history)
    return shared_site


OLD_EPOCH = old_ads(banner="EPOCH")
ALL_RUNS = {"exited": 2, "signal-9": 1}


@pytest.mark.parametrize("series", ["24.0", pytest.param("25.0", marks=SLOW), pytest.param("newest", marks=SLOW)])
def test_each_series_of_the_bindings_reads_the_collector_the_history_and_the_epochs(site, series):
    site.user.use_bindings(series)
    loaded = site.user.run("env", "CONDOR_CONFIG=ONLY_ENV", "python", "-c", "import htcondor2 as h; print(h.version())")
    assert f"Version: {version('htcondor') if series == 'newest' else series}" in loaded
    site.keeps(old_ads() + site.history, OLD_EPOCH + site.epochs)
    assert site.explain()[:2] == (ALL_RUNS, [])


@SLOW
def test_a_spooled_job_that_leaves_late_neither_ends_the_scan_nor_proves_its_reach(site):
    description = (
        "executable = /bin/true\nshould_transfer_files = yes\nrequest_memory = 64\nrequest_disk = 1024\nqueue\n"
    )
    submit = f"cd /home/alice; {condor.as_user('alice')} condor_submit -terse -spool"
    job = site.manager.run(submit, description).split()[0]
    site.manager.wait_until(f"condor_q -allusers {job} -af JobStatus | grep -x 4")
    spooled = site.manager.run(f"condor_q -allusers -long {job}")
    site.manager.run(f"condor_rm {job}")
    site.manager.wait_until(f'test -z "$(condor_q -allusers {job} -af JobStatus)"')
    a_week_old = re.sub(r"(?m)^(EnteredCurrentStatus = ).*", rf"\g<1>{int(time.time()) - 7 * DAY}", spooled)
    a_week_old += f'\n*** Offset = 0 ClusterId = {job.partition(".")[0]} ProcId = 0 Owner = "alice"\n'
    for history in (site.history + a_week_old, a_week_old + site.history):
        site.keeps(history, OLD_EPOCH + site.epochs)
        causes, (gap,), _ = site.explain()
        assert (causes, gap.endswith("except for jobs that left the queue late")) == (ALL_RUNS, True)


@SLOW
@pytest.mark.parametrize(
    "late",
    [old_ads(3), old_ads(10_001, LeaveJobInQueue="JobStatus == 4 && time() < 0"), old_ads(10_001, StageInFinish=1)],
    ids=["mark edited away", "many left in the queue", "many spooled and edited"],
)
def test_other_jobs_that_leave_late_do_not_end_the_scan(site, late):
    site.keeps(site.history + late, OLD_EPOCH)
    causes, gaps, _ = site.explain()
    assert causes == {"exited": 2}
    assert gaps[-1].startswith("its history has nothing from before")


@SLOW
def test_a_long_history_is_not_read_to_its_end(site):
    beyond = site.history.replace('GlobalJobId = "', 'GlobalJobId = "beyond')
    site.keeps(beyond + old_ads(10_001) + site.history, OLD_EPOCH + site.epochs)
    assert site.explain()[:2] == (ALL_RUNS, [])


@SLOW
def test_histories_that_are_cut_at_the_schedds_limit_or_not_kept_are_named(site):
    site.keeps(old_ads() + site.history, OLD_EPOCH + site.epochs)
    try:
        site.configure(EPOCHS + "HISTORY_HELPER_MAX_HISTORY = 1\n")
        output = site.explain()[2]
        assert "schedd cm: its history has nothing from before" in output
        assert "schedd cm: its epoch history has nothing" in output
        site.configure("JOB_EPOCH_HISTORY =\n")
        causes, gaps, _ = site.explain()
        assert (causes, gaps[0]) == ({"exited": 2}, "it has no record of 1 earlier run")
        assert gaps[1].startswith("it gave no JOB_EPOCH_HISTORY")
    finally:
        site.configure(EPOCHS)


@SLOW
def test_one_job_a_cluster_and_a_job_that_no_history_has(site):
    assert site.explain("-e", f"roost_explain_job={site.retried}.0")[:2] == ({"exited": 1, "signal-9": 1}, [])
    assert "its history has nothing from before the cluster" in site.explain("-e", "roost_explain_job=1")[2]
    assert "schedd cm: it has no such run since" in site.explain("-e", "roost_explain_job=999.0")[2]


@SLOW
def test_a_silent_collector_has_roost_timeout_and_the_next_one_is_asked(site):
    user, silent = site.user, "192.0.2.1:9700"
    listen = 'import socket, time; server = socket.create_server(("", 9700)); time.sleep(900)'
    site.manager.run(f"systemd-run -q python3 -c '{listen}'")
    site.manager.wait_until("ss -ltn | grep :9700")
    options = ("-e", f"roost_timeout=4 roost_pool={silent}")
    for playbook in ("explain", "audit"):
        assert f"the collector {silent} did not answer within 4 s" in user.play(playbook, *options)[1]
    user.inventory.write_text(f"plugin: roost.htcondor.collector\npool: {silent}\n")
    said = user.run("ansible-playbook", "-i", user.inventory, "roost.htcondor.audit", *options, status=1)
    assert "did not answer within 4 s" in said
    user.inventory.write_text(f"plugin: roost.htcondor.collector\npool: {silent}, 192.0.2.1\n")
    assert site.explain("-e", "roost_timeout=10")[0] == ALL_RUNS


@SLOW
def test_the_inventorys_pool_is_not_asked_if_it_is_one_of_several_or_the_user_says_so(site):
    (site.user.folder / "other.htcondor.yml").write_text("plugin: roost.htcondor.collector\npool: 192.0.2.1:9618\n")
    for arguments in (("-i", "other.htcondor.yml"), ("-e", "roost_pool=")):
        hosts, _ = site.user.play("explain", *arguments)
        assert "exits" in hosts["wn1"]
        assert "pool" not in playbooks.last_report(site.user.folder / "roost-report")
