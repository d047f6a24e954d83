"""Which GPUs a process holds open, by the numbers of its device files."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..model.mounts import cannot_hang
from ..model.node import Gpu
from ..system.clients import System
from ..system.files import Files

_NVIDIA, _DRM = 195, 226
_FIRST_NVIDIA_CONTROL = 254
"""This minor number and the next stand for no GPU."""
_FIRST_RENDER_NODE = 128
_INFORMATION = re.compile(r"GPU UUID:\s*(\S+).*Device Minor:\s*(\d+)", re.DOTALL)


def has_gpus(files: Files) -> bool:
    return bool(files.matching("/dev/nvidia[0-9]*")) or files.exists("/dev/kfd")


def _nvidia_uuids(files: Files) -> dict[int, str]:
    """By the minor number, which is not the index of nvidia-smi."""
    uuids = {}
    for path in files.matching("/proc/driver/nvidia/gpus/*/information"):
        match = _INFORMATION.search(files.read(path) or "")
        if match:
            uuids[int(match[2])] = match[1]
    return uuids


def _devices_of(system: System, pid: int) -> set[tuple[int, int]]:
    waits = system.waits
    own_mounts = waits.mounts("self")
    safe = {mount.id for mount in waits.mounts(pid) if cannot_hang(mount, own_mounts)}
    devices = set()
    for descriptor in waits.descriptors(pid):
        if waits.mount_id(pid, descriptor) in safe and (device := waits.device(pid, descriptor)):
            devices.add(device)
    return devices


def _gpu_with(major: int, minor: int, uuids: dict[int, str]) -> Gpu | None:
    if major == _NVIDIA and minor < _FIRST_NVIDIA_CONTROL:
        return Gpu(f"/dev/nvidia{minor}", uuids.get(minor))
    if major == _DRM and minor >= _FIRST_RENDER_NODE:
        return Gpu(f"/dev/dri/renderD{minor}", None)
    return None


def read_gpus_held(system: System, pids: Sequence[int]) -> dict[int, tuple[Gpu, ...]]:
    """By pid, for those that hold any. Raises UnreadableError unless all could be read."""

    def read() -> dict[int, tuple[Gpu, ...]]:
        uuids = _nvidia_uuids(system.files)
        held = {}
        for pid in pids:
            gpus = [_gpu_with(major, minor, uuids) for major, minor in sorted(_devices_of(system, pid))]
            if any(gpus):
                held[pid] = tuple(gpu for gpu in gpus if gpu)
        return held

    if not pids or not has_gpus(system.files):
        return {}
    return system.deadline.call("the open GPUs", read)
