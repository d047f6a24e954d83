"""What a release offered stays, and what it wrote opens whole. tests/nodes/test_released.py has the node's files."""

import json
import shutil
import subprocess
import sys
from datetime import datetime, timedelta

import pytest

from lab.host import CHECKOUT
from tools.interface import offered
from tools.stranger import check_schema

RELEASED = CHECKOUT / "tests/released/056f644"
WITHDRAWN = ("rollout_plan", "rollout_step")


def play(folder, playbook, *arguments, **variables):
    argv = ["ansible-playbook", f"roost.htcondor.{playbook}", *arguments, "-e", json.dumps(variables)]
    done = subprocess.run(argv, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout


def test_every_released_name_is_still_offered():
    names = set(json.loads((RELEASED / "interface.json").read_text()))
    assert {name.partition(" ")[0] for name in names} == {"playbook", "role", "module", "variable", "rule"}
    lost = names - set(offered(CHECKOUT))
    assert {name for name in lost if name.split()[1] not in WITHDRAWN} == set()


def test_a_released_report_is_compared_with_and_serves_as_the_review(tmp_path):
    report = json.loads((RELEASED / "report.json").read_text())
    check_schema(report)
    host, part = next((name, part) for name, part in report["hosts"].items() if part["findings"])
    (tmp_path / "roost-report").mkdir()
    shutil.copy(RELEASED / "report.json", tmp_path / "roost-report")
    unreachable = ("-i", f"{host},", "--ssh-common-args=-o ProxyCommand=false", "-v")
    status, output = play(tmp_path, "repair", *unreachable, roost_repair_reviewed_report=str(RELEASED / "report.json"))
    assert status == 0
    assert [one["key"] for one in part["findings"] if one["key"] not in output] == []
    assert json.loads((tmp_path / "roost-report/report.json").read_text())["compared_with"] == report["generated_at"]


def test_a_wrong_option_of_explain_fails_the_playbook(tmp_path):
    options = {"roost_explain_log_dir": str(tmp_path), "roost_become": False, "roost_explain_since": "soon"}
    copy = ("-i", "copy,", "-c", "local")
    status, output = play(tmp_path, "explain", *copy, ansible_python_interpreter=sys.executable, **options)
    assert (status, "since: 'soon' is not a time" in output) == (2, True)


def test_a_released_record_of_repairs_is_evidence_for_explain(tmp_path):
    record = json.loads((RELEASED / "repairs.jsonl").read_text().splitlines()[0])
    died = datetime.fromisoformat(record["time"]) + timedelta(seconds=1)
    (tmp_path / "logs").mkdir()
    shutil.copy(RELEASED / "repairs.jsonl", tmp_path / "logs")
    (tmp_path / "logs/StarterLog.slot1_1").write_text(
        f"{died:%m/%d/%y %H:%M:%S} Process exited, pid={record['pids'][0]}, signal=9\n"
    )
    options = {"roost_explain_log_dir": str(tmp_path / "logs"), "roost_explain_timezone": "UTC", "roost_become": False}
    options["roost_whole_commands"] = True
    play(tmp_path, "explain", "-i", "copy,", "-c", "local", ansible_python_interpreter=sys.executable, **options)
    (ended,) = json.loads((tmp_path / "roost-report/report.json").read_text())["hosts"]["copy"]["exits"]
    assert (ended["cause"], record["summary"] in ended["evidence"][-1]) == ("ended-by-repair", True)


@pytest.mark.parametrize("newer", ['{"format": 2, "hosts": {}}', '{\n  "hosts": {},\n  "format": 10\n}\n'])
def test_a_report_of_a_later_release_is_left_as_it_is(tmp_path, newer):
    (tmp_path / "report.json").write_text(newer)
    status, output = play(
        tmp_path, "audit", "-i", "wn1,", "--ssh-common-args=-o ProxyCommand=false", roost_report_dir="."
    )
    assert (status, "upgrade the collection" in output) == (2, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == [newer]
