import json
import shlex
import string

import pytest
from _engine.base.secrets import harmless_command, harmless_line, without_old_commands
from _engine.command.processes import who
from _engine.model.policy import Policy
from hypothesis import given
from hypothesis import strategies as st

from secret_forms import FORMS, SECRETS

FAILED_START = "Create_Process(/bin/x,{}, ...) failed: (errno=2: 'No such file or directory')"
HOLD_REASON = "Failed to execute '/bin/x' with arguments {}: (errno=2: 'No such file or directory')"


def shown_forms(argv):
    """As a process has it, with its title rewritten, and as HTCondor's messages quote it."""
    arguments = " ".join(argv[1:])
    stored = {"command": " ".join(argv), "summary": f"1 orphan process (pid 7, 2 s of CPU): {' '.join(argv)}"}
    return [
        harmless_command(argv),
        harmless_command([" ".join(argv)]),
        *(harmless_line(line.format(arguments)) for line in (FAILED_START, HOLD_REASON)),
        json.dumps(without_old_commands(stored)),
    ]


@pytest.mark.parametrize("form", FORMS)
def test_no_form_of_secret_is_shown(form):
    for secret in SECRETS:
        argv = [word.replace("SECRET", secret) for word in shlex.split(form)]
        assert [line for line in shown_forms(argv) if secret[1:] in line] == []
        assert harmless_command(argv).startswith(argv[0])


@given(
    st.sampled_from(FORMS),
    st.text(string.ascii_letters + string.digits + "+/=_.,:@!#$%", min_size=6, max_size=40),
    st.lists(st.sampled_from(["-v", "--in", "/data/a.root", "run", "-p"]), max_size=3),
)
def test_nor_any_secret_in_any_place(form, tail, others):
    secret = f"Zq7{tail}"
    program, *words = (word.replace("SECRET", secret) for word in shlex.split(form))
    assert [line for line in shown_forms([program, *others, *words]) if secret[1:] in line] == []


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("/usr/bin/python3 train.py --config /home/alice/run12/a.yaml -v", None),
        ("cmsRun --input=/cvmfs/cms.cern.ch/el9_amd64/Config2.xml ./out/x.root", None),
        ("mysql -uroot -phunter2 jobs", "mysql -u<hidden> -p<hidden> <hidden>"),
        ("sim 4711 fast --seed=3", "sim <hidden> --seed=<hidden>"),
        ("sh /srv/jobs/tmp.VKShgP0ryy/job", "sh /srv/jobs/<hidden>/job"),
        ("x --password /usr/bin/true", "x --password <hidden>"),
    ],
)
def test_what_is_known_to_be_harmless_stays(command, shown):
    assert harmless_command(command.split()) == (shown or command)
    assert without_old_commands({"command": shown or command}) == {"command": shown or command}


@pytest.mark.parametrize(
    "line",
    [
        "Failed to transfer files: https://me:hunter2@host/x: 403",
        "curl_plugin: davs://host/file?authz=hunter2 failed",
        "ClaimId (<10.0.0.1:9618>#1700000000#3#[Crypto]hunter2) not found",
        "Failed to run: docker create -e KEY=hunter2 image hunter2",
        "wrapper failed: TOKEN=hunter2 was refused",
        "Create_Process(/bin/x,a hunter2",
        "repair: 2026-12-25 1 orphan process of alice (pid 7, 2 s of CPU): wandb login hunter2",
    ],
)
def test_nor_in_a_line_of_evidence(line):
    assert "hunter2" not in harmless_line(line)


def test_a_site_can_ask_for_whole_commands_and_root_sees_them_with_who(node):
    node.start_job()
    strings = node.system.proc.strings
    node.system.proc.strings = lambda pid, name, **more: (
        ["mysql", "-phunter2"] if (pid, name) == (101, "cmdline") else strings(pid, name, **more)
    )
    node.system.proc.owner_of_thread = lambda pid: pid
    shown = [node.facts(Policy(whole_commands=whole)).details.commands[101] for whole in (False, True)]
    assert [*shown, who(node.system, Policy(), 101)["command"]] == ["mysql -p<hidden>", *["mysql -phunter2"] * 2]
