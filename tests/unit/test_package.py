"""The package for Galaxy. 'make lint' runs galaxy-importer on it."""

import json
import re
import subprocess
import tarfile

import pytest

from lab.host import CHECKOUT
from tools import package
from tools.guides import commands

REPOSITORY = "https://example.org/site/htcondor"


def test_the_package_has_its_address_and_every_link_leads_to_a_file_there(tmp_path):
    with tarfile.open(package.build(REPOSITORY, f"{REPOSITORY}/blob/1", f"{REPOSITORY}/raw/1", tmp_path)) as archive:
        info = json.load(archive.extractfile("MANIFEST.json"))["collection_info"]
        pages = {name: archive.extractfile(name).read().decode() for name in archive.getnames() if name.endswith(".md")}
    links = re.findall(r"\]\(([^)#]+)", "".join(pages.values()))
    assert (info["repository"], [link for link in links if not link.startswith("https://")]) == (REPOSITORY, [])
    paths = [link.partition("/1/")[2] for link in links if link.startswith(REPOSITORY)]
    assert (len(paths) > 100, [path for path in paths if not (CHECKOUT / path).is_file()]) == (True, [])
    assert f"]({REPOSITORY}/raw/1/docs/report.png)" in pages["README.md"]
    assert f"]({REPOSITORY}/blob/1/docs/roles.md#watch)" in pages["roles/watch/README.md"]


def make(command):
    return subprocess.run(command, shell=True, cwd=CHECKOUT, capture_output=True, text=True, check=False)


@pytest.mark.slow
def test_the_command_for_publishers():
    (command,) = commands("CONTRIBUTING.md")
    built = make(f"{command} --no-print-directory").stdout.splitlines()[-1]
    with tarfile.open(built) as archive:
        assert b"(https://HOST/OWNER/NAME/blob/" in archive.extractfile("README.md").read()
    (CHECKOUT / built).unlink()


@pytest.mark.parametrize("given", ["", "git@example.org:a/b.git", "https://me:token@example.org/a"])
def test_no_package_is_built_without_a_public_address(given):
    done = make(f"make dist REPOSITORY={given}")
    assert (done.returncode, "https://HOST/OWNER/NAME" in done.stderr) == (2, True)
