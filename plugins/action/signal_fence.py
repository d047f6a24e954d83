"""Compiles the fence on the controller, once for a whole run, and hands it to the module."""

from __future__ import annotations

import base64
import fcntl
import shutil
import subprocess
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.plugins.action import ActionBase

from ..module_utils._engine.errors import RoostError
from ..module_utils._engine.observe.fence import PROGRAM

SOURCE = Path(__file__).parents[2] / "roles/signal_fence/files/signal_fence.bpf.c"
_ELF, _MACHINE_BPF = b"\x7fELF", 247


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


def read_object(given: str | None) -> bytes:
    path = Path(given).expanduser() if given else _compiled()
    try:
        program = path.read_bytes()
    except OSError as error:
        raise RoostError(f"object: {path} cannot be read: {error.strerror}") from error
    if not program.startswith(_ELF) or _MACHINE_BPF not in program[18:20] or PROGRAM.encode() not in program:
        raise RoostError(f"object: {path} is not a BPF object compiled from {SOURCE.name}")
    return program


class ActionModule(ActionBase):
    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result: dict[str, Any] = super().run(tmp, task_vars)
        try:
            program = read_object(self._task.args.get("object"))
        except RoostError as error:
            return {**result, "failed": True, "msg": str(error)}
        arguments = {**self._task.args, "program": base64.b64encode(program).decode()}
        try:
            return {**result, **self._execute_module("roost.htcondor.signal_fence", arguments, task_vars=task_vars)}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
