"""Compiles the BPF programs into the objects that the collection ships."""

from __future__ import annotations

import subprocess
from pathlib import Path

from lab.host import CHECKOUT

SOURCES = sorted(CHECKOUT.glob("roles/*/files/*.bpf.c"))
# With no path in it, the same clang makes the same bytes anywhere. DWARF 5 holds a checksum of the source.
_OPTIONS = ("-O2", "-gdwarf-5", "-Wall", "-Werror", "-target", "bpfel", "-mcpu=v1", "-fdebug-compilation-dir=.")


def object_of(source: Path) -> Path:
    return source.with_name(source.name.replace(".bpf.c", ".o"))


def compiled(source: Path) -> bytes:
    return subprocess.check_output(["clang", *_OPTIONS, "-c", source.name, "-o", "-"], cwd=source.parent)


if __name__ == "__main__":
    for one in SOURCES:
        object_of(one).write_bytes(compiled(one))
