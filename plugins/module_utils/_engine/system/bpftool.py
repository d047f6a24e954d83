"""The client for the signal fence in the kernel. Each fence is pinned in a folder of its own."""

from __future__ import annotations

import json
import struct

from ..base.errors import UnreadableError
from ..base.text import encode
from ..model.node import Fence, FenceCount
from .deadline import Deadline
from .files import Files

PIN_PREFIX = "/sys/fs/bpf/roost-fence-"
PROGRAM = "roost_fence"
SWITCH = "maps/roost_enforce"
_COUNTS = "maps/roost_counts"
_COUNT_KEY = struct.Struct("=II")


def pin_folder(program: str) -> str:
    import hashlib  # It is slow to load, and the audit has no use for it.

    return PIN_PREFIX + hashlib.sha256(encode(program)).hexdigest()[:12]


def loading(path: str, folder: str) -> tuple[str, ...]:
    return ("prog", "loadall", path, folder, "pinmaps", f"{folder}/maps", "autoattach")


def _as_arguments(raw: bytes) -> list[str]:
    """bpftool takes keys and values byte by byte."""
    return [str(byte) for byte in raw]


def switching(folder: str, enforce: bool) -> tuple[str, ...]:
    value = _as_arguments(struct.pack("=I", enforce))
    return ("map", "update", "pinned", f"{folder}/{SWITCH}", "key", "0", "0", "0", "0", "value", *value)


class Bpftool:
    def __init__(self, deadline: Deadline, files: Files) -> None:
        self._deadline = deadline
        self._files = files

    def can_attach(self) -> bool:
        """Its version does not tell: that of Linux 6.1 calls itself 7.1, and cannot."""
        usage = self._deadline.command("bpftool", "prog", "help")
        return "autoattach" in usage.out + usage.err

    def folders(self) -> list[str]:
        return self._files.matching(f"{PIN_PREFIX}*")

    def active_lsms(self) -> list[str]:
        return (self._files.read("/sys/kernel/security/lsm") or "").replace(",", " ").split()

    def _entries(self, path: str) -> list[tuple[bytes, bytes]]:
        def raw(values: list[str]) -> bytes:
            return bytes(int(value, 16) for value in values)

        dump = self._deadline.output("bpftool", "--json", "map", "dump", "pinned", path)
        try:
            return [(raw(entry["key"]), raw(entry["value"])) for entry in json.loads(dump)]
        except (ValueError, KeyError, TypeError) as error:
            raise UnreadableError(f"bpftool's dump of {path} cannot be understood: {error}") from error

    def fence(self, folder: str) -> Fence:
        pin = f"{folder}/{PROGRAM}"
        # bpftool reports success also where it has only pinned the program. Then the pin is no link.
        # Some releases show a link and still exit with 255.
        show = ("bpftool", "-j", "link", "show", "pinned", pin)
        if not self._files.exists(pin) or '"prog_id"' not in self._deadline.command(*show).out:
            return Fence(attached=False)
        enforcing = any(any(value) for _, value in self._entries(f"{folder}/{SWITCH}"))
        counts = []
        for key, value in self._entries(f"{folder}/{_COUNTS}"):
            uid, blocked = _COUNT_KEY.unpack(key)
            (signals,) = struct.unpack("=Q", value)
            counts.append(FenceCount(uid, bool(blocked), signals))
        return Fence("bpf" in self.active_lsms(), enforcing, tuple(sorted(counts)))

    def load(self, program: str, folder: str) -> None:
        path = "/run/roost-fence.o"
        self._files.write(path, program, 0o600)
        try:
            self._deadline.output("bpftool", *loading(path, folder))
        finally:
            self._files.remove(path)

    def switch(self, folder: str, enforce: bool) -> None:
        self._deadline.output("bpftool", *switching(folder, enforce))

    def forget_count(self, folder: str, uid: int, blocked: bool) -> None:
        key = _as_arguments(_COUNT_KEY.pack(uid, blocked))
        self._deadline.command("bpftool", "map", "delete", "pinned", f"{folder}/{_COUNTS}", "key", *key)
