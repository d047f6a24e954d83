"""The role signal_fence: loads the BPF program, proves it with a real signal, and has it loaded at boot."""

from __future__ import annotations

import base64
from collections.abc import Iterator, Sequence
from posixpath import basename

from ...base.errors import RoostError
from ...base.text import decode
from ...model.arguments import Arguments
from ...model.edits import Edit, OwnFile
from ...model.unit_settings import UNIT_FOLDER, unit_file, wanted_by
from ...ownership.facts import Facts
from ...system.bpftool import SWITCH, Bpftool, loading, pin_folder, switching
from ...system.files import Files
from ..wants import Edits, FenceEdits, Kept, Refusal, Wants
from .role import Decide, Role, Traces

OBJECT = "/usr/local/lib/roost/signal_fence.o"
UNIT = "roost-signal-fence.service"
ENFORCE = "enforce"
OBSERVE = "observe"


def _obstacles(facts: Facts, files: Files, bpftool: Bpftool) -> Iterator[tuple[str, str]]:
    if facts.boot.in_container:
        yield "a container shares its host's kernel", "Put the fence on the host."
        return
    if not files.exists("/sys/kernel/btf/vmlinux"):
        yield "this kernel has no BTF", "Boot a kernel with CONFIG_DEBUG_INFO_BTF: EL8.5, Debian 11 or later."
    if "bpf" not in bpftool.active_lsms():
        lsms = ",".join([*bpftool.active_lsms(), "bpf"])
        yield "the BPF security module is off", f"Boot a kernel with CONFIG_BPF_LSM and the argument lsm={lsms}."
    if not files.program("bpftool"):
        yield "bpftool is missing", "Install the package bpftool (on Ubuntu, linux-tools-generic)."
    elif not bpftool.can_attach():
        yield "this bpftool has no autoattach", "Install the bpftool of Linux 6.2 or later."


def _unit(folder: str, enforce: bool, files: Files) -> str:
    commands = [loading(OBJECT, folder)]
    if enforce:
        commands.append(switching(folder, enforce))
    unit = (
        "[Unit]\nDescription=Keep signals inside the sender's PID namespace\nBefore=condor.service\n"
        f"ConditionPathExists=!{folder}\n\n[Service]\nType=oneshot\n"
    )
    for command in commands:
        unit += f"ExecStart={files.program('bpftool')} {' '.join(command)}\n"
    return unit


def decide(facts: Facts, program: str, mode: str | None, unit_installed: str, files: Files, bpftool: Bpftool) -> Wants:
    remedy_by_obstacle = dict(_obstacles(facts, files, bpftool))
    if remedy_by_obstacle:
        yield Refusal(", and ".join(remedy_by_obstacle), " ".join(remedy_by_obstacle.values()))
        return
    if mode is None and unit_installed and SWITCH not in unit_installed:
        mode = OBSERVE
        yield Kept("mode", mode)
    enforce = mode != OBSERVE
    unit = _unit(pin_folder(program), enforce, files)
    edits = [OwnFile(OBJECT, program), unit_file(UNIT, unit), wanted_by("multi-user.target", UNIT)]
    yield FenceEdits(edits, program, enforce)


def undo(facts: Facts, recorded: Sequence[Edit], earlier: Sequence[Edit]) -> Wants:
    contents = {basename(edit.path): edit.content or "" for edit in earlier if isinstance(edit, OwnFile)}
    if facts.node.boot and facts.boot.in_container:
        yield Edits(earlier)
    else:
        yield FenceEdits(earlier, contents.get(basename(OBJECT)), enforce=SWITCH in contents.get(UNIT, ""))


def parse(given: Arguments) -> Decide:
    if not given["program"]:
        raise RoostError("program is missing: the action plugin of the same name supplies it")
    program = decode(base64.b64decode(given["program"]))
    return lambda node: decide(node.facts, program, given["mode"], node.installed(UNIT), node.files, node.bpftool)


ROLE = Role(
    name="signal_fence",
    options={
        "mode": {"type": "str", "choices": [ENFORCE, OBSERVE]},
        "object": {"type": "path"},
        "program": {"type": "str", "no_log": True},  # It is no secret, but too long for syslog.
    },
    parse=parse,
    undo=undo,
    traces=Traces(
        own_files=[OBJECT, f"{UNIT_FOLDER}/{UNIT}", f"{UNIT_FOLDER}/multi-user.target.d/roost-signal-fence.conf"],
        marks=["roost_fence"],
    ),
)
