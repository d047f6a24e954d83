"""Packs the engine that is running now into the command roost, and a part of it into the recorder of signals."""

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

from ..base.stored import VERSION

_PACKAGE = "roost_engine"
_OF_THE_COMMAND = """
base model ownership rules system recorder observe audit repair explain watch harden harden/gates harden/roles rollout
command
"""
# Loading makes no garbage, so collecting meanwhile only costs time.
_MAIN = f"""import gc
gc.disable()
from {_PACKAGE}.command.main import main
gc.freeze()
gc.enable()
raise SystemExit(main())
"""
# Named one by one, since each module of Ansible's ships another part of the engine.
_OF_THE_RECORDER = {
    "base": "defaults errors harmless names secrets stored text",
    "model": "holds node own_repairs signal_record",
    "system": "clock daemon deadline docker_socket files libbpf trial_signals",
    "recorder": "notes record service trimming",
}
_RECORDERS_MAIN = f"from {_PACKAGE}.recorder.service import main\nraise SystemExit(main())\n"
_COMPILE = """
import marshal, sys
files = marshal.load(sys.stdin.buffer)
codes = {name: marshal.dumps(compile(source, name, "exec", optimize=2)) for name, source in files.items()}
marshal.dump(codes, sys.stdout.buffer)
"""
_UNCHECKED_HASH = (1).to_bytes(4, "little")


def _sources(layer: str) -> dict[str, bytes]:
    """From a folder, or from the zip file in which Ansible has shipped what its module imports."""
    engine = __name__.rsplit(".", 2)[0]
    entries = importlib.resources.files(f"{engine}.{layer.replace('/', '.')}").iterdir()
    sources = {}
    for entry in sorted(entries, key=lambda entry: entry.name):
        if entry.name.endswith(".py"):
            sources[f"{_PACKAGE}/{layer}/{entry.name}"] = entry.read_bytes()
    return sources


def _bytecode(files: dict[str, bytes]) -> dict[str, bytes]:
    """Python cannot cache into a zip file. After an upgrade of Python it falls back on the source."""
    argv = (sys.executable, "-sS", "-c", _COMPILE)
    # Before Python 3.11, the order of a constant set in the bytecode follows the hash seed.
    seeded = {**os.environ, "PYTHONHASHSEED": "0"}
    codes = marshal.loads(subprocess.check_output(argv, input=marshal.dumps(files), env=seeded, cwd="/"))
    head = importlib.util.MAGIC_NUMBER + _UNCHECKED_HASH
    return {f"{name}c": head + importlib.util.source_hash(source) + codes[name] for name, source in files.items()}


def _build(main: str, sources: dict[str, bytes], installed: bytes | None) -> bytes:
    """No time or path goes in. What is installed is kept if it was built from the same sources for this Python."""
    files = {"__main__.py": main.encode(), f"{_PACKAGE}/__init__.py": b"", **sources}
    shebang = f"#!{sys.executable} -IS\n# roost {VERSION}\n".encode()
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


def build_command(installed: bytes | None) -> bytes:
    sources = {}
    for layer in _OF_THE_COMMAND.split():
        sources.update(_sources(layer))
    return _build(_MAIN, sources, installed)


def build_recorder(installed: bytes | None) -> bytes:
    sources = {}
    for layer, modules in _OF_THE_RECORDER.items():
        shipped = _sources(layer)
        for module in ("__init__", *modules.split()):
            path = f"{_PACKAGE}/{layer}/{module}.py"
            sources[path] = shipped[path]
    return _build(_RECORDERS_MAIN, sources, installed)
