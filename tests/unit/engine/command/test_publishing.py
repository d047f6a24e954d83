import json
import subprocess
import sys
from pathlib import Path

import pytest
from _engine.audit.run import judge
from _engine.base.errors import RoostError
from _engine.model.policy import Accounts, Policy
from _engine.system import zipapp
from _engine.watch.classad import render_classad
from _engine.watch.metrics import render_metrics
from _engine.watch.options import WatchOptions

from recordings import recorded


def test_a_jobs_text_cannot_add_a_metric_or_an_attribute():
    part = judge(recorded("23.9.6-v2"))
    part["findings"][0]["evidence"]["user"] = 'a"} 1\nroost_forged{x="\\'
    metrics = render_metrics(part, [], WatchOptions(), 1, 1)
    assert r'roost_orphan_cpu_seconds{user="a\"} 1\\nroost_forged{x=\"\\"} ' in metrics
    assert 'roost_findings{rule="delegation-off",severity="critical"} 0\n' in metrics
    assert render_classad(part, 1, 2).splitlines()[:2] == ['RoostStatus = "findings"', "RoostCritical = 1"]
    assert "forged" not in render_classad(part, 1, 2)


def test_settings_of_format_1_are_read():
    policy = {
        "job_accounts": ["@pool"],
        "job_only_accounts": [],
        "exempt_accounts": [],
        "exempt_units": [],
        "exempt_cgroups": [],
        "min_age": 7,
    }
    stored = {
        "format": 1,
        "policy": policy,
        "interval": 60,
        "timeout": 60,
        "repair": True,
        "grace": 10,
        "max_jobs": 50,
        "ignore_rules": ["cgroup-v1"],
        "textfile_dir": None,
    }
    settings = WatchOptions(
        Policy(Accounts(("@pool",)), min_age=7, exemptions_checked=True), 60, repair=True, ignore_rules=("cgroup-v1",)
    )
    assert WatchOptions.from_text(json.dumps(stored)) == settings == WatchOptions.from_text(settings.to_text())


@pytest.mark.parametrize("whole_commands", [False, True])
def test_every_setting_is_written_also_at_its_default(whole_commands):
    options = WatchOptions(Policy(whole_commands=whole_commands, exemptions_checked=True))
    stored = json.loads(options.to_text())
    assert (stored["format"], stored["policy"]["whole_commands"]) == (1, whole_commands)
    assert set(Policy._fields) - set(stored["policy"]) == {"exemptions_checked", "from_node"}
    assert WatchOptions.from_text(options.to_text()) == options


def test_the_file_of_each_release_is_read_whole():
    paths = list((Path(__file__).parents[3] / "released").glob("*/watch.json"))
    assert paths
    for path in paths:
        stored = json.loads(path.read_text())
        written = json.loads(WatchOptions.from_text(path.read_text()).to_text())
        assert written == {**stored, "policy": {"whole_commands": False, **stored["policy"]}}


@pytest.mark.parametrize(
    ("wrong", "says"),
    [
        ({"interval": 0}, "5 or more"),
        ({"ignore_rules": ("typo",)}, "no rule 'typo'"),
        ({"textfile_dir": "x"}, "absolute"),
        ({"grace": -1}, "0 or more"),
    ],
)
def test_wrong_settings_are_named(wrong, says):
    with pytest.raises(RoostError, match=says):
        WatchOptions(**wrong).checked()


def test_the_zipapp_is_reproducible_and_needs_only_python(tmp_path):
    source = (
        "import sys; from _engine.system.zipapp import build_command as build; sys.stdout.buffer.write(build(None))"
    )
    engine = zipapp.__file__.rsplit("/", 3)[0]
    first, second = (subprocess.check_output([sys.executable, "-c", source], cwd=engine) for _ in "ab")
    assert first == second == zipapp.build_command(first)
    (tmp_path / "roost").write_bytes(first)
    (tmp_path / "log").write_text("03/01/26 12:00:00 Process exited, pid=5, signal=9\n")
    argv = [sys.executable, "-IS", tmp_path / "roost", "explain", "--json", "--log-dir", tmp_path / "log"]
    assert json.loads(subprocess.check_output(argv))["exits"][0]["pid"] == 5
