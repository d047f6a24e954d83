"""Says of each GPU that ended orphans had held whether it is free now."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..base.errors import UnreadableError
from ..base.text import listed
from ..model.node import Gpu
from ..model.results import HeldGpu, Repair
from ..observe.gpus import read_gpus_held
from ..ownership.gpus import name_of
from ..system.clients import System


def _holders(system: System, held: Mapping[int, Sequence[Gpu]], device: str) -> list[str]:
    """Root's daemons, such as nvidia-persistenced, hold every GPU and use none."""
    pids = [pid for pid, gpus in held.items() if any(gpu.device == device for gpu in gpus)]
    return [process.label for process in system.proc.processes(pids) if process.uid != 0]


def _after(system: System, gpu: HeldGpu, held: Mapping[int, Sequence[Gpu]] | None, repair: Repair) -> str:
    """A process that hangs in its exit shows no descriptors, and may still have the GPU."""
    if held is None or repair["outcome"] == "survived":
        gpu["free"] = None
        return f"{name_of(gpu)} may still be held"
    holders = _holders(system, held, gpu["device"])
    gpu["free"] = not holders
    if holders:
        return f"{name_of(gpu)} is still open in {listed(holders)}"
    return f"{name_of(gpu)} is free now"


def tell_whether_free(system: System, repairs: Sequence[Repair]) -> None:
    with_gpus = [repair for repair in repairs if repair.get("gpus")]
    if not with_gpus:
        return
    system.deadline.restart()
    try:
        held = read_gpus_held(system, list(system.proc.listing()))
    except UnreadableError:
        held = None
    for repair in with_gpus:
        for gpu in repair["gpus"]:
            repair["summary"] += f"; {_after(system, gpu, held, repair)}"
