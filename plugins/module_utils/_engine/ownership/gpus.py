"""The GPUs that leftovers hold, and the live jobs that have been given the same."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from ..base.text import listed
from ..model.node import Gpu, Process
from ..model.results import HeldGpu
from .jobs import Job


def gpus_of(held: Mapping[int, Sequence[Gpu]], processes: Iterable[Process]) -> list[Gpu]:
    gpus: set[Gpu] = set()
    for process in processes:
        gpus.update(held.get(process.pid, ()))
    return sorted(gpus, key=lambda gpu: gpu.device)


def jobs_given(gpu: Gpu, jobs: Sequence[Job]) -> list[Job]:
    """HTCondor names a GPU by its UUID, or by the beginning of that."""
    uuid = gpu.uuid or ""
    return [job for job in jobs if any(uuid.startswith(given) for given in job.gpus)]


def describe_gpus(gpus: Sequence[Gpu], jobs: Sequence[Job]) -> list[HeldGpu]:
    return [
        {"device": gpu.device, "uuid": gpu.uuid, "given_to": [job.label for job in jobs_given(gpu, jobs)]}
        for gpu in gpus
    ]


def name_of(gpu: HeldGpu) -> str:
    if gpu["uuid"]:
        return f"{gpu['device']} ({gpu['uuid'][:12]})"
    return gpu["device"]


def gpus_in_words(gpus: Sequence[HeldGpu]) -> str:
    """Ready to continue a sentence about the holders."""
    parts = []
    for gpu in gpus:
        part = name_of(gpu)
        if gpu["given_to"]:
            part += f", which {listed(gpu['given_to'])} has been given"
        parts.append(part)
    if not parts:
        return ""
    return f", holding the GPU {' and '.join(parts)}"
