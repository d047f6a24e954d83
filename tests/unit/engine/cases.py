"""The real logs of tests/cases."""

import json
import tarfile
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parents[2] / "cases"
VERSIONS = [path.name.removeprefix("lab-").removesuffix(".tar.xz") for path in sorted(FOLDER.glob("lab-*.tar.xz"))]


@cache
def lab_files(version):
    with tarfile.open(FOLDER / f"lab-{version}.tar.xz") as tar:
        return {one.name.removeprefix("./"): tar.extractfile(one).read().decode() for one in tar if one.isfile()}


def lab_jobs(version):
    """By the way in which it was made to end, each job's id."""
    return json.loads(lab_files(version)["jobs.json"])


def node_logs(version):
    return {name[5:]: text for name, text in lab_files(version).items() if name.startswith("node/")}
