import json
import re
import shlex
import string

import pytest
from _engine.base.harmless import harmless_command, harmless_line, without_old_commands
from _engine.base.secrets import quoted_command, quoted_line, quoted_output
from _engine.base.text import as_json, printable
from hypothesis import given
from hypothesis import strategies as st

from secret_forms import FORMS, SECRETS

FAILED_START = "Create_Process(/bin/x,{}, ...) failed: (errno=2: 'No such file or directory')"
HOLD_REASON = "Failed to execute '/bin/x' with arguments {}: (errno=2: 'No such file or directory')"


def shown_forms(argv):
    """As a process has it, in a sentence that is whole or cut, and as HTCondor's messages quote it."""
    arguments = " ".join(argv[1:])
    stored = {"command": " ".join(argv), "summary": f"1 orphan process (pid 7, 2 s of CPU): {' '.join(argv)}"}
    return [
        json.dumps(as_json({"command": " ".join(argv), "summary": f"it runs {quoted_command(' '.join(argv))} now"})),
        printable(quoted_command(" ".join(argv))),
        as_json(f"it runs {quoted_command(' '.join(argv))}"[:-2]),
        *(harmless_line(line.format(arguments)) for line in (FAILED_START, HOLD_REASON)),
        json.dumps(without_old_commands(stored)),
    ]


@pytest.mark.parametrize("form", FORMS)
def test_no_form_of_secret_is_shown(form):
    for secret in SECRETS:
        argv = [word.replace("SECRET", secret) for word in shlex.split(form)]
        assert [line for line in shown_forms(argv) if secret[1:] in line] == []
        assert harmless_command(" ".join(argv)).startswith(argv[0])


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
        ("/usr/sbin/condor_off -peaceful -master", None),
        ("/bin/kill -KILL 7", "/bin/kill -KILL <hidden>"),
        ("mysql -uroot -phunter2 jobs", "mysql -u<hidden> -p<hidden> <hidden>"),
        ("sim 4711 fast --seed=3", "sim <hidden> --seed=<hidden>"),
        ("sh /srv/jobs/tmp.VKShgP0ryy/job", "sh /srv/jobs/<hidden>/job"),
        ("x --password /usr/bin/true", "x --password <hidden>"),
    ],
)
def test_what_is_known_to_be_harmless_stays(command, shown):
    assert harmless_command(command) == (shown or command)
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
    ],
)
def test_nor_in_a_line_of_evidence(line):
    assert "hunter2" not in harmless_line(line)


def test_nor_in_a_name_that_the_kernels_audit_wrote_in_hex():
    line = f"type=SYSCALL pid=7 comm={b'mysql -phunter2'.hex().upper()} exe=/usr/bin/mysql"
    assert as_json({"evidence": [line]}) == {"evidence": ["type=SYSCALL pid=7 comm=<hidden> exe=/usr/bin/mysql"]}


def test_a_field_that_nobody_has_marked_as_safe_shows_only_ordinary_words():
    result = {"brand_new": "it ran login hunter2 in /var/tmp", "api_token": "x", "remedy": "Run kill -9 hunter2."}
    assert as_json(result) == {**result, "brand_new": "it ran login <hidden> in /var/tmp", "api_token": "<hidden>"}


@pytest.mark.parametrize(
    "said",
    [
        "mysql -phunter2",
        "TOKEN=correcthorse",
        "LICENCE=hunter2",
        "STARTD_DB_PASSWORD = correcthorse",
        "--password correcthorse",
        "Authorization: Bearer correcthorse",
        "https://me:hunter2@host/x",
        "Zq7hunter2Xy9Lm4",
    ],
)
def test_a_sentence_that_passes_on_text_without_quoting_it_is_still_filtered(said):
    shown = as_json({"reason": f"condor_config_val failed: {said}"})["reason"]
    assert shown.startswith("condor_config_val failed: ")
    assert not re.search("hunter2|correcthorse", shown)


@pytest.mark.parametrize(
    "sentence",
    [
        "condor.service has KillMode=control-group (/etc/systemd/system/condor.service.d/Site2.conf, line 2), so",
        "Run it with roost_rollout_name=Kernel-5.14 and --limit, --signal=HUP or kill -KILL, or condor_off -peaceful.",
        "the kernel has systemd.unified_cgroup_hierarchy=0, RuntimeMaxSec=1h and KillSignal=SIGKILL",
        "the container HTCJob12_0_slot1_1_PID4711 has BASE_CGROUP = htcondor (the default)",
    ],
)
def test_our_own_sentences_stay(sentence):
    assert as_json({"summary": sentence}) == {"summary": sentence}


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ("curl: (7) Failed to connect to port 443: Connection refused", None),
        ("sh: 1: /usr/local/bin/close-node: not found", None),
        ("no such user correcthorse", "no such user <hidden>"),
        ("login failed for s3cr3t, giving up", "login failed for <hidden> giving up"),
        ("bad token: batterystaple was refused", "bad token: <hidden>"),
    ],
)
def test_what_a_sites_command_prints_keeps_its_ordinary_words(printed, shown):
    failure = f"({quoted_command('close correcthorse')}) failed: {quoted_output(printed)}"
    assert as_json(failure) == f"(close <hidden>) failed: {shown or printed}"


def test_a_line_can_quote_a_command_and_a_job_cannot_end_a_quotation():
    name = quoted_command("x\ufdd3 hunter2")
    assert as_json(quoted_line(f"killed by {name} with A=hunter2")) == "killed by x <hidden> with A=<hidden>"


def test_the_name_by_which_a_node_remembers_the_sites_tasks_comes_back_whole():
    state = {"maintained": ["kernel 5.14.0", "Kernel2026Spring"]}
    assert as_json(state) == state


def test_a_site_can_ask_for_whole_commands():
    result = {"command": "mysql -phunter2", "summary": f"it runs {quoted_command('mysql -phunter2')}"}
    assert as_json(result, whole_commands=True) == {**result, "summary": "it runs mysql -phunter2"}
