"""Compiles the fence on the controller, once for a whole run."""

from __future__ import annotations

import base64
import fcntl
import shutil
import subprocess
from pathlib import Path

from ansible import constants

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.system.bpftool import PROGRAM
from .._options.declared import COLLECTION

SOURCE = COLLECTION / "roles/signal_fence/files/signal_fence.bpf.c"
_ELF = b"\x7fELF"
_MACHINE_BPF = 247


def _compiled() -> Path:
    """Ansible shares its temporary folder among its forks, and removes it after the run."""
    target = Path(constants.DEFAULT_LOCAL_TMP) / "signal_fence.o"
    with target.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not target.exists():
            if not shutil.which("clang"):
                raise RoostError(
                    "the fence needs clang on the controller: install it, or set roost_signal_fence_object"
                )
            # With no path of the controller in it, each controller with this clang makes the same object.
            options = ("-O2", "-g", "-target", "bpf", "-fdebug-compilation-dir=.", "-c", SOURCE.name, "-o", str(target))
            done = subprocess.run(["clang", *options], cwd=SOURCE.parent, capture_output=True, text=True, check=False)
            if done.returncode != 0:
                raise RoostError(f"clang could not compile the fence: {done.stderr.strip()[:600]}")
    return target


def encoded_program(given: str | None) -> str:
    path = Path(given).expanduser() if given else _compiled()
    try:
        program = path.read_bytes()
    except OSError as error:
        raise RoostError(f"object: {path} cannot be read: {error.strerror}") from error
    if not program.startswith(_ELF) or _MACHINE_BPF not in program[18:20] or PROGRAM.encode() not in program:
        raise RoostError(f"object: {path} is not a BPF object compiled from {SOURCE.name}")
    return base64.b64encode(program).decode()
