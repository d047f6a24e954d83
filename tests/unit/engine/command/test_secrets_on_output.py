"""A process with a secret in its name and in its arguments, as the command and the record show it."""

import pytest
from _engine.base.stored import REPAIRS, WATCH
from _engine.command import main as command
from _engine.model.policy import Policy
from _engine.repair import record
from _engine.watch.options import WatchOptions

from constructed import tree_of

TITLE = "mysql -phunter2"


@pytest.fixture(params=[[], TITLE.split()], ids=["name", "arguments"])
def roost(node, monkeypatch, capsys, request):
    def roost(*arguments):
        command.main(arguments)
        return "".join(capsys.readouterr())

    node.start_job()
    node.add(200, 1, 40, tree_of("slot1_2"))
    for pid in (101, 200):
        node.processes[pid] = node.processes[pid]._replace(name=TITLE)
    strings = node.system.proc.strings
    node.system.proc.strings = lambda pid, name, **more: (
        request.param if pid in (101, 200) and name == "cmdline" else strings(pid, name, **more)
    )
    monkeypatch.setattr(command, "_system", lambda _: node.system)
    monkeypatch.setattr(command, "Files", lambda: node.files)
    return roost


@pytest.mark.parametrize("form", [(), ("--json",)])
@pytest.mark.parametrize("verb", ["jobs", "audit", "repair"])
def test_the_command_hides_it_unless_the_site_asks(roost, node, verb, form):
    assert ("mysql -p<hidden>" in roost(verb, *form), "hunter2" in roost(verb, *form)) == (True, False)
    node.files.texts[WATCH] = WatchOptions(Policy(whole_commands=True)).to_text()
    assert TITLE in roost(verb, *form)


def test_root_sees_it_with_who(roost):
    assert TITLE in roost("who", "200")


def test_it_reaches_neither_the_record_nor_syslog(roost, node, monkeypatch):
    logged = []
    monkeypatch.setattr(record, "write_syslog", logged.extend)
    roost("repair", "--apply", "--min-age", "0")
    for text in (node.files.texts[REPAIRS], "".join(logged)):
        assert ("mysql -p<hidden>" in text, "hunter2" in text) == (True, False)
