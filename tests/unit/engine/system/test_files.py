import os
from collections import defaultdict

from _engine.system.files import Files


def test_a_staged_file_appears_whole_or_not_at_all_and_keeps_its_mode(tmp_path):
    path = tmp_path / "deny"
    path.write_text("old")
    path.chmod(0o640)
    with Files().staged(str(path), "never"):
        assert path.read_text() == "old"
    Files().write(str(path), "new")
    assert ([one.read_text() for one in tmp_path.iterdir()], path.stat().st_mode & 0o777) == (["new"], 0o640)


def test_an_edited_file_keeps_its_extended_attributes(tmp_path, monkeypatch):
    """Not every file system has them, so they are kept here by inode."""
    path, by_inode = tmp_path / "deny", defaultdict(dict)
    path.write_text("old")

    def of(file):
        return by_inode[os.stat(file).st_ino]

    monkeypatch.setattr(os, "listxattr", lambda file: list(of(file)))
    monkeypatch.setattr(os, "getxattr", lambda file, name: of(file)[name])
    monkeypatch.setattr(os, "setxattr", lambda file, name, value: of(file).update({name: value}))
    of(path).update({"system.posix_acl_access": b"acl", "security.ima": b"of the old content"})
    Files().write(str(path), "new")
    assert of(path) == {"system.posix_acl_access": b"acl"}


def test_appending_mends_a_torn_line_and_rotates(tmp_path):
    path = tmp_path / "record"
    path.write_text("torn")
    Files().append(str(path), ["one\n", "two\n"], largest=10)
    assert ((tmp_path / "record.1").read_text(), path.read_text()) == ("torn\none\n", "two\n")


def test_folders_are_made_whatever_the_umask_and_removed(tmp_path):
    files, deep, umask = Files(), f"{tmp_path}/a/b", os.umask(0o077)
    try:
        assert files.make_folder(deep) == [f"{tmp_path}/a", deep]
    finally:
        os.umask(umask)
    files.write(f"{deep}/tool", "", 0o755)
    files.remove_if_empty(deep)
    assert (files.status(deep).st_mode & 0o777, files.program("tool", f"/none:{deep}")) == (0o755, f"{deep}/tool")
    assert files.matching(f"{tmp_path}/*/b/t*") == [f"{deep}/tool"]
    files.remove_folder(f"{tmp_path}/a")
    assert (files.names_in(deep), files.read(f"{deep}/tool"), files.exists(deep)) == ([], None, False)


def test_in_another_accounts_folder_a_link_is_replaced_and_not_followed(tmp_path):
    (tmp_path / "precious").write_text("root's")
    (tmp_path / "result").symlink_to("precious")
    Files().write(str(tmp_path / "result"), "ours", follows_links=False)
    assert [(tmp_path / name).read_text() for name in ("precious", "result")] == ["root's", "ours"]
