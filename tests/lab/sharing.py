"""One container's folder in another, as NFS would put it there."""

from __future__ import annotations

import ctypes
import os
import sys

from .container import init_pid
from .host import run
from .node import Node

# mount(8) cannot bind across namespaces, and the C library has these calls only from 2.36 on.
_OPEN_TREE, _MOVE_MOUNT = 428, 429
_AT_FDCWD, _OPEN_TREE_CLONE, _MOVE_MOUNT_F_EMPTY_PATH = -100, 1, 4


def share(server: Node, folder: str, client: Node, mount_point: str) -> None:
    client.run(f"mkdir -p {mount_point}")
    run(sys.executable, "-m", __name__, str(init_pid(server)), folder, str(init_pid(client)), mount_point)


def _call(*arguments: int | bytes) -> int:
    result: int = ctypes.CDLL(None, use_errno=True).syscall(*arguments)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _bind(server_pid: str, folder: str, client_pid: str, mount_point: str) -> None:
    server, client = (os.open(f"/proc/{pid}/ns/mnt", os.O_RDONLY) for pid in (server_pid, client_pid))
    os.setns(server, os.CLONE_NEWNS)
    tree = _call(_OPEN_TREE, _AT_FDCWD, folder.encode(), _OPEN_TREE_CLONE)
    os.setns(client, os.CLONE_NEWNS)
    _call(_MOVE_MOUNT, tree, b"", _AT_FDCWD, mount_point.encode(), _MOVE_MOUNT_F_EMPTY_PATH)


if __name__ == "__main__":
    _bind(*sys.argv[1:])
