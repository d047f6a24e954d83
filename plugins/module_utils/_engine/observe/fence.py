"""The state of the signal fence in the kernel."""

from __future__ import annotations

import glob
import json
import os
import struct

from ..deadline import Deadline
from ..errors import UnreadableError
from ..model import Fence, FenceCount
from .files import read_text

PIN_PREFIX = "/sys/fs/bpf/roost-fence-"
PROGRAM = "roost_fence"
SWITCH, COUNTS = "maps/roost_enforce", "maps/roost_counts"
COUNT_KEY = struct.Struct("=II")


def pinned_folders() -> list[str]:
    return sorted(glob.glob(f"{PIN_PREFIX}*"))


def active_lsms() -> list[str]:
    return (read_text("/sys/kernel/security/lsm") or "").strip().split(",")


def _entries(deadline: Deadline, path: str) -> list[tuple[bytes, bytes]]:
    def raw(values: list[str]) -> bytes:
        return bytes(int(value, 16) for value in values)

    dump = deadline.output("bpftool", "--json", "map", "dump", "pinned", path)
    try:
        return [(raw(entry["key"]), raw(entry["value"])) for entry in json.loads(dump)]
    except (ValueError, KeyError, TypeError) as error:
        raise UnreadableError(f"bpftool's dump of {path} cannot be understood: {error}") from error


def read_fence(deadline: Deadline, folder: str) -> Fence:
    pin = f"{folder}/{PROGRAM}"
    # bpftool reports success also where it has only pinned the program. Then the pin is no link.
    # Some releases show a link and still exit with 255.
    if (
        not os.path.exists(pin)
        or '"prog_id"' not in deadline.command("bpftool", "-j", "link", "show", "pinned", pin).out
    ):
        return Fence(attached=False)
    enforcing = any(any(value) for _, value in _entries(deadline, f"{folder}/{SWITCH}"))
    counts = []
    for key, value in _entries(deadline, f"{folder}/{COUNTS}"):
        uid, blocked = COUNT_KEY.unpack(key)
        counts.append(FenceCount(uid, bool(blocked), *struct.unpack("=Q", value)))
    return Fence("bpf" in active_lsms(), enforcing, tuple(sorted(counts)))
