"""The page of a real pool: it shows that a rollout has helped, and its commands work."""

import pytest

from lab import condor, incidents, lifecycle, playbooks, pool
from lab.lifecycle import Spec
from tools import browser
from tools.stranger import Stranger

pytestmark = pytest.mark.slow

PLAIN = '#!/bin/sh\nexec "$@"\n'
KILLS_SOME = '#!/bin/sh\ncase "$*" in *doomed*) kill -9 $$ ;; esac\nexec "$@"\n'
DOOMED, SPARED = 12, 4


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    manager, nodes = pool.start_pool("cm", {"wn1": Spec(), "wn2": Spec()})
    user = Stranger(tmp_path_factory.mktemp("site"), playbooks.NEWEST)
    user.sit_beside(manager)
    user.install("tarball")
    yield user, manager, nodes
    lifecycle.stop_all()


def run_jobs(manager, nodes):
    clusters = []
    for node in nodes:
        there = f'requirements = TARGET.Machine == "{node.name}"'
        clusters.append(condor.queue_shell(manager, "true doomed", DOOMED, more=there))
        clusters.append(condor.queue_shell(manager, "true", SPARED, more=there))
    for cluster in clusters:
        condor.await_queue(manager, cluster)
    manager.wait_until('test -z "$(condor_status -claimed -af Name)"')


def test_a_rollout_ends_a_cause_of_failures_and_the_page_has_the_planted_figures(site):
    user, manager, nodes = site
    for node in nodes:
        node.write("/srv/plain", PLAIN, "755")
        node.write("/srv/kills-some", KILLS_SOME, "755")
        node.write("/etc/condor/config.d/50-site", "USER_JOB_WRAPPER = /srv/kills-some\n")
        node.run("condor_reconfig")
    run_jobs(manager, nodes)
    user.play("explain", "-e", "roost_pool=192.0.2.1")  # The second window has these runs again.
    mend = '{"roost_condor_settings_extra": {"USER_JOB_WRAPPER": "/srv/plain"}, "roost_rollout_poll": 1}'
    user.play("rollout", "-l", "wn1", "-e", mend)
    run_jobs(manager, nodes)
    user.play("explain", "-e", "roost_pool=192.0.2.1")

    path = user.folder / "roost-report/report.html"
    with browser.opened(path) as page:
        assert "changed 1 node. Their failures fell from 75% of 16 runs to 0% of 16 runs." in browser.shown(page)
        assert "the pool's failures were 56.3% of 64 runs" in browser.follow(page, "Failure rate")
        assert [row[:4] for row in browser.rows(page, "The rollout of")] == [
            ["The changed nodes, before", "16", "12", "75%"],
            ["The changed nodes, after", "16", "0", "0%"],
            ["The other nodes, before", "16", "12", "75%"],
            ["The other nodes, after", "16", "12", "75%"],
        ]
        assert browser.rows(page, "Failed runs on those nodes") == [["signal-9", "12", "0"]]
        assert browser.rows(page, "By node") == [["wn2", "32", "24", "75%"], ["wn1", "32", "12", "37.5%"]]
        assert browser.rows(page, "By account") == [["alice", "64", "36", "56.3%"]]
    browser.walk(path)


def test_commands_from_the_page_show_and_end_an_orphan_after_an_explain_of_copied_logs(site):
    user, manager, (_, node) = site
    daemon = incidents.daemon_of(incidents.orphan(node, schedd=manager))
    user.play("audit")
    (user.folder / "ticket").mkdir()
    (user.folder / "ticket/StartLog").write_text(node.run("cat /var/log/condor/StartLog"))
    copied_logs = ("-e", "roost_become=false", "-e", f"roost_explain_log_dir={user.folder}/ticket")
    user.run("ansible-playbook", "-i", "localhost,", "-c", "local", "roost.htcondor.explain", *copied_logs)

    with browser.opened(user.folder / "roost-report/report.html") as page:
        browser.search(page, str(daemon))
        browser.follow(page, "orphan process")
        assert "sleep 9000" in node.run(browser.copied(page))
        browser.go(page, "#/")
        browser.follow(page, "orphan-process")
        user.run("bash", "-c", f"{browser.copied(page)} -e roost_min_age=0")
        assert not node.is_running(daemon)
        page.refresh()
        browser.go(page, "#/new")
        assert ["wn2", "orphan-process"] in [[row[0], row[2]] for row in browser.rows(page, "Each resolved")]
