"""What a service needs of systemd and of the kernel."""

from __future__ import annotations

import os
import select
import signal
import socket
import sys


def tell_systemd(message: str) -> None:
    address = os.environ.get("NOTIFY_SOCKET", "")
    if address.startswith("@"):
        address = "\0" + address[1:]
    if address:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as to_systemd:
            to_systemd.sendto(message.encode(), address)


def complain(reason: str) -> None:
    """In the journal, and in the unit's status."""
    print(reason, file=sys.stderr)
    tell_systemd(f"STATUS={reason}")


class StopRequest:
    """SIGTERM, as something to wait for."""

    def __init__(self) -> None:
        self.has_come = False
        self._reader, writer = os.pipe2(os.O_NONBLOCK)
        signal.set_wakeup_fd(writer)
        signal.signal(signal.SIGTERM, self._note)

    def _note(self, *_: object) -> None:
        self.has_come = True

    def wait_beside(self, descriptor: int, seconds: float) -> None:
        select.select([self._reader, descriptor], [], [], seconds)
