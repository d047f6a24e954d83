"""Packs the engine that is running now into the command roost."""

from __future__ import annotations

import hashlib
import importlib.resources
import importlib.util
import io
import marshal
import os
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from typing import Any

_PACKAGE = "roost_engine"
# Loading makes no garbage, so collecting meanwhile only costs time.
_MAIN = f"""import gc
gc.disable()
from {_PACKAGE}.cli.main import main
gc.freeze()
gc.enable()
raise SystemExit(main())
"""
_COMPILE = """
import marshal, sys
files = marshal.load(sys.stdin.buffer)
marshal.dump({name: marshal.dumps(compile(source, name, "exec")) for name, source in files.items()}, sys.stdout.buffer)
"""
_UNCHECKED_HASH = (1).to_bytes(4, "little")


def _sources(folder: Any, prefix: str) -> Iterator[tuple[str, bytes]]:
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.is_dir() and entry.name != "__pycache__":
            yield from _sources(entry, f"{prefix}/{entry.name}")
        elif entry.name.endswith(".py"):
            yield f"{prefix}/{entry.name}", entry.read_bytes()


def _bytecode(files: dict[str, bytes]) -> dict[str, bytes]:
    """Python cannot cache into a zip file. After an upgrade of Python it falls back on the source."""
    # Before Python 3.11, the order of a constant set in the bytecode follows the hash seed.
    argv, seeded = (sys.executable, "-sS", "-c", _COMPILE), {**os.environ, "PYTHONHASHSEED": "0"}
    codes = marshal.loads(subprocess.check_output(argv, input=marshal.dumps(files), env=seeded, cwd="/"))
    head = importlib.util.MAGIC_NUMBER + _UNCHECKED_HASH
    return {f"{name}c": head + importlib.util.source_hash(source) + codes[name] for name, source in files.items()}


def build(installed: bytes | None) -> bytes:
    """No time or path goes in. What is installed is kept if it was built from the same sources for this Python."""
    # Ansible ships what is imported anywhere, so this brings along the whole command. Here, few calls pay for it.
    from ..cli import main

    engine = importlib.resources.files(main.__name__.rsplit(".", 2)[0])
    files = {"__main__.py": _MAIN.encode(), **dict(_sources(engine, _PACKAGE))}
    shebang = f"#!{sys.executable} -IS\n".encode()
    stamp = hashlib.sha256(shebang + importlib.util.MAGIC_NUMBER + ascii(files).encode()).hexdigest().encode()
    if installed and installed.endswith(stamp):
        return installed
    packed = io.BytesIO()
    packed.write(shebang)
    with zipfile.ZipFile(packed, "w") as archive:
        archive.comment = stamp
        for name, content in {**files, **_bytecode(files)}.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()
