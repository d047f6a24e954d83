"""No setting goes where other nodes would read it."""

import pytest
from _engine.base.stored import LEDGER
from _engine.harden.shared_folder import is_own_folder
from _engine.model.condor_files import SETTINGS_FILE, WATCH_FILE

from fakes.condor import FOLDER
from roles import install_watch, settings

WANTED, PATH = {"JOB_RENICE_INCREMENT": "7"}, f"{FOLDER}/{SETTINGS_FILE}"


@pytest.mark.parametrize(
    ("point", "kind", "is_own"),
    [
        ("/etc", "ext4", True),
        ("/home", "nfs4", True),
        ("/etc/condor/config", "nfs4", True),
        ("/", "nfs", False),
        ("/etc/condor", "cvmfs", False),
        (FOLDER, "xfs", True),
    ],
)
def test_which_folder_is_the_nodes_own(node, point, kind, is_own):
    node.mount(point, kind)
    assert is_own_folder(node.files, FOLDER) == is_own


@pytest.mark.parametrize(("point", "is_own"), [("/etc", True), (FOLDER, False)])
def test_a_folder_that_is_bound_here_is_not(node, point, is_own):
    node.files.texts["/proc/self/mountinfo"] += f"9 1 8:1 /srv/common {point} rw - xfs /dev/sda1 rw\n"
    assert is_own_folder(node.files, FOLDER) == is_own


@pytest.mark.parametrize(("export", "is_own"), [("/home", True), ("/etc/condor", False)])
def test_one_that_the_node_exports_is_not(node, export, is_own):
    node.files.texts["/var/lib/nfs/etab"] = f"/srv\t*(ro,sync)\n{export}\t192.0.2.0/24(rw,sync)\n"
    assert is_own_folder(node.files, FOLDER) == is_own


@pytest.mark.parametrize(
    ("apply", "name"), [(lambda node: settings(node, WANTED), SETTINGS_FILE), (install_watch, WATCH_FILE)]
)
def test_no_file_is_written_there(node, apply, name):
    node.mount(FOLDER, "nfs4")
    (finding,) = apply(node)["findings"]
    assert f"{name} was not written: {FOLDER} is on the nfs4 mount" in finding["summary"]
    assert (node.files.names_in(FOLDER), node.signals) == (["10-lab"], [])


def test_it_is_still_rendered(node):
    node.mount(FOLDER, "nfs4")
    assert "JOB_RENICE_INCREMENT = 7" in settings(node, WANTED, render_only=True)["rendered"][SETTINGS_FILE]


def test_what_an_earlier_release_wrote_there_stays_as_it_is(node):
    settings(node, WANTED)
    install_watch(node)
    node.mount(FOLDER, "nfs4")
    before = {name: node.files.texts[f"{FOLDER}/{name}"] for name in (SETTINGS_FILE, WATCH_FILE)}
    assert (settings(node, WANTED)["findings"], install_watch(node)["findings"]) == ([], [])
    assert settings(node, {"JOB_RENICE_INCREMENT": "8"})["findings"]
    assert install_watch(node, {"interval": 60})["findings"]
    assert {name: node.files.texts[f"{FOLDER}/{name}"] for name in before} == before


def test_another_nodes_file_is_neither_adopted_nor_reverted(node):
    settings(node, WANTED)
    node.files.remove(LEDGER)
    node.mount(FOLDER, "nfs4")
    assert settings(node, WANTED)["findings"] == []
    node.revert("condor_settings")
    assert PATH in node.files.texts
