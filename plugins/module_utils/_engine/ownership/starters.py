"""Which programs are starters, and which trees each may own."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from posixpath import dirname
from typing import NamedTuple

from ..base import names
from ..base.names import STARTD, STARTER
from ..model.node import Config, Process, Program

_OPTIONS_WITH_VALUE = (
    *("-a", "-a2", "-append", "-slot-name", "-local-name", "-header"),
    *("-job-cluster", "-job-proc", "-job-input-ad", "-job-keyword"),
)
# What a startd runs as root for volumes, images, GPUs and remote queries. One that holds a job would show as a keeper.
_HELPERS = (
    *("lvm", "losetup", "dmsetup", "cryptsetup", "mke2fs", "mkfs.xfs", "mount", "umount", "blockdev"),
    *("docker", "podman", "condor_gpu_discovery", "condor_gpu_utilization", "condor_procd", "condor_history"),
)
_SYSTEM_FOLDERS = ("/usr/bin", "/usr/sbin", "/bin", "/sbin", "/usr/libexec/condor")
_SLOT = re.compile(r"[^\s/@]*[^\s/@0-9._][^\s/@]*[0-9]")


class Starter(NamedTuple):
    program: Program
    options: Mapping[str, str]
    pid: int
    slot: str | None
    key_prefix: str | None
    """How the keys of its trees begin, if it names a slot and an EXECUTE."""
    doubt: str | None = None
    """Why it claims every tree."""

    @property
    def process(self) -> Process:
        return self.program.process

    @property
    def log_suffix(self) -> str:
        return self.options.get("-a", "")

    def is_named_by(self, key: str) -> bool:
        if "@" not in key:
            return key.endswith(f"_{self.pid}")
        return self.key_prefix is not None and key.startswith(self.key_prefix)

    def shares_slot_with(self, key: str) -> bool:
        return self.slot is not None and f"_{self.slot}@" in key


def parse_options(arguments: Sequence[str]) -> dict[str, str]:
    rest = iter(arguments[1:])
    return {word: next(rest, "") if word in _OPTIONS_WITH_VALUE else "" for word in rest if word.startswith("-")}


def _describe(program: Program, parent_exe: str | None) -> Starter:
    pid = program.process.pid
    bare = Starter(program, {}, pid, None, None)
    if program.exe != STARTER:
        return bare._replace(doubt=f"the startd's root child {pid} ({program.exe or 'unreadable'}) is not recognised")
    if program.arguments is None:
        return bare._replace(doubt=f"the arguments of starter {pid} cannot be read")
    options, execute = parse_options(program.arguments), program.environment.get("_CONDOR_EXECUTE")
    match = _SLOT.fullmatch(options.get("-slot-name") or options.get("-a", ""))
    slot = match[0] if match else None
    prefix = f"{names.flatten(execute)}_{slot}@" if slot and execute else None
    # A startd's backfill, such as BOINC, has a keyword and no slot.
    stands_alone = "-job-keyword" in options or (parent_exe != STARTD and "-job-input-ad" in options)
    doubt = None if stands_alone or prefix else f"starter {pid} names no slot or no EXECUTE"
    return Starter(program, options, pid, slot, prefix, doubt)


def _is_known_helper(program: Program, startd: Program) -> bool:
    installation = dirname(startd.folder)
    folders = (*_SYSTEM_FOLDERS, f"{installation}/bin", f"{installation}/libexec")
    return program.exe in _HELPERS and program.folder in folders


def _runs_docker(program: Program, config: Config | None) -> bool:
    """DOCKER can be a script, or begin with sudo. Either way the configured file is among the first arguments."""
    words = config.get("DOCKER").value.split() if config else []
    return bool(words) and program.exe != STARTER and words[-1] in (program.arguments or ())[:3]


def find_starters(daemons: Sequence[Program], config: Config | None) -> list[Starter]:
    by_pid = {program.process.pid: program for program in daemons}
    starters = []
    for program in daemons:
        parent = by_pid.get(program.process.ppid)
        parent_exe = parent.exe if parent and parent.process.started <= program.process.started else None
        is_helper = (
            parent_exe == STARTER or _runs_docker(program, config) or (parent and _is_known_helper(program, parent))
        )
        only_lists_abilities = (program.arguments or ())[1:] == ("-classad",)
        if (program.exe == STARTER or parent_exe == STARTD) and not is_helper and not only_lists_abilities:
            starter = _describe(program, parent_exe)
            if not (starter.doubt and program.departed):
                starters.append(starter)
    return starters
