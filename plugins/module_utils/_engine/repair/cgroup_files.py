"""Writing to the files of a cgroup."""

from __future__ import annotations

import os

from ..observe.cgroupfs import folder_of


def write(hierarchy: str, path: str, file: str, text: str) -> None:
    descriptor = os.open(os.path.join(folder_of(hierarchy, path), file), os.O_WRONLY)
    try:
        os.write(descriptor, text.encode())
    finally:
        os.close(descriptor)
