"""Asks Docker for a container's name. Its command starts too slowly for a container that is about to be removed."""

from __future__ import annotations

import json
import os
import socket

_PATIENCE = 3


def container_name(container_id: str, folder: str = "/run") -> str | None:
    """None if there is no Docker, or it does not know that container or does not answer."""
    if not os.path.exists(f"{folder}/docker.pid"):  # Connecting would have systemd start a Docker that is stopped.
        return None
    try:
        with socket.socket(socket.AF_UNIX) as docker:
            docker.settimeout(_PATIENCE)
            docker.connect(f"{folder}/docker.sock")
            # With HTTP 1.0, the answer is all that comes until the connection is closed.
            docker.sendall(f"GET /containers/{container_id}/json HTTP/1.0\r\n\r\n".encode())
            with docker.makefile("rb") as answer:
                _, _, body = answer.read().partition(b"\r\n\r\n")
        return str(json.loads(body)["Name"]).lstrip("/")
    except (OSError, ValueError, KeyError, TypeError):
        return None
