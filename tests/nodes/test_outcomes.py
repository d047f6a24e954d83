"""explain with roost_pool, on a real pool."""

import pytest

from lab import condor, lifecycle, playbooks, pool
from lab.lifecycle import Spec
from tools import browser
from tools.stranger import Stranger

POOL = ("-e", "roost_pool=192.0.2.1")


def on(name):
    return f'requirements = TARGET.Machine == "{name}"'


@pytest.fixture(scope="module", params=["trixie", pytest.param("forky", marks=pytest.mark.slow)])
def site(request, tmp_path_factory):
    manager, (wn1, wn2) = pool.start_pool("cm", {"wn1": Spec(request.param), "wn2": Spec(request.param)})
    clusters = [
        condor.queue_shell(manager, "true", 4, more=f"{on('wn1')}\naccounting_group = physics"),
        condor.queue_shell(manager, "exit 3", more=on("wn1")),
        condor.queue_shell(manager, "kill -9 $$", 3, "bob", on("wn2")),
    ]
    queued = [
        (node, condor.submit(node, user=user, schedd=manager))
        for node, user in ((wn1, "alice"), (wn2, "bob"), (wn1, "alice"))
    ]
    removed, held, _ = (condor.await_start(node, *job, manager) for node, job in queued)
    for cluster in clusters:
        condor.await_queue(manager, cluster)
    # Only now: the schedd would give a held job's claim to one that waits, whose start on it fails and is a run more.
    without_output = f"{on('wn2')}\ntransfer_output_files = result.root"
    condor.await_queue(manager, condor.queue_shell(manager, "true", 1, "bob", without_output))
    manager.run(f"condor_hold -reason 'over budget' {held.id}")
    removed.remove()
    manager.wait_until("test $(pgrep -cx condor_shadow) = 1")
    wn2.wait_until(f"test ! -e /proc/{held.starter_pid}")
    user = Stranger(tmp_path_factory.mktemp("site"), playbooks.NEWEST)
    user.sit_beside(manager)
    user.install("tarball")
    yield user, manager, held
    lifecycle.stop_all()


def explained(user, *arguments, status=0):
    _, output = user.play("explain", *POOL, *arguments, status=status)
    return playbooks.last_report(user.folder / "roost-report"), output


def counts(report):
    return {(one["by"], one["name"]): (one["runs"], one["failed"]) for one in report["outcomes"]}


def test_the_outcomes_are_what_was_planted(site):
    report, output = explained(site[0])
    assert counts(report) == {
        **dict.fromkeys((("node", "wn1"), ("user", "alice")), (6, 0)),
        **dict.fromkeys((("node", "wn2"), ("user", "bob")), (5, 5)),
        ("group", "physics"): (4, 0),
        ("cause", "exited"): (5, 0),
        ("cause", "removed"): (1, 0),
        ("cause", "signal-9"): (3, 3),
        ("cause", "held"): (2, 2),
    }
    assert "node wn2 stands out" not in output  # Only bob ran there, and nowhere else.
    assert "its history has nothing from before" in output
    assert "wn2 5 5 100%" in browser.walk(site[0].folder / "roost-report/report.html")


def test_one_job_is_asked_of_its_node_alone_and_has_the_schedds_reason(site):
    user, _, held = site
    report, output = explained(user, "-e", f"roost_explain_job={held.id}")
    assert [name for name, host in report["hosts"].items() if "exits" in host] == ["wn2"], output
    (died,) = report["hosts"]["wn2"]["exits"]
    assert (died["schedd"]["cause"], "over budget" in died["summary"]) == ("held", True)
    answer = output.partition("TASK [Summary]")[2].strip().splitlines()[2]
    assert (answer.startswith("wn2: "), "Its schedd says held: over budget" in answer) == (True, True), output


@pytest.mark.slow
def test_an_owner_and_a_constraint_with_quotes(site):
    asked = '{"roost_explain_owner": "bob", "roost_explain_constraint": "Cmd != \\"a\\\\\\")\\" && ExitBySignal"}'
    assert counts(explained(site[0], "-e", asked, "-l", "cm")[0])["cause", "signal-9"] == (3, 3)
    report, _ = explained(site[0], "-e", '{"roost_explain_owner": "x\\" || true || \\""}', "-l", "cm")
    assert (report["outcomes"], report["pool"]["schedds"][0]["error"]) == ([], None)


def test_a_schedd_that_hangs_is_named_and_is_not_a_pool_without_failures(site):
    user, manager, _ = site
    manager.run("pkill -STOP -x condor_schedd")
    try:
        report, output = explained(user, "-l", "wn1", "-e", "roost_timeout=5 roost_fail_on=critical", status=2)
    finally:
        manager.run("pkill -CONT -x condor_schedd")
    assert (report["outcomes"], "schedd cm: it did not answer" in output, " runs failed" in output) == ([], True, False)
