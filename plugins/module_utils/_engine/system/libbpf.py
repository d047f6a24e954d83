"""The client for libbpf, which the nodes have for iproute. It loads a program for as long as this process lives."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterable, Iterator
from ctypes import c_char_p, c_int, c_long, c_size_t, c_void_p

from ..base.errors import UnreadableError

_LIBRARIES = ("libbpf.so.1", "libbpf.so.0")
_OnSample = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p, c_size_t)
# The result, and then the arguments.
_SIGNATURES: dict[str, tuple[type, ...]] = {
    "libbpf_get_error": (c_long, c_void_p),
    "bpf_object__open_mem": (c_void_p, c_char_p, c_size_t, c_void_p),
    "bpf_object__load": (c_int, c_void_p),
    "bpf_object__find_program_by_name": (c_void_p, c_void_p, c_char_p),
    "bpf_object__find_map_fd_by_name": (c_int, c_void_p, c_char_p),
    "bpf_program__attach": (c_void_p, c_void_p),
    "ring_buffer__new": (c_void_p, c_int, _OnSample, c_void_p, c_void_p),
    "ring_buffer__consume": (c_int, c_void_p),
    "bpf_map_get_next_key": (c_int, c_int, c_char_p, c_char_p),
    "bpf_map_lookup_elem": (c_int, c_int, c_char_p, c_char_p),
    "bpf_map_delete_elem": (c_int, c_int, c_char_p),
}
_MOST_ENTRIES = 1 << 14


class NoLibraryError(UnreadableError):
    """The node has no libbpf that will do."""


def _open_library() -> ctypes.CDLL:
    for name in _LIBRARIES:
        try:
            library = ctypes.CDLL(name, use_errno=True)
            for function, (result, *arguments) in _SIGNATURES.items():
                getattr(library, function).restype = result
                getattr(library, function).argtypes = arguments
        except (OSError, AttributeError):
            continue
        return library
    raise NoLibraryError("libbpf is missing")


def has_library() -> bool:
    try:
        _open_library()
    except NoLibraryError:
        return False
    return True


class Bpf:
    """A loaded object with its programs attached, and one of its maps as a ring buffer."""

    def __init__(self, content: bytes, programs: Iterable[str], ring: str) -> None:
        self._library = library = _open_library()
        self._object = self._checked("read", library.bpf_object__open_mem(content, len(content), None))
        if library.bpf_object__load(self._object) != 0:
            raise UnreadableError(f"the kernel did not take the BPF program: {os.strerror(ctypes.get_errno())}")
        self._samples: list[bytes] = []
        self._on_sample = _OnSample(self._keep)  # libbpf holds only its address.
        self.descriptor = self._map(ring)
        """It is readable when there is something to take."""
        self._ring = self._checked("read from", library.ring_buffer__new(self.descriptor, self._on_sample, None, None))
        for name in programs:
            program = self._checked("found", library.bpf_object__find_program_by_name(self._object, name.encode()))
            self._checked("attached", library.bpf_program__attach(program))

    def _checked(self, done: str, pointer: int | None) -> int:
        """Before 1.0, libbpf returns an error in place of a pointer."""
        error = -self._library.libbpf_get_error(pointer)
        if error or not pointer:
            raise UnreadableError(f"the BPF program could not be {done}: {os.strerror(error)}")
        return pointer

    def _map(self, name: str) -> int:
        descriptor: int = self._library.bpf_object__find_map_fd_by_name(self._object, name.encode())
        return descriptor

    def _keep(self, _: int, sample: int, size: int) -> int:
        self._samples.append(ctypes.string_at(sample, size))
        return 0

    def take(self) -> list[bytes]:
        self._library.ring_buffer__consume(self._ring)
        samples, self._samples = self._samples, []
        return samples

    def entries(self, name: str, key_size: int, value_size: int) -> list[tuple[bytes, bytes]]:
        descriptor = self._map(name)
        value = ctypes.create_string_buffer(value_size)
        found = {}
        for key in self._keys(descriptor, key_size):
            if self._library.bpf_map_lookup_elem(descriptor, key, value) == 0:
                found[key] = value.raw
        return list(found.items())

    def _keys(self, descriptor: int, size: int) -> Iterator[bytes]:
        """After a key that has gone meanwhile, the kernel begins again. So keys can repeat."""
        key = None
        following = ctypes.create_string_buffer(size)
        for _ in range(_MOST_ENTRIES):
            if self._library.bpf_map_get_next_key(descriptor, key, following) != 0:
                return
            key = following.raw
            yield key

    def delete(self, name: str, key: bytes) -> None:
        self._library.bpf_map_delete_elem(self._map(name), key)
