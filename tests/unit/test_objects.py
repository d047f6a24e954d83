"""The compiled BPF programs that the collection ships."""

import hashlib
import subprocess

import pytest

from tools import objects

pytestmark = pytest.mark.parametrize("source", objects.SOURCES, ids=lambda source: source.name)


def test_it_was_compiled_from_this_source(source):
    assert hashlib.md5(source.read_bytes()).digest() in objects.object_of(source).read_bytes(), "run 'make objects'"


def test_the_same_compiler_makes_the_same_bytes(source):
    shipped, made = objects.object_of(source).read_bytes(), objects.compiled(source)
    compiler = subprocess.check_output(["clang", "--version"]).partition(b"\n")[0]
    if compiler + b"\0" not in shipped:
        pytest.skip(f"it was not made by {compiler.decode()}")
    assert made == shipped, "run 'make objects'"
