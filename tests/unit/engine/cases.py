"""The real logs of tests/cases."""

import json
import tarfile
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parents[2] / "cases"
VERSIONS = [path.name.removeprefix("lab-").removesuffix(".tar.xz") for path in sorted(FOLDER.glob("lab-*.tar.xz"))]


@cache
def lab_files(version, name="lab"):
    with tarfile.open(FOLDER / f"{name}-{version}.tar.xz") as tar:
        return {one.name.removeprefix("./"): tar.extractfile(one).read().decode() for one in tar if one.isfile()}


def lab_jobs(version, name="lab"):
    """By the way in which it was made to end, each job's id."""
    return json.loads(lab_files(version, name)["jobs.json"])


def node_logs(version, name="lab"):
    return {path[5:]: text for path, text in lab_files(version, name).items() if path.startswith("node/")}
