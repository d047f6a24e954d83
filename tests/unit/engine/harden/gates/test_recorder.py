"""The role signal_recorder, with a stand-in for the kernel."""

import pytest
from _engine.base.errors import RoostError, UnreadableError
from _engine.base.names import RECORDER_SERVICE
from _engine.base.stored import RECORDER_OBJECT, SIGNALS
from _engine.harden.gates import recorder
from _engine.harden.roles import signal_recorder
from _engine.ownership.facts import Facts
from _engine.system.deadline import Output

BTF = "/sys/kernel/btf/vmlinux"


@pytest.fixture(autouse=True)
def trials(node, monkeypatch):
    def load_and_prove(program):
        tried.append(program)
        if program == b"broken":
            raise UnreadableError("it did not name the sender of a trial signal")

    tried = []
    node.files.texts[BTF] = ""
    monkeypatch.setattr(signal_recorder, "has_library", lambda: True)
    monkeypatch.setattr(recorder, "load_and_prove", load_and_prove)
    return tried


def install(node, program="one", **options):
    def decide(run):
        return signal_recorder.decide(run.facts, program, b"zip", node.files)

    return node.apply("signal_recorder", decide, **options)


def refusal(result):
    (finding,) = result["findings"]
    return f"{finding['summary']}. {finding['remedy']}"


def test_from_its_start_beside_a_job_to_its_revert(node, trials):
    node.start_job()
    before = node.site_files()
    assert (install(node, check_mode=True)["unproven"], node.site_files(), trials) == (True, before, [])
    assert install(node)["changes"][-1] == f"start {RECORDER_SERVICE}"
    assert (install(node)["changed"], node.facts().optional_roles.recorder_runs) == (False, True)
    assert install(node, "two")["change_kinds"] == ["edit-file", "stop-unit", "start-unit"]
    node.systemd.active.remove(RECORDER_SERVICE)
    assert node.facts().optional_roles.recorder_runs is False
    assert install(node, "two")["change_kinds"] == ["start-unit"]
    node.revert("signal_recorder")
    assert (node.site_files(), RECORDER_SERVICE in node.systemd.active) == (before, False)
    assert (node.signals, node.ran("daemon-reload")) == ([], 0)


def test_a_kernel_that_cannot_run_it_is_left_as_it_was(node):
    before = node.site_files()
    result = install(node, "broken")
    assert ("signal_audit" in refusal(result), result["changed"], node.site_files()) == (True, False, before)
    del node.files.texts[BTF]
    assert "no BTF. Use the role signal_audit" in refusal(install(node))


def test_a_new_program_that_fails_leaves_the_running_one(node):
    install(node)
    assert not install(node, "broken")["changed"]
    assert (node.files.texts[RECORDER_OBJECT], RECORDER_SERVICE in node.systemd.active) == ("one", True)


def test_a_service_that_does_not_start_is_taken_away_again(node):
    def systemctl(arguments, more):
        return Output(1, "", "denied") if arguments[0] == "start" else node.systemd.systemctl(arguments, more)

    before = node.site_files()
    node.deadline.tools["systemctl"] = systemctl
    assert "did not start: systemctl failed: denied" in refusal(install(node))
    assert {path for path in node.site_files() if "ledger" not in path} == set(before)


def test_no_unit_is_started_where_that_could_move_jobs(node, monkeypatch):
    monkeypatch.setattr(Facts, "starting_a_unit_can_move_jobs", True)
    assert ("systemd_delegation" in refusal(install(node)), node.ran("systemctl start")) == (True, 0)


def test_the_record_of_a_later_release_is_left(node):
    node.files.texts[SIGNALS] = '{"format":2,"event":"started"}\n'
    with pytest.raises(RoostError, match="upgrade"):
        install(node)
    assert RECORDER_OBJECT not in node.files.texts
