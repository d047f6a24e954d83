"""The lab with an HTCondor that its user supplies. Here that is made from the packages of Debian 13."""

import shutil

import pytest

from lab import condor, engine, image, incidents, own_htcondor
from lab.host import LabError, run


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    (folder / "sources.list").write_text(f"deb [signed-by={image.KEYRING}] {image.mirror()} trixie main\n")
    apt = "apt-get -o Dir::Etc::SourceList=$PWD/sources.list -o Dir::Etc::SourceParts=-"
    apt += (
        " -o Dir::State::Lists=$PWD/lists -o Dir::Cache=$PWD -o Dir::State::status=/dev/null -o APT::Sandbox::User=root"
    )
    run("sh", "-ec", f"cd {folder}; mkdir lists; {apt} update; {apt} download condor minicondor condor-upgrade-checks")
    return folder


@pytest.fixture
def node_with(own_node, monkeypatch):
    built = []

    def start(folder, name):
        monkeypatch.setenv(own_htcondor.VARIABLE, str(folder))
        built.append(image.root_file_system(name).parent)
        return own_node(image=name)

    yield start
    for folder in built:
        shutil.rmtree(folder)


def spares_a_job_and_ends_an_orphan(node):
    job, abandoned = condor.start_job(node), incidents.orphan(node)
    engine.repair(node, "orphans")
    return (node.is_running(abandoned.pid), job.finish()) == (False, 0)


@pytest.mark.slow
def test_a_folder_of_packages(packages, node_with, tmp_path):
    shutil.copytree(packages, tmp_path / "folder")
    (package,) = (tmp_path / "folder").glob("condor_*.deb")
    run("dpkg-deb", "--raw-extract", package, tmp_path / "unpacked")
    (tmp_path / "unpacked/etc/condor/config.d/05-ours").write_text("BUILT_BY = us\n")
    run("dpkg-deb", "--build", "-Znone", tmp_path / "unpacked", package)
    node = node_with(tmp_path / "folder", "el9")
    assert node.run("condor_config_val BUILT_BY") == "us"
    assert spares_a_job_and_ends_an_orphan(node)


@pytest.mark.slow
def test_an_installed_tree_of_another_release_than_the_images(packages, node_with, tmp_path):
    run("dpkg-deb", "--extract", next(packages.glob("condor_*.deb")), tmp_path / "unpacked")
    tree = (tmp_path / "unpacked/usr").rename(tmp_path / "my release")
    (tree / "libexec/condor").rename(tree / "helpers")
    shutil.rmtree(tree / "libexec")
    (tree / "helpers").rename(tree / "libexec")  # As 'make install' has it.
    node = node_with(tree, "forky")
    assert engine.audit(node)["node"]["condor_version"] == "23.9.6"
    assert spares_a_job_and_ends_an_orphan(node)


@pytest.mark.parametrize(
    ("files", "says"),
    [
        ([], "is no folder"),
        (["README"], "neither the Debian package condor nor sbin/condor_master"),
        (["condor-24.0.23.el9.x86_64.rpm"], "Unpack RPMs"),
        (["usr/sbin/condor_master", "usr/bin/env"], "a whole system"),
        (["sbin/condor_master", "sbin/condor_startd"], "lacks condor_starter, condor_procd, condor_schedd"),
    ],
)
def test_a_folder_that_cannot_serve_is_named_before_anything_is_built(files, says, tmp_path, monkeypatch):
    for name in files:
        (tmp_path / "own" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "own" / name).touch()
    monkeypatch.setenv(own_htcondor.VARIABLE, str(tmp_path / "own"))
    with pytest.raises(LabError, match=says):
        image.root_file_system("trixie")
