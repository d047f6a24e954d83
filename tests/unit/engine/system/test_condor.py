from _engine.system.condor import Condor
from _engine.system.startd import parse_summary

from fakes.clients import FakeFiles, InlineDeadline


def test_no_tool_can_write_known_hosts():
    deadline = InlineDeadline({"condor_status": lambda _, given: given.environment["_CONDOR_SEC_KNOWN_HOSTS"]})
    assert Condor(deadline, FakeFiles({}), "/usr/bin", {}).output("condor_status") == "/dev/null"


def test_a_summary_with_prefixes_and_a_value_of_several_lines():
    summary = (
        "# from /etc/a\nA = 1\nSTARTD.A = 2\nx/y = 4\nB @=end\n   x\n   C = 3\n@end\n#\n# from <Environment>\nD =\n"
    )
    assert {name: (one.raw.split(), one.source) for name, one in parse_summary(summary).items()} == {
        "A": (["1"], "/etc/a"),
        "STARTD.A": (["2"], "/etc/a"),
        "X/Y": (["4"], "/etc/a"),
        "B": (["x", "C", "=", "3"], "/etc/a"),
        "D": ([], "<Environment>"),
    }
