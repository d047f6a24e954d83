"""What the lab needs from the machine that it runs on."""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]

_PACKAGE_OF = {
    "debugfs": "e2fsprogs",
    "ip": "iproute2",
    "mke2fs": "e2fsprogs",
    "mmdebstrap": "mmdebstrap",
    "nc": "netcat-openbsd",
    "nsenter": "util-linux",
    "qemu-system-x86_64": "qemu-system-x86",
    "ssh": "openssh-client",
    "ssh-keygen": "openssh-client",
    "systemd-nspawn": "systemd-container",
    "unshare": "util-linux",
}


class LabError(Exception):
    """A failure whose message tells the user what is wrong."""


def cache_dir() -> Path:
    return Path(os.environ.get("ROOST_LAB_CACHE", "/var/cache/roost-lab"))


def state_dir() -> Path:
    return Path(os.environ.get("ROOST_LAB_STATE", "/var/lib/roost-lab/default"))


def require(*commands: str) -> None:
    if os.geteuid() != 0:
        raise LabError("the lab needs root: run it with sudo")
    for command in commands:
        if shutil.which(command) is None:
            raise LabError(f"{command} is missing: install the package {_PACKAGE_OF[command]}, or run 'make setup'")


def run(*argv: str | Path) -> str:
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise LabError(f"{argv[0]} exited with {done.returncode}:\n{(done.stdout + done.stderr)[-3000:]}")
    return done.stdout


def wait_for[T](what: str, condition: Callable[[], T | None], timeout: float = 120) -> T:
    """Poll until the condition gives a true value, and return that."""
    deadline = time.monotonic() + timeout
    pause = 0.05
    while True:
        asked = time.monotonic()
        if value := condition():
            return value
        if time.monotonic() > deadline:
            raise LabError(f"gave up after {timeout:.0f} s of waiting for {what}")
        # On an emulated CPU, asking must leave time for what is waited for.
        time.sleep(max(pause, min(3 * (time.monotonic() - asked), 8)))
        pause = min(pause * 1.5, 1)


@contextlib.contextmanager
def progress(step: str) -> Iterator[None]:
    started = time.monotonic()
    finished = threading.Event()

    def say(state: str) -> None:
        print(f"lab: {step}: {state}", file=sys.stderr, flush=True)

    def tick() -> None:
        while not finished.wait(15):
            say(f"{time.monotonic() - started:.0f} s so far")

    say("started")
    threading.Thread(target=tick, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
    say(f"done in {time.monotonic() - started:.0f} s")
