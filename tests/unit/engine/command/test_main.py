import errno
import json
import time

import pytest
from _engine.audit.run import judge
from _engine.base.stored import OWN_REPAIRS, WATCH
from _engine.command import main as command
from _engine.model.policy import Policy
from _engine.observe.observer import Observer
from _engine.observe.survey import survey
from _engine.watch.options import WatchOptions

from constructed import tree_of


def survey_of(node):
    observer = Observer(node.system, Policy())
    return survey(observer, observer.everything())


@pytest.fixture
def roost(node, monkeypatch, capsys):
    """On a node with one job, and with the orphan 200."""

    def roost(*arguments):
        return command.main(arguments), "".join(capsys.readouterr())

    node.start_job()
    node.add(200, 1, 40, tree_of("slot1_2"))
    monkeypatch.setattr(command, "_system", lambda _: node.system)
    monkeypatch.setattr(command, "Files", lambda: node.files)
    return roost


def test_jobs_and_who(roost):
    assert "slot1_1  alice  root pid 101  starter 100" in roost("jobs")[1]
    verdicts = [json.loads(roost("who", str(pid), "--json")[1])["verdict"] for pid in (100, 101, 200, 1)]
    assert verdicts == ["other", "job", "orphan", "other"]
    assert "orphan: no starter claims its job cgroup" in roost("who", "200")[1]
    assert roost("who", "999") == (3, "roost: there is no process 999\n")


def test_audit_is_a_nagios_check(roost, node):
    assert roost("audit")[1].startswith("ROOST CRITICAL: orphan-process, stale-cgroup | critical=1 warning=1 jobs=1")
    ignoring = ("--ignore", "orphan-process", "--ignore", "stale-cgroup")
    assert [roost("audit", *ignoring[:count])[0] for count in (0, 2, 4)] == [2, 1, 0]
    node.users.answers = False
    assert roost("audit", *ignoring)[0] == 3


def test_repair_is_a_dry_run_until_it_is_applied(roost, node):
    assert ("This was a dry run" in roost("repair")[1], node.signals) == (True, [])
    assert roost("repair", "--apply", "--max-jobs", "0")[0] == 1
    assert "min_age is" in roost("repair", "--min-age", "99999w")[1]
    assert [line[:12] for line in roost("repair", "--apply")[1].splitlines()] == ["done: end 1 ", "done: remove"]


def test_the_timer_repairs_on_request_and_publishes(roost, node):
    roost("tick")
    assert "RoostOrphans = 1" in node.files.texts["/run/roost/classad"]
    node.files.texts[WATCH] = WatchOptions(repair=True, textfile_dir="/srv").to_text()
    assert roost("tick")[1].startswith("ROOST OK")
    assert 'roost_last_run_repairs{action="end"} 1' in node.files.texts["/srv/roost.prom"]


@pytest.mark.parametrize("damage", [None, "{", '{"format": 1, "total": 1, "latest": [7]}'])
def test_the_audit_hands_on_what_the_command_has_repaired(roost, node, damage):
    if damage:
        node.files.texts[OWN_REPAIRS] = damage
    roost("repair")
    assert "own_repairs" not in judge(survey_of(node))
    roost("repair", "--apply")
    own = judge(survey_of(node))["own_repairs"]
    assert (own["total"], [one["action"] for one in own["latest"]]) == (2, ["end", "remove"])
    assert (own["latest"][0]["user"], own["latest"][0]["pids"]) == ("alice", [200])


def test_a_later_releases_list_of_repairs_is_left_as_it_is(roost, node):
    node.files.texts[OWN_REPAIRS] = '{"format": 2}'
    assert (roost("repair", "--apply")[0], node.files.texts[OWN_REPAIRS]) == (0, '{"format": 2}')


def test_explain_reads_the_nodes_own_logs(roost, node):
    node.files.texts["/var/log/condor/StarterLog.slot1_3"] = f"{time.time():.0f} Process exited, pid=5, signal=9\n"
    node.system.systemd.journal = lambda *_: iter(())
    assert roost("explain")[1].startswith("unknown: the job with pid 5 in slot1_3 died on signal 9")


def test_explain_tells_when_the_exits_ended_that_it_does_not_list(roost, node):
    ends = [int(time.time()) - 1000 + number for number in range(203)]
    lines = [f"{end} Process exited, pid={end % 10000 + 2}, signal=9\n" for end in ends]
    for number, line in enumerate(lines):
        node.files.texts[f"/var/log/condor/StarterLog.slot1_{number + 3}"] = line
    node.system.systemd.journal = lambda *_: iter(())
    told = json.loads(roost("explain", "--json")[1])
    assert (told["exit_count"], len(told["exits"]), told["unlisted_exits"]) == (203, 200, {"unknown": ends[:3]})


def test_no_error_reads_as_a_finding(roost, node):
    node.system.proc.listing = None
    assert roost("audit")[0] == 3
    with pytest.raises(SystemExit, match="3"):
        roost("audit", "--no-such")


@pytest.mark.parametrize(("error", "status"), [(errno.EBUSY, 1), (errno.EPERM, 3)])
def test_a_repair_that_fails_does_not_exit_with_0(roost, node, error, status):
    def refuse(*_):
        raise OSError(error, "Refused")

    node.system.cgroups.remove = refuse
    assert roost("repair", "--apply")[0] == status
    node.files.texts[WATCH] = WatchOptions(repair=True, textfile_dir="/srv").to_text()
    status, said = roost("tick")
    assert (status, "could not remove the stale cgroup" in said, "/srv/roost.prom" in node.files.texts) == (
        1,
        True,
        True,
    )
