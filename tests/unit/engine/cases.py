"""The real logs of tests/cases, and explain on them."""

import json
import os
import tarfile
import tempfile
from functools import cache
from pathlib import Path

from _engine.base.text import as_json
from _engine.explain.query import Query
from _engine.explain.run import explain
from _engine.system.clients import System

from fakes.clients import InlineDeadline

FOLDER = Path(__file__).parents[2] / "cases"
VERSIONS = [path.name.removeprefix("lab-").removesuffix(".tar.xz") for path in sorted(FOLDER.glob("lab-*.tar.xz"))]
COPIED = 1798761600  # 2027-01-01. syslog's lines have no year.


@cache
def lab_files(version, name="lab"):
    with tarfile.open(FOLDER / f"{name}-{version}.tar.xz") as tar:
        return {one.name.removeprefix("./"): tar.extractfile(one).read().decode() for one in tar if one.isfile()}


def lab_jobs(version, name="lab"):
    """By the way in which it was made to end, each job's id."""
    return json.loads(lab_files(version, name)["jobs.json"])


def node_logs(version, name="lab"):
    return {path[5:]: text for path, text in lab_files(version, name).items() if path.startswith("node/")}


def lts_logs(name):
    return {path.partition("/")[2]: text for path, text in lab_files(name, "lts").items()}


def explained(files, job=None):
    """As it leaves the module, with secrets hidden."""
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content if isinstance(content, bytes) else content.encode())
            os.utime(Path(folder, name), (COPIED, COPIED))
        return as_json(explain(System(InlineDeadline()), Query.parse(job, None, None), folder))


def check(died, cause, in_summary, in_evidence=()):
    assert died["cause"] == cause, died
    assert in_summary in died["summary"], died
    assert [words for words in in_evidence if not any(words in line for line in died["evidence"])] == [], died
