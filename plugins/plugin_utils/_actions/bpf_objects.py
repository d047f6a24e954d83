"""The compiled BPF programs that the collection ships, as arguments for their modules."""

from __future__ import annotations

import base64
from pathlib import Path

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.system.bpftool import PROGRAM
from .._options.declared import COLLECTION

_ELF = b"\x7fELF"
_MACHINE_BPF = 247


def _shipped(role: str) -> Path:
    return COLLECTION / f"roles/{role}/files/{role}.o"


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise RoostError(f"object: {path} cannot be read: {error.strerror}") from error


def encoded_fence(given: str | None) -> str:
    path = Path(given).expanduser() if given else _shipped("signal_fence")
    program = _read(path)
    if not program.startswith(_ELF) or _MACHINE_BPF not in program[18:20] or PROGRAM.encode() not in program:
        raise RoostError(f"object: {path} is not a BPF object compiled from signal_fence.bpf.c")
    return base64.b64encode(program).decode()


def encoded_recorder() -> str:
    return base64.b64encode(_read(_shipped("signal_recorder"))).decode()
