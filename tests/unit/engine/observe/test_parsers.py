import pytest
from _engine.base import kernel_arguments
from _engine.base.errors import UnreadableError
from _engine.observe import boot, unitfiles
from _engine.system import condor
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
def test_unit_files_as_people_write_them(text):
    assert unitfiles.parse(text, "f", "Service", ["Delegate"]) == [("Delegate", "no", "f, line 2")]


@given(st.text())
def test_no_text_breaks_a_parser(text):
    assert all(name == name.upper() for name in condor.parse_dump(text))
    assert all(one.name == "Delegate" for one in unitfiles.parse(text, "f", "Service", ["Delegate"]))
    assert "".join("".join(kernel_arguments.split(text)).split()) == "".join(text.split())


def test_grubs_default_entry():
    config = """set default="${saved_entry}"
menuentry 'new' $menuentry_id_option 'a' {\n linux /new ro\n}
menuentry 'old' $menuentry_id_option 'b' {\n linux /old ro systemd.unified_cgroup_hierarchy=0\n}"""
    assert boot.parse_grub_config(config) == ("ro",)
    assert kernel_arguments.cgroup_effect(boot.parse_grub_config(config, "saved_entry=b\n")).unified is False
    with pytest.raises(UnreadableError, match="unclear"):
        boot.parse_grub_config(config, "saved_entry=1>2\n")
