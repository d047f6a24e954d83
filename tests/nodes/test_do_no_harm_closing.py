"""Closing and opening on sites unlike the lab's: the rows of the do-no-harm matrix that are about a rollout."""

import contextlib

import pytest

from lab import condor, incidents, lifecycle, playbooks, pool
from lab.sharing import share
from nodes.test_do_no_harm import EAGER, LATER, ROLLOUT, SITE, refusals, unharmed

pytestmark = pytest.mark.slow

CONFIG_D = "/etc/condor/config.d"
OF_EARLIER_RELEASES = f"{CONFIG_D}/99-roost-zz-closed.conf"
UNTIL_DONE = {"rollout_restart": True, "rollout_poll": 1, "rollout_max_closed": 1, "rollout_soak_jobs": 0}
A_MOMENT = {**UNTIL_DONE, "rollout_drain_timeout": 1, "rollout_canary": 2}


def reconfigure(node):
    count = "grep -c 'Got SIGHUP' /var/log/condor/StartLog"
    before = node.run(f"{count} || true; pkill -HUP -x condor_startd")
    node.wait_until(f"test $({count}) -gt {before}")


def mounted(manager, nodes):
    for node in nodes:
        share(manager, "/srv/config.d", node, CONFIG_D)


def linked(manager, nodes):
    for node in nodes:
        share(manager, "/srv/config.d", node, "/nfs/config.d")
        node.run(f"rm -r {CONFIG_D}; ln -s /nfs/config.d {CONFIG_D}")


def read_only_and_last(manager, nodes):
    for node in nodes:
        share(manager, "/srv/config.d", node, "/nfs/config.d")
        node.run(f"mv {CONFIG_D} /etc/condor/own.d; mount -o remount,bind,ro /nfs/config.d")
        node.run("echo 'LOCAL_CONFIG_DIR = /etc/condor/own.d, /nfs/config.d/' >> /etc/condor/condor_config")


def served_by_a_node(_, nodes):
    share(nodes[0], CONFIG_D, nodes[1], CONFIG_D)


@contextlib.contextmanager
def sharing(image, layout):
    """Yields a manager and two nodes that need a restart, and that share config.d."""
    spec = lifecycle.Spec(image, files=incidents.NO_DELEGATION)
    try:
        manager, nodes = pool.start_pool("manager", {"wn1": spec, "wn2": spec})
        manager.run(f"cp -r {CONFIG_D} /srv/config.d; rm /srv/config.d/20-pool")
        for node in nodes:
            node.run(f"mv {CONFIG_D}/20-pool /etc/condor/condor_config.local")
        layout(manager, nodes)
        for node in nodes:
            reconfigure(node)
            pool.watch_door(node)
        yield manager, nodes
    finally:
        lifecycle.stop_all()


def open_after_a_reconfig(nodes):
    for node in nodes:
        reconfigure(node)
    return [pool.takes_jobs(node) for node in nodes]


@pytest.mark.parametrize(
    ("image", "layout"),
    [("trixie", mounted), ("forky", linked), ("trixie", read_only_and_last), ("forky", served_by_a_node)],
)
def test_with_a_shared_config_d_closing_closes_one_node_and_opening_opens_one(image, layout):
    with sharing(image, layout) as (manager, nodes):
        jobs = [condor.start_job(node, schedd=manager) for node in nodes]
        playbooks.run("rollout", **A_MOMENT)
        assert open_after_a_reconfig(nodes) == [False, True]
        assert condor.start_job(nodes[1], schedd=manager).finish() == 0

        playbooks.run("rollout", **{**A_MOMENT, "rollout_max_closed": 2})
        assert jobs[0].finish() == 0
        run = playbooks.run("rollout", **A_MOMENT)
        assert run.report["progress"]["stages"]["done"] == ["wn1"]
        playbooks.run("revert", "-l", "wn1")
        assert open_after_a_reconfig(nodes) == [True, False]

        assert jobs[1].finish() == 0
        run = playbooks.run("rollout", "-l", "wn2", **UNTIL_DONE)
        assert run.host(nodes[1])["rollout"]["steps"][-2:] == ["reopen", "verified"]
        assert [condor.start_job(node, schedd=manager).finish() for node in nodes] == [0, 0]
        assert "closed" not in nodes[1].run("condor_config_val -config")


def test_the_canarys_settings_reach_no_other_node_and_the_remedy_works():
    wanted = {"condor_settings_extra": {"JOB_RENICE_INCREMENT": 7}, "watch_enabled": True, "rollout_soak_jobs": 0}
    with sharing("trixie", linked) as (manager, (canary, other)):
        job = condor.start_job(other, schedd=manager)
        said = refusals(playbooks.run("rollout", "-l", canary.name, **wanted).host(canary))
        assert said.count("could reach other nodes") == 2
        assert "roost" not in other.run(f"ls {CONFIG_D}/")

        canary.run(f"rm {CONFIG_D}; echo 'LOCAL_CONFIG_DIR = /nfs/config.d, {CONFIG_D}' >> /etc/condor/condor_config")
        canary.run(f"mkdir {CONFIG_D}")
        reconfigure(canary)
        assert refusals(playbooks.run("rollout", "-l", canary.name, **wanted).host(canary)) == ""
        assert [node.run("condor_config_val JOB_RENICE_INCREMENT") for node in (canary, other)] == ["7", "0"]
        assert job.finish() == 0


def test_a_node_that_an_earlier_release_closed_along_with_another_is_verified_only_once_it_is_open():
    with sharing("trixie", mounted) as (manager, (_, node)):
        job = condor.start_job(node, schedd=manager)
        node.write(OF_EARLIER_RELEASES, "# Managed by the Ansible collection roost.htcondor.\nSTARTD.START = false\n")
        reconfigure(node)
        run = playbooks.run("rollout", "-l", node.name, **UNTIL_DONE)
        said = run.host(node)["rollout"]
        assert ("verified" in said["steps"], OF_EARLIER_RELEASES in said["waiting"]) == (False, True)
        assert run.report["progress"]["stages"]["done"] == []

        node.run(f"rm {OF_EARLIER_RELEASES}")
        run = playbooks.run("rollout", "-l", node.name, rollout_restart=False, rollout_clear=True, rollout_soak_jobs=0)
        assert (run.host(node)["rollout"]["steps"][-2:], pool.takes_jobs(node)) == (["reopen", "verified"], True)
        assert job.finish() == 0


def test_a_startd_that_is_silent_for_long_after_each_reconfig():
    slow_test = (
        'case "$*" in *-classad*) if rm /srv/slow/next; then sleep 75; fi ;; esac\nexec /usr/sbin/condor_starter "$@"'
    )
    try:
        spec = lifecycle.Spec(files=incidents.NO_DELEGATION)
        manager, (node,) = pool.start_pool("manager", {"wn1": spec})
        node.write("/srv/condor_starter", f"#!/bin/sh\n{slow_test}\n", "755")
        node.write(SITE, "STARTER = /srv/condor_starter\n")
        reconfigure(node)
        assert pool.takes_jobs(node)
        job = condor.start_job(node, schedd=manager)
        one_step = {**A_MOMENT, "rollout_one_pass": True, "rollout_on_timeout": "reopen"}
        playbooks.run("rollout", **one_step)
        for change, is_open in (("close to new jobs", False), ("reopen", True)):
            node.run("mkdir -p -m 777 /srv/slow; touch /srv/slow/next")
            steps = playbooks.run("rollout", **one_step).host(node)["rollout"]["steps"]
            assert (steps, pool.takes_jobs(node)) == ([change], is_open)
            assert not node.succeeds("test -e /srv/slow/next")
        assert job.finish() == 0
    finally:
        lifecycle.stop_all()


@pytest.mark.parametrize(
    ("image", "edit", "setting"),
    [
        ("trixie", "Sick = true\nSTARTD_ATTRS = $(STARTD_ATTRS) Sick", "STARTD_ATTRS"),
        ("forky", "STARTD_CRON_MAX_JOB_LOAD = 5000", "STARTD_CRON_MAX_JOB_LOAD"),
    ],
    ids=["attribute", "load"],
)
def test_a_busy_node_with_an_unread_edit_is_not_closed(image, edit, setting):
    with unharmed(image, f"{EAGER}PREEMPT = Sick =?= true\n", in_pool=True) as site:
        site.node.write(LATER, f"{edit}\n")
        run = playbooks.run("rollout", "-l", site.node.name, status=2, **ROLLOUT)
        (failure,) = run.host(site.node)["failures"]
        assert (setting in failure, LATER in failure, pool.takes_jobs(site.node)) == (True, True, True)
        assert run.report["progress"]["stages"]["done"] == []
        site.node.run(f"rm {LATER}")


def test_an_edit_while_a_node_is_closed_is_named_and_waits_until_it_is_empty():
    try:
        spec = lifecycle.Spec(files={SITE: EAGER, **incidents.NO_DELEGATION})
        manager, (node,) = pool.start_pool("manager", {"wn1": spec})
        job = condor.start_job(node, schedd=manager)
        playbooks.run("rollout", **A_MOMENT)
        node.write(LATER, "PREEMPT = true\nSTART = false\n")
        (failure,) = playbooks.run("rollout", status=2, rollout_on_timeout="reopen", **A_MOMENT).host(node)["failures"]
        assert ("stays closed" in failure, "PREEMPT" in failure, LATER in failure) == (True, True, True)
        assert job.finish() == 0

        part = playbooks.run("rollout", status=2, rollout_soak_timeout=0, **UNTIL_DONE).host(node)
        (failure,) = part["failures"]
        assert (part["rollout"]["steps"][-1], f"START in {LATER}" in failure) == ("reopen", True)
        node.run(f"rm {LATER}")
        reconfigure(node)
        assert playbooks.run("rollout", **UNTIL_DONE).host(node)["rollout"]["steps"] == ["verified"]
    finally:
        lifecycle.stop_all()
