import pytest
from _engine.base import kernel_arguments
from _engine.base.errors import UnreadableError
from _engine.observe import boot, unitfiles
from _engine.system import condor
from _engine.system.files import Files
from hypothesis import given
from hypothesis import strategies as st


@pytest.mark.parametrize(
    "text",
    [
        "[Service]\nDelegate=no\n",
        "\ufeff[Service]\r\n Delegate = no ",
        "[Service]\nDelegate=\\\n# a comment\n  no\n[Install]\nDelegate=yes\n",
    ],
)
def test_unit_files_as_people_write_them(text, tmp_path):
    path = tmp_path / "site.conf"
    path.write_bytes(text.encode())
    (directive,) = unitfiles.read(Files(), [str(path)], "Service", ["Delegate"])
    assert directive == ("Delegate", "no", f"{path}, line 2", str(path))


def test_a_byte_that_is_not_utf_8_does_not_hide_a_unit_files_directives(tmp_path):
    path = tmp_path / "site.conf"
    path.write_bytes(b"[Service]\n# J\xf6rg\nDelegate=no\n")
    assert [one.value for one in unitfiles.read(Files(), [str(path)], "Service", ["Delegate"])] == ["no"]


@given(st.text())
def test_no_text_hides_what_stands_before_it(text):
    settings = condor.parse_dump(f"First_Of_All = 1\n # at: f, line 1\n\n{text}")
    assert settings["FIRST_OF_ALL"].value == "1"
    directives = unitfiles.parse(f"[Service]\nDelegate=no\n{text}", "f", "Service", ["Delegate"])
    assert directives[0] == ("Delegate", "no", "f, line 2", "f")


@given(st.text())
def test_splitting_the_kernels_arguments_loses_only_spaces(text):
    assert "".join("".join(kernel_arguments.split(text)).split()) == "".join(text.split())


def test_grubs_default_entry():
    config = """set default="${saved_entry}"
menuentry 'new' $menuentry_id_option 'a' {\n linux /new ro\n}
menuentry 'old' $menuentry_id_option 'b' {\n linux /old ro systemd.unified_cgroup_hierarchy=0\n}"""
    assert boot.parse_grub_config(config) == ("ro",)
    assert kernel_arguments.cgroup_effect(boot.parse_grub_config(config, "saved_entry=b\n")).unified is False
    with pytest.raises(UnreadableError, match="unclear"):
        boot.parse_grub_config(config, "saved_entry=1>2\n")
