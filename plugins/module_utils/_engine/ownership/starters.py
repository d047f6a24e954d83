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
    options = {}
    words = iter(arguments[1:])
    for word in words:
        if word in _OPTIONS_WITH_VALUE:
            options[word] = next(words, "")
        elif word.startswith("-"):
            options[word] = ""
    return options


def _slot_of(options: Mapping[str, str]) -> str | None:
    name = options.get("-slot-name") or options.get("-a", "")
    if _SLOT.fullmatch(name):
        return name
    return None


def _needs_no_slot(options: Mapping[str, str], parent_exe: str | None) -> bool:
    """A startd's backfill, such as BOINC, has a keyword. A starter that no startd runs is given its job's ad."""
    return "-job-keyword" in options or (parent_exe != STARTD and "-job-input-ad" in options)


def _describe(program: Program, parent_exe: str | None) -> Starter:
    pid = program.process.pid
    starter = Starter(program, options={}, pid=pid, slot=None, key_prefix=None)
    if program.exe != STARTER:
        return starter._replace(
            doubt=f"the startd's root child {pid} ({program.exe or 'unreadable'}) is not recognised"
        )
    if program.arguments is None:
        return starter._replace(doubt=f"the arguments of starter {pid} cannot be read")
    options = parse_options(program.arguments)
    slot = _slot_of(options)
    execute = program.environment.get("_CONDOR_EXECUTE")
    if slot and execute:
        return Starter(program, options, pid, slot, key_prefix=f"{names.flatten(execute)}_{slot}@")
    starter = starter._replace(options=options, slot=slot)
    if _needs_no_slot(options, parent_exe):
        return starter
    return starter._replace(doubt=f"starter {pid} names no slot or no EXECUTE")


def _is_known_helper(program: Program, startd: Program) -> bool:
    installation = dirname(startd.folder)
    folders = (*_SYSTEM_FOLDERS, f"{installation}/bin", f"{installation}/libexec")
    return program.exe in _HELPERS and program.folder in folders


def _runs_docker(program: Program, config: Config | None) -> bool:
    """DOCKER can be a script, or begin with sudo. Either way the configured file is among the first arguments."""
    if config is None or program.exe == STARTER or not program.arguments:
        return False
    words = config.get("DOCKER").value.split()
    return bool(words) and words[-1] in program.arguments[:3]


def _runs_no_job(program: Program, parent: Program | None, config: Config | None) -> bool:
    """Whether it is a helper of the startd's, or the starter that the startd runs to ask what it supports."""
    if program.arguments and program.arguments[1:] == ("-classad",):
        return True
    if parent and _is_known_helper(program, parent):
        return True
    return _runs_docker(program, config)


def find_starters(daemons: Sequence[Program], config: Config | None) -> list[Starter]:
    by_pid = {program.process.pid: program for program in daemons}
    starters = []
    for program in daemons:
        parent = by_pid.get(program.process.ppid)
        parent_exe = None
        if parent and parent.process.started <= program.process.started:
            parent_exe = parent.exe
        if program.exe != STARTER and parent_exe != STARTD:
            continue
        # A starter's child that looks the same is its helper.
        if parent_exe == STARTER or _runs_no_job(program, parent, config):
            continue
        starter = _describe(program, parent_exe)
        # One that has ended while it was being read is unreadable for that reason, and raises no doubt.
        if starter.doubt and program.departed:
            continue
        starters.append(starter)
    return starters
