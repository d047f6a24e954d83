import contextlib
from signal import SIGHUP

import pytest
from _engine.base.errors import RoostError
from _engine.harden.gates.reconfigure import reconfigure
from _engine.model.condor_files import SETTINGS_FILE, WATCH_FILE, render
from _engine.model.edits import OwnFile
from _engine.system import clock
from hypothesis import example, given, settings
from hypothesis import strategies as st

from constructed import STARTD
from fakes.condor import DEFAULTS, FOLDER
from fakes.node import FakeNode

SITE = f"{FOLDER}/50-site"
LATER = f"{FOLDER}/60-later"


def reconfigure_after(node, text):
    node.configure(text, name="60-later", is_read=False)
    return node.run("role", reconfigure)[1]


def put_ours(node, settings, name=SETTINGS_FILE, **options):
    """With no settings, our file goes."""

    def work(run):
        run.converge([OwnFile(f"{FOLDER}/{name}", render(settings))] if settings else [])
        return reconfigure(run)

    return node.run(name, work, **options)[1]


def close(node):
    node.configure("WithinResourceLimits = false", name="20-closed")


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("no setting", "would exit on reading its files"),
        ("START = (Cpus > 0", r"START .*60-later, line 1\) does not parse"),
        ("STARTD.PREEMPT =", "is empty"),
        ("POLLING_INTERVAL = soon", "no longer a sound number"),
        ("USE_PID_NAMESPACES = perhaps", "no longer a sound boolean"),
    ],
)
def test_files_that_do_not_parse_are_refused_on_a_closed_and_empty_node_too(node, text, says):
    close(node)
    with pytest.raises(RoostError, match=says):
        reconfigure_after(node, text)
    assert node.signals == []


@pytest.mark.parametrize(
    ("is_closed", "has_job", "goes_ahead"), [(0, 1, False), (1, 1, False), (0, 0, False), (1, 0, True)]
)
def test_the_sites_edit_waits_until_no_job_runs_and_none_can_start(node, is_closed, has_job, goes_ahead):
    if is_closed:
        close(node)
    if has_job:
        node.start_job()
    if goes_ahead:
        assert (reconfigure_after(node, "STARTD_CRON_MAX_JOB_LOAD = 5"), node.signals) == (True, [(STARTD, SIGHUP)])
        return
    with pytest.raises(RoostError, match=rf"not ours: STARTD_CRON_MAX_JOB_LOAD \({LATER}\)"):
        reconfigure_after(node, "STARTD_CRON_MAX_JOB_LOAD = 5")
    assert node.signals == []


@pytest.mark.parametrize("known_to", ["the startd", "the processes"])
def test_a_job_that_only_one_witness_knows_keeps_a_closed_node_busy(node, known_to):
    close(node)
    if known_to == "the startd":
        node.condor.slot = {"Activity": "Killing"}
    else:
        node.start_job()
        node.condor.busy.clear()
    with pytest.raises(RoostError, match="not ours"):
        reconfigure_after(node, "A = 1")


SITES_OWN = {"STARTD_CRON_JOBLIST": "GPUS", "SLOT_TYPE_1_START": "Cpus > 0", "BASE_CGROUP": "", "LIMIT": "9"}
OURS = {
    "STARTD_CRON_JOBLIST": "$(STARTD_CRON_JOBLIST) ROOST",
    "STARTD_CRON_ROOST_PERIOD": "60s",
    "SLOT_TYPE_1_START": "false",
    "BASE_CGROUP": "htcondor",
}
NAMES = st.one_of(
    st.sampled_from([*SITES_OWN, *OURS, *DEFAULTS, "STARTD_ATTRS", "STARTD_CRON_MAX_JOB_LOAD", "ROOST_X"]),
    st.from_regex(r"[A-Z][A-Z0-9_/]{0,8}", fullmatch=True),
).filter(lambda name: name not in ("LOCAL_CONFIG_DIR", "STARTD_ADDRESS_FILE"))  # The fake cannot follow these.
VALUES = st.one_of(st.none(), st.sampled_from(["", "true", "false", "0", "5000"]), st.text("ab 1.|", max_size=6))


def lines(values):
    return "\n".join(f"{name} = {value}" for name, value in values.items() if value is not None)


def after_our_change(before, after, edit):
    """What a busy startd has in the end, where the site has made this edit meanwhile."""
    node = FakeNode()
    node.configure(lines(SITES_OWN))
    put_ours(node, before)
    node.start_job()
    edit(node)
    node.signals.clear()
    with contextlib.suppress(RoostError):
        put_ours(node, after)
    return node.signals, {**DEFAULTS, **{name: raw for name, (raw, _) in node.condor.running.items()}}


@settings(max_examples=300)
@given(
    prefix=st.sampled_from(["", "", "STARTD.", "SCHEDD.", "SLOT_TYPE_1_"]),
    name=NAMES,
    value=VALUES,
    file=st.sampled_from(["05-early", "50-site", "60-later", "99-roost-of-the-site.conf", "99-zz"]),
    change=st.sampled_from([({}, OURS), (OURS, {}), (OURS, {**OURS, "STARTD_CRON_ROOST_PERIOD": "30s"})]),
)
@example(prefix="", name="STARTD_ATTRS", value="", file="05-early", change=({}, OURS))
def test_no_edit_of_the_sites_is_activated_on_a_busy_node(prefix, name, value, file, change):
    def edit(node):
        others = SITES_OWN if file == "50-site" else {}
        node.configure(lines({**others, f"{prefix}{name}": value}), name=file, is_read=False)

    unedited_signals, unedited = after_our_change(*change, edit=lambda node: None)
    signals, running = after_our_change(*change, edit=edit)
    assert unedited_signals == [(STARTD, SIGHUP)]
    assert signals == [] or running == unedited


def test_an_addition_to_a_list_that_we_extend_is_named_with_the_sites_file(node):
    node.start_job()
    node.configure("STARTD_CRON_JOBLIST = HEALTH", is_read=False)
    with pytest.raises(RoostError, match=rf"not ours: STARTD_CRON_JOBLIST \({SITE}\)"):
        put_ours(node, OURS)


def test_an_edit_that_our_value_has_hidden_is_not_uncovered(node):
    node.configure("SLOT_TYPE_1_START = Cpus > 0")
    put_ours(node, {"SLOT_TYPE_1_START": "false"})
    node.start_job()
    node.configure("", is_read=False)
    with pytest.raises(RoostError, match=rf"not ours: SLOT_TYPE_1_START \({SITE}\)"):
        put_ours(node, {})


def test_a_deleted_file_whose_list_we_extend_is_noticed(node):
    node.configure("STARTD_CRON_JOBLIST = HEALTH")
    put_ours(node, OURS)
    node.start_job()
    del node.files.texts[SITE]
    with pytest.raises(RoostError, match=r"not ours: STARTD_CRON_JOBLIST \(a file that is gone"):
        put_ours(node, OURS)


def test_our_file_is_not_ours_once_someone_has_edited_it(node):
    put_ours(node, OURS)
    node.start_job()
    node.files.texts[f"{FOLDER}/{SETTINGS_FILE}"] += "KILLING_TIMEOUT = 1\n"
    with pytest.raises(RoostError, match="not ours: KILLING_TIMEOUT"):
        node.run("role", reconfigure)


def test_an_edited_map_file_waits_too(node):
    node.files.texts["/etc/condor/banned"] = ""
    node.configure("CLASSAD_USER_MAPFILE_BANNED = /etc/condor/banned")
    node.start_job()
    node.files.texts["/etc/condor/banned"] = "* alice yes\n"
    with pytest.raises(RoostError, match=r"CLASSAD_USER_MAPFILE_BANNED \(/etc/condor/banned\)"):
        put_ours(node, OURS)


def test_our_own_changes_are_read_beside_a_job_and_no_change_is_no_signal(node):
    node.start_job()
    node.configure("# Only a comment is new.", is_read=False)
    node.files.texts[f"{FOLDER}/{WATCH_FILE}"] = render({"STARTD_CRON_ROOST_KILL": "true"})  # As Puppet has put it.
    assert (put_ours(node, OURS), put_ours(node, OURS), node.signals) == (True, False, [(STARTD, SIGHUP)])


@pytest.mark.parametrize(
    ("site", "ours"),
    [
        ("A = 1", {"PREEMPT": "true"}),
        ("LIMIT = 9\nTOO_BIG = Memory > $(LIMIT)\nSUSPEND = $(TOO_BIG)", {"LIMIT": "1"}),
        ("PREEMPT = NodeIsSick", {"STARTD_CRON_HEALTH_EXECUTABLE": "/bin/health"}),
        ("PREEMPT = NodeIsSick\nNodeIsSick = true", {"STARTD_ATTRS": "NodeIsSick"}),
        ("PREEMPT = RoostOrphans > 0", {"STARTD_CRON_JOBLIST": "ROOST"}),
    ],
)
def test_our_own_change_that_could_evict_waits_for_the_node_to_be_empty(node, site, ours):
    node.configure(site)
    node.start_job()
    with pytest.raises(RoostError, match="could evict, suspend or hold"):
        put_ours(node, ours)
    node.end_job()
    assert (put_ours(node, ours), node.signals) == (True, [(STARTD, SIGHUP)])


@pytest.mark.parametrize(("version", "signals"), [("24.0.23", []), ("25.0.8", [(STARTD, SIGHUP)])])
def test_no_reconfig_that_would_take_the_gpus_from_backfill_jobs(fake_node, version, signals):
    node = fake_node(version)
    node.files.texts["/dev/nvidia0"] = ""
    node.configure("SLOT_TYPE_2_BACKFILL = true")
    node.start_job()
    with contextlib.suppress(RoostError):
        put_ours(node, OURS)
    assert node.signals == signals


def test_a_startd_that_does_not_answer_is_not_signalled(node):
    node.condor.is_hung = True
    with pytest.raises(RoostError, match="not known what the startd would read"):
        reconfigure_after(node, "POLLING_INTERVAL = 7")


def test_a_startd_that_is_not_recognised_is_not_taken_for_none(node):
    node.programs = node.programs[:1]
    with pytest.raises(RoostError, match="the startd cannot be told"):
        reconfigure_after(node, "POLLING_INTERVAL = 7")


def test_afterwards_the_same_startd_must_answer(node):
    node.condor.dies_on_reconfig = True
    with pytest.raises(RoostError, match="exited when it was reconfigured"):
        put_ours(node, OURS)


def test_a_startd_that_does_not_read_its_files_is_not_called_reconfigured(node, monkeypatch):
    monkeypatch.setattr(node.condor, "reconfigure", lambda: None)
    monkeypatch.setattr(clock, "wait_for", lambda condition, seconds: condition())
    with pytest.raises(RoostError, match="was told to read its files, and has not"):
        put_ours(node, OURS)


def test_check_mode_sends_no_signal(node):
    node.files.texts[f"{FOLDER}/{WATCH_FILE}"] = render(OURS)
    assert (node.run("role", reconfigure, check_mode=True)[1], node.signals) == (True, [])
