"""The role signal_fence: loads the BPF program, proves it with a real signal, and has it loaded at boot."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import struct
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial

from ..deadline import SYSTEM_PATH, is_installed
from ..edits import Edit, OwnFile
from ..errors import UnreadableError
from ..observe.fence import COUNT_KEY, COUNTS, PIN_PREFIX, SWITCH, active_lsms, pinned_folders, read_fence
from ..text import decode, encode
from .fence_trial import try_signal
from .probe import idle_account
from .session import Session
from .units import unit_file, wanted_by

ROLE = "signal_fence"
OBJECT = "/usr/local/lib/roost/signal_fence.o"
UNIT = "roost-signal-fence.service"
_OLDEST_BPFTOOL = (7, 1)


def _obstacles(session: Session) -> Iterator[tuple[str, str]]:
    if session.scene.boot.in_container:
        yield "a container shares its host's kernel", "Put the fence on the host."
        return
    if not os.path.exists("/sys/kernel/btf/vmlinux"):
        yield "this kernel has no BTF", "Boot a kernel with CONFIG_DEBUG_INFO_BTF: EL8.5, Debian 11 or later."
    if "bpf" not in active_lsms():
        lsms = ",".join(filter(None, [*active_lsms(), "bpf"]))
        yield "the BPF security module is off", f"Boot a kernel with CONFIG_BPF_LSM and the argument lsm={lsms}."
    if not is_installed("bpftool"):
        yield "bpftool is missing", "Install the package bpftool (on Ubuntu, linux-tools-generic)."
        return
    version = re.search(r"v([0-9]+)\.([0-9]+)", session.deadline.command("bpftool", "version").out)
    if not version or (int(version[1]), int(version[2])) < _OLDEST_BPFTOOL:
        yield "bpftool is too old to attach a program", "Install bpftool 7.1 or later."


def _folder(program: str) -> str:
    return PIN_PREFIX + hashlib.sha256(encode(program)).hexdigest()[:12]


def _loading(path: str, folder: str) -> tuple[str, ...]:
    return ("prog", "loadall", path, folder, "pinmaps", f"{folder}/maps", "autoattach")


def _switching(folder: str, enforce: bool) -> tuple[str, ...]:
    value = map(str, struct.pack("=I", enforce))
    return ("map", "update", "pinned", f"{folder}/{SWITCH}", "key", "0", "0", "0", "0", "value", *value)


def _files(program: str, enforce: bool) -> list[Edit]:
    bpftool, folder = shutil.which("bpftool", path=SYSTEM_PATH), _folder(program)
    commands = [_loading(OBJECT, folder)] + ([_switching(folder, enforce)] if enforce else [])
    unit = (
        "[Unit]\nDescription=Keep signals inside the sender's PID namespace\nBefore=condor.service\n"
        f"ConditionPathExists=!{folder}\n\n[Service]\nType=oneshot\n"
    ) + "".join(f"ExecStart={bpftool} {' '.join(command)}\n" for command in commands)
    return [OwnFile(OBJECT, program), unit_file(UNIT, unit), wanted_by("multi-user.target", UNIT)]


def _load(session: Session, program: str) -> None:
    folder = _folder(program)
    shutil.rmtree(folder, ignore_errors=True)
    with tempfile.NamedTemporaryFile(dir="/run", prefix="roost-fence-", suffix=".o") as staged:
        staged.write(encode(program))
        staged.flush()
        session.deadline.output("bpftool", *_loading(staged.name, folder))


def _prove(session: Session, folder: str, enforce: bool) -> None:
    deadline, account = session.deadline, idle_account(session)
    trial = deadline.call("the trial signal", partial(try_signal, account))
    fence = read_fence(deadline, folder)
    key = map(str, COUNT_KEY.pack(account.uid, enforce))
    deadline.command("bpftool", "map", "delete", "pinned", f"{folder}/{COUNTS}", "key", *key)
    if not fence.attached or not any(count[:2] == (account.uid, enforce) for count in fence.counts):
        raise UnreadableError("it did not notice a trial signal")
    if not trial.arrived_inside:
        raise UnreadableError("it stopped a trial signal inside the namespace")
    # Only the first fence that blocks is of interest, and an older one may still be in place.
    if trial.arrived_outside == enforce and (enforce or pinned_folders() == [folder]):
        raise UnreadableError(f"a trial signal {'left' if enforce else 'could not leave'} the namespace")


def _activate(session: Session, program: str, enforce: bool) -> bool:
    """A new program only observes until it has passed one trial. The old one stays until then."""
    folder = _folder(program)
    before = read_fence(session.deadline, folder)
    if before.attached and before.enforcing == enforce:
        return True
    if not session.check_mode:
        try:
            if not before.attached:
                _load(session, program)
                _prove(session, folder, enforce=False)
            session.deadline.output("bpftool", *_switching(folder, enforce))
            _prove(session, folder, enforce)
        except UnreadableError as error:
            if before.attached:
                session.deadline.command("bpftool", *_switching(folder, before.enforcing))
            else:
                shutil.rmtree(folder, ignore_errors=True)
            session.refuse(f"the fence does not work here: {error}", "Check the object, and the kernel's BPF support.")
            return False
    session.unproven = session.check_mode
    session.actions.append(f"{'enforce' if enforce else 'observe with'} the signal fence")
    return True


def _unload_all_but(session: Session, kept: str | None) -> None:
    for folder in pinned_folders():
        if folder != kept:
            if not session.check_mode:
                shutil.rmtree(folder)
            session.actions.append("unload the earlier signal fence" if kept else "unload the signal fence")


def harden(session: Session, program: bytes, enforce: bool) -> None:
    obstacles = list(_obstacles(session))
    if obstacles:
        session.refuse(", and ".join(why for why, _ in obstacles), " ".join(how for _, how in obstacles))
    elif _activate(session, decode(program), enforce):
        session.converge(_files(decode(program), enforce))
        _unload_all_but(session, _folder(decode(program)))


def restore(session: Session, edits: Sequence[Edit]) -> None:
    files = {os.path.basename(edit.path): edit.content or "" for edit in edits if isinstance(edit, OwnFile)}
    program = files.get(os.path.basename(OBJECT))
    if program:
        _activate(session, program, enforce=SWITCH in files[UNIT])
    if not (session.scene.node.boot and session.scene.boot.in_container):
        _unload_all_but(session, _folder(program) if program else None)
    session.converge(edits)
