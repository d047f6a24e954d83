"""The role cgroup_v2: makes the unified hierarchy the state after the next boot. It never reboots or remounts."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from ...base import versions
from ...base.errors import RoostError
from ...base.kernel_arguments import argument_changes, cgroup_effect
from ...model import arguments
from ...model.arguments import Arguments
from ...model.condor_files import HEADER
from ...model.edits import BOOT_ENTRIES, AddLine, DisableLine, Edit, KernelArgument, OwnFile
from ...model.node import Boot
from ...model.unit_settings import DROP_IN, UNIT_FOLDER
from ...observe.boot import GRUB_SNIPPET
from ...ownership.facts import Facts
from ...rules import pending
from ...rules.known_faults import armed_by_cgroup_v2
from ...system.files import Files
from ..limits import Consent, started_by_cgroup_v2
from ..wants import BootEdits, EarlierBootEdits, Note, Refusal, UnacceptedLimits, Wants
from .role import Decide, Role, Traces

FSTAB = "/etc/fstab"
_GRUB_DEFAULTS = "/etc/default/grub"
_V1_SERVICES = ("cgconfig.service", "cgred.service")
V1_DROP_INS = tuple(f"{UNIT_FOLDER}/{name}.d/{DROP_IN}" for name in _V1_SERVICES)
_ONLY_ON_V1 = f"{HEADER}[Unit]\nConditionPathExists=!/sys/fs/cgroup/cgroup.controllers\n"
_WITHOUT_ARGUMENT = r"""roost_without() {
    roost_rest=" $(printf '%s' "$2" | tr '\t\n' '  ') "
    while [ "${roost_rest#*" $1 "}" != "$roost_rest" ]; do
        roost_rest="${roost_rest%%" $1 "*} ${roost_rest#*" $1 "}"
    done
    roost_rest=${roost_rest# }
    printf '%s' "${roost_rest% }"
}
"""


def grub_snippet(remove: Sequence[str], add: Sequence[str]) -> str:
    """The shell has already undone the site's quoting when this runs, so any quoting gives the same result."""
    snippet = HEADER
    if remove:
        snippet += _WITHOUT_ARGUMENT
    for argument in remove:
        for variable in ("GRUB_CMDLINE_LINUX", "GRUB_CMDLINE_LINUX_DEFAULT"):
            snippet += f'{variable}=$(roost_without {shlex.quote(argument)} "${variable}")\n'
    if add:
        added = shlex.quote(" ".join(add))
        snippet += f'GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX "{added}\n'
    return snippet


def _spoils_v2(line: str) -> bool:
    """Whether a line of fstab mounts cgroup v1, covers the hierarchy, or makes it read-only."""
    fields = line.split()
    if len(fields) < 3 or fields[0].startswith("#"):
        return False
    place, kind = fields[1:3]
    is_read_only = len(fields) > 3 and "ro" in fields[3].split(",")
    if kind == "cgroup":
        return True
    return place.rstrip("/") == "/sys/fs/cgroup" and (kind != "cgroup2" or is_read_only)


def fstab_lines(fstab: str) -> list[str]:
    return [line for line in fstab.split("\n") if _spoils_v2(line)]


def _v1_services(files: Files) -> list[Edit]:
    edits: list[Edit] = []
    for name in _V1_SERVICES:
        is_enabled = files.matching(f"{UNIT_FOLDER}/*.target.wants/{name}")
        if is_enabled:
            edits.append(OwnFile(f"{UNIT_FOLDER}/{name}.d/{DROP_IN}", _ONLY_ON_V1))
    return edits


def _boot_edits(boot: Boot, files: Files) -> list[Edit]:
    remove, add = argument_changes(boot.next_arguments or ())
    defaults = files.read(_GRUB_DEFAULTS)
    snippet = OwnFile(GRUB_SNIPPET, grub_snippet(remove, add))
    if "\r" in (defaults or ""):
        raise RoostError(f"{_GRUB_DEFAULTS} has Windows line ends, which would spoil kernel arguments: convert it")
    if boot.next_source != BOOT_ENTRIES:
        return [snippet]
    # grub2-mkconfig can write the entries anew from the defaults, and reads no grub.d by itself.
    hook = AddLine(_GRUB_DEFAULTS, f"if [ -r {GRUB_SNIPPET} ]; then . {GRUB_SNIPPET}; fi")
    edits: list[Edit] = [KernelArgument(argument, wanted=argument in add) for argument in remove + add]
    if defaults is not None:
        edits += [snippet, hook]
    return edits


def _wanted(facts: Facts, recorded: Sequence[Edit], files: Files) -> list[Edit]:
    wanted = list(recorded)
    if facts.boot.next_arguments is not None and not pending.next_boot_is_right(facts):
        new = _boot_edits(facts.boot, files)
        # A new snippet replaces the earlier one. All other edits add up.
        wanted = [edit for edit in wanted if edit.path != GRUB_SNIPPET or edit in new]
        wanted += new
    wanted += [DisableLine(FSTAB, line) for line in fstab_lines(files.read(FSTAB) or "")]
    if not pending.cgroups_are_right(facts):
        wanted += _v1_services(files)
    return wanted


def _unmade(facts: Facts, edits: Sequence[Edit], files: Files) -> list[str]:
    """The paths of the edits that are not in place."""
    paths = []
    for edit in edits:
        text: str | None = " ".join(facts.boot.next_arguments or ())
        if edit.path != BOOT_ENTRIES:
            text = files.read(edit.path)
        if edit.apply(text) != text and edit.path not in paths:
            paths.append(edit.path)
    return paths


def _what_it_would_do(facts: Facts, entry_is_right: bool, unmade: Sequence[str]) -> Note:
    steps = []
    if not entry_is_right:
        remove, add = argument_changes(facts.boot.next_arguments or ())
        steps += [f"remove {argument}" for argument in remove]
        steps += [f"add {argument}" for argument in add]
    steps += [f"edit {path}" for path in unmade if path not in (GRUB_SNIPPET, BOOT_ENTRIES)]
    return Note(f"with roost_cgroup_v2_edit_boot, or in a rollout that may reboot, it would: {', '.join(steps)}")


def _move(facts: Facts, edits: Sequence[Edit], consent: Consent) -> Wants:
    if pending.cgroups_are_right(facts):
        yield BootEdits(edits)
        return
    limits = consent.refuses(started_by_cgroup_v2(facts), facts)
    if limits:
        yield UnacceptedLimits("the move to cgroup v2", limits)
        return
    yield BootEdits(edits)
    yield pending.INTO_V2


def decide(facts: Facts, edit_boot: bool, consent: Consent, recorded: Sequence[Edit], files: Files) -> Wants:
    if facts.boot.in_container:
        if not pending.cgroups_are_right(facts):
            yield Refusal("a container's cgroups are set by its host", "Move the host to cgroup v2.")
        return
    entry_is_right = pending.next_boot_is_right(facts)
    wanted = _wanted(facts, recorded, files)
    unmade = _unmade(facts, wanted, files)
    fault = armed_by_cgroup_v2(facts)
    if fault:
        yield Refusal(f"on cgroup v2, {fault.summary}", fault.remedy)
        yield from undo(facts, recorded, [])
    elif entry_is_right and not unmade:
        yield from pending.for_boot(facts)
    elif facts.config.version not in versions.CGROUP_V2:
        version = versions.show(facts.config.version)
        yield Refusal(f"HTCondor {version} cannot use cgroup v2", f"{versions.upgrade(facts.config.version)}.")
    elif facts.boot.next_arguments is None and not entry_is_right:
        remove, add = argument_changes(facts.boot.arguments)
        remedy = f"Where this node's kernel arguments are kept, add [{' '.join(add)}] and remove [{' '.join(remove)}]."
        yield Refusal(f"the boot entry cannot be edited, since {facts.boot.next_source}", remedy)
    elif not entry_is_right and cgroup_effect(facts.boot.from_tuned) != cgroup_effect(()):
        remedy = "Take them out of the cmdline of the tuned profile."
        yield Refusal("tuned adds cgroup arguments to the boot entry, which grubby cannot remove", remedy)
    elif not edit_boot:
        yield _what_it_would_do(facts, entry_is_right, unmade)
    else:
        yield from _move(facts, wanted, consent)


def undo(facts: Facts, recorded: Sequence[Edit], earlier: Sequence[Edit]) -> Wants:
    yield EarlierBootEdits(earlier)


def parse(given: Arguments) -> Decide:
    consent = Consent(given["accept_limits"], given["memory_policy"])
    return lambda node: decide(node.facts, given["edit_boot"], consent, node.recorded, node.files)


ROLE = Role(
    name="cgroup_v2",
    options={"edit_boot": arguments.flag(False), **arguments.ACCEPT_LIMITS, **arguments.MEMORY_POLICY},
    parse=parse,
    undo=undo,
    traces=Traces(own_files=[GRUB_SNIPPET, *V1_DROP_INS], shared_files=[FSTAB, _GRUB_DEFAULTS]),
)
