"""The role signal_recorder: a service that records who sent each signal that killed a process of a job."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from posixpath import basename

from ...base.errors import RoostError
from ...base.names import RECORDER_SERVICE
from ...base.stored import RECORDER, RECORDER_OBJECT
from ...base.text import decode, encode
from ...model.arguments import Arguments
from ...model.edits import Edit, OwnFile
from ...model.unit_settings import UNIT_FOLDER, unit_file, wanted_by
from ...ownership.facts import Facts
from ...recorder.service import CANNOT_RUN
from ...system.files import Files
from ...system.libbpf import has_library
from ...system.zipapp import build_recorder
from ..wants import RecorderEdits, Refusal, Wants
from .role import Decide, Inputs, Role, Traces

USE_AUDIT = "Use the role signal_audit instead, which needs only auditd."
# Through a shell, it keeps the SELinux domain of an ordinary service. It has to outlive a node that runs out of memory.
_UNIT = f"""[Unit]
Description=Record who sent each signal that kills a process of a job
Before=condor.service

[Service]
Type=notify
ExecStart=/bin/sh -c 'exec {RECORDER}'
Restart=always
RestartSec=10
RestartPreventExitStatus={CANNOT_RUN}
OOMScoreAdjust=-900
"""


def _refusal(facts: Facts, files: Files) -> Refusal | None:
    if facts.boot.in_container:
        return Refusal("a container shares its host's kernel", "Apply the role to the host.")
    if not files.exists("/sys/kernel/btf/vmlinux"):
        return Refusal("this kernel has no BTF", USE_AUDIT)
    if not has_library():
        return Refusal("libbpf is missing", "Install the package libbpf (on Debian, libbpf1), or use signal_audit.")
    if facts.starting_a_unit_can_move_jobs:
        reason = "on cgroup v1 without delegation, starting its service could move the jobs"
        return Refusal(reason, "Apply the role systemd_delegation first.")
    return None


def decide(facts: Facts, program: str, recorder: bytes, files: Files) -> Wants:
    refusal = _refusal(facts, files)
    if refusal:
        yield refusal
        return
    yield RecorderEdits(
        [
            OwnFile(RECORDER_OBJECT, program),
            OwnFile(RECORDER, decode(recorder), 0o755),
            unit_file(RECORDER_SERVICE, _UNIT),
            wanted_by("multi-user.target", RECORDER_SERVICE),
        ]
    )


def undo(facts: Facts, recorded: Sequence[Edit], earlier: Sequence[Edit]) -> Wants:
    if recorded != earlier:
        yield RecorderEdits(earlier)


def parse(given: Arguments) -> Decide:
    if not given["program"]:
        raise RoostError("program is missing: the action plugin of the same name supplies it")
    program = decode(base64.b64decode(given["program"]))

    def decide_for(node: Inputs) -> Wants:
        recorder = build_recorder(encode(node.installed(basename(RECORDER))))
        return decide(node.facts, program, recorder, node.files)

    return decide_for


ROLE = Role(
    name="signal_recorder",
    options={"program": {"type": "str", "no_log": True}},  # It is no secret, but too long for syslog.
    parse=parse,
    undo=undo,
    traces=Traces(
        own_files=[
            RECORDER_OBJECT,
            RECORDER,
            f"{UNIT_FOLDER}/{RECORDER_SERVICE}",
            f"{UNIT_FOLDER}/multi-user.target.d/roost-signal-recorder.conf",
        ],
        marks=["roost_engine/", "roost_deaths"],
    ),
)
