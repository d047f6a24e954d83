import json

import pytest
from _engine import kernel_arguments, names, versions
from _engine.condor_files import checked, render
from _engine.condor_log import parse_line
from _engine.errors import RoostError, UnreadableError
from _engine.harden.condor_settings import Wishes
from _engine.model import Account
from _engine.observe import boot, cgroupfs, condor, procfs, unitfiles
from _engine.policy import Accounts
from _engine.text import command_line, decode, printable
from hypothesis import given
from hypothesis import strategies as st


@given(st.binary(max_size=15) | st.sampled_from([b") Z 9 9 (", b"x\nUid:\t0\t0", b") "]))
def test_a_name_cannot_forge_a_field_of_stat_or_status(name):
    stat = b"42 (" + name + b") S 7 8 " + b"0 " * 14 + b"1 0 999 " + b"0 " * 30
    escaped = name.replace(b"\\", b"\\\\").replace(b"\n", b"\\n")
    process = procfs.parse_process(42, stat, b"Name:\t" + escaped + b"\nUid:\t1000\t0\t0\t0\nNSpid:\t42\t1\n")
    assert process[:5] == (42, 7, 8, 1000, 999)
    assert (process.name, process.namespace_depth, process.ended) == (decode(name), 1, False)


@given(st.binary())
def test_any_bytes_become_one_line_of_utf_8(raw):
    text = printable(decode(raw))
    assert text.isprintable()
    assert json.loads(json.dumps(text, ensure_ascii=False).encode()) == text


@pytest.mark.parametrize(
    "arguments",
    [
        ["--token", "hunter2"],
        ["--api-key=hunter2"],
        ["PASS=hunter2"],
        ["https://me:hunter2@host/x"],
        ["-H", "Authorization: Bearer hunter2"],
        ["eyJhbGciOiJIUzI1.hunter2.x"],
        ["<10.0.0.1:9618>#1700000000#3#hunter2"],
    ],
)
def test_secrets_stay_out_of_command_lines(arguments):
    line = command_line(["payload", *arguments, "input.dat"])
    assert ("hunter2" in line, line.startswith("payload "), line.endswith(" input.dat")) == (False, True, True)


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("condor_var_lib_condor_execute_slot1_3@wn.example.org", "_var_lib_condor_execute_slot1_3@wn.example.org"),
        ("_srv_e1__slot1gpu1_1@foo@wn.slice", "_srv_e1__slot1gpu1_1@foo@wn"),
        ("condor_var_lib_condor_spool_local_4242", "_var_lib_condor_spool_local_4242"),
        ("_srv_slot1@wn.scope", None),
        ("condor.service", None),
        ("STARTER_slot1_1@wn.slice", None),
        ("htcondor", None),
    ],
)
def test_names_of_job_cgroups(name, key):
    assert names.job_key(name) == key


@given(st.text(st.characters(exclude_characters="/\n"), max_size=30))
def test_a_sub_cgroups_name_cannot_move_a_process(name):
    assert procfs.parse_cgroups(f"4:cpu,cpuacct:/a/{name}\n0::/b/{name}\n") == {
        "cpu": f"/a/{name}",
        "cpuacct": f"/a/{name}",
        "": f"/b/{name}",
    }


def test_layouts():
    def mount(place, kind, options):
        return f"1 0 0:1 / /sys/fs/cgroup{place} rw - {kind} x {options}\n"

    v1 = (
        mount("", "tmpfs", "ro")
        + mount("/memory", "cgroup", "rw,memory")
        + mount("/cpu,cpuacct", "cgroup", "rw,cpu,cpuacct")
    )
    layouts = [
        cgroupfs.parse_layout(text)
        for text in (mount("", "cgroup2", "ro"), v1, v1 + mount("/unified", "cgroup2", "rw"))
    ]
    assert [(layout.mode, layout.read_only) for layout in layouts] == [("v2", True), ("v1", False), ("hybrid", False)]
    assert layouts[1].job_hierarchies == ("memory", "cpu")
    with pytest.raises(UnreadableError, match="no cgroup file system"):
        cgroupfs.parse_layout("")


@pytest.mark.parametrize(
    "text",
    [
        "[Service]\nDelegate=no\n",
        "\ufeff[Service]\r\n Delegate = no ",
        "[Service]\nDelegate=\\\n# a comment\n  no\n[Install]\nDelegate=yes\n",
    ],
)
def test_unit_files_as_people_write_them(text):
    assert unitfiles.parse(text, "f", "Service", ["Delegate"]) == [("Delegate", "no", "f, line 2")]


@given(st.text())
def test_no_text_breaks_a_parser(text):
    assert all(name == name.upper() for name in condor.parse_dump(text))
    assert all(one.name == "Delegate" for one in unitfiles.parse(text, "f", "Service", ["Delegate"]))
    assert "".join("".join(kernel_arguments.split(text)).split()) == "".join(text.split())


@given(st.from_regex(r"[0-9]{1,2}/[0-9]{1,2}(/[0-9]{2}|/[0-9]{4})? [0-9]{2}:[0-9]{2}:[0-9]{2}", fullmatch=True))
def test_no_impossible_date_breaks_a_log_line(stamp):
    line = parse_line(f"{stamp} (pid:7) text", 1.7e9)
    assert line is None or line[1:] == (7, "text")


def test_grubs_default_entry():
    config = """set default="${saved_entry}"
menuentry 'new' $menuentry_id_option 'a' {\n linux /new ro\n}
menuentry 'old' $menuentry_id_option 'b' {\n linux /old ro systemd.unified_cgroup_hierarchy=0\n}"""
    assert boot.parse_grub_config(config) == ("ro",)
    assert kernel_arguments.cgroup_effect(boot.parse_grub_config(config, "saved_entry=b\n")).unified is False
    with pytest.raises(UnreadableError, match="unclear"):
        boot.parse_grub_config(config, "saved_entry=1>2\n")


@given(st.text(), st.text() | st.sampled_from(["a\ninclude command : id", "a\\", "$ENV(X)", "$(A:$EVAL(1))", "a\rb"]))
def test_no_name_or_value_adds_a_statement(name, value):
    for pair in ((name, "x"), ("NAME", value)):
        try:
            _, line = render(dict([checked(*pair)])).splitlines()
        except RoostError:
            continue
        assert not line.endswith("\\")
        assert line.split(" ")[1] == "="
        assert "$ENV" not in line


@pytest.mark.parametrize(
    ("wishes", "says"),
    [
        ({"base_cgroup": "../x"}, "not a relative path"),
        ({"memory_policy": "custom"}, "go together"),
        ({"slot_users": {"slot1": "root"}}, "can run jobs"),
        ({"extra": {"starter.use_pid_namespaces": True}}, "a role of its own"),
        ({"extra": {"include": "x"}}, "not the name"),
        ({"extra": {"LOCAL_CONFIG_FILE": "id|"}}, "load other configuration"),
        ({"extra": {"A": 1, "a": 2}}, "given twice"),
        ({"extra": {"A": [1]}}, "must be text"),
    ],
)
def test_wrong_wishes_are_named(wishes, says):
    with pytest.raises(RoostError, match=says):
        Wishes(**wishes).settings()


def test_forms_of_accounts():
    atlas = Account(5001, "atlas001", ("pool",))
    matching = [
        entry
        for entry in ("atlas001", "atlas*", "@pool", 5001, "5000-5999", "atlas", "@atlas001", "1-5000")
        if atlas in Accounts.parse("x", [entry])
    ]
    assert matching == ["atlas001", "atlas*", "@pool", 5001, "5000-5999"]


@pytest.mark.parametrize(
    ("version", "floor"),
    [("23.0.8", "23.0.19"), ("23.9.6", "23.10.19"), ("24.0.3", "24.0.7"), ("24.2.1", "24.7.3"), ("25.0.1", "25.0.1")],
)
def test_each_series_has_its_own_floor(version, floor):
    assert versions.show(versions.first_without_known_bugs(versions.parse(version), unified=True)) == floor
