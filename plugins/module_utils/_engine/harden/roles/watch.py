"""The role watch: the command roost, its timer, and the startd's cron job that publishes the result."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Mapping, Sequence
from posixpath import dirname
from typing import Any

from ...base.errors import RoostError
from ...base.names import CRON_JOB, CRON_JOB_LIST, WATCH_SERVICE, WATCH_TIMER
from ...base.stored import COMMAND, WATCH
from ...base.text import decode, encode
from ...command import classad
from ...command.metrics import FOLDER_MARK, metrics_path
from ...command.options import WatchOptions
from ...model import arguments, condor_files
from ...model.arguments import ABSENT, Arguments, Spec
from ...model.condor_files import HEADER, WATCH_FILE
from ...model.edits import Edit, OwnFile
from ...model.unit_settings import UNIT_FOLDER, unit_file, wanted_by
from ...ownership.facts import Facts
from ...system.files import Files
from ...system.zipapp import build_command
from ..shared_folder import refusal_if_shared
from ..wants import CronJob, Kept, Refusal, Rendered, TimerEdits, Wants
from .role import Decide, Inputs, Role, Traces

PUBLISHER = "/usr/local/bin/roost-publish"  # Under SELinux, the startd may run only what is in a bin.


def _timer(options: WatchOptions) -> list[Edit]:
    # Through a shell, the command keeps the SELinux domain of an ordinary service.
    service = f"""[Unit]
Description=Check HTCondor's jobs, orphans and cgroups
After=condor.service

[Service]
Type=oneshot
ExecStart=/bin/sh -c 'exec {COMMAND} tick'
ExecStopPost=/bin/sh -c 'test "$$SERVICE_RESULT" = success || rm -f {classad.PATH} {classad.STARTDS_COPY}'
TimeoutStartSec={options.longest_run}
TimeoutStopSec=10
"""
    spread = options.interval // 5
    timer = f"""[Unit]
Description=Check HTCondor's jobs, orphans and cgroups regularly

[Timer]
OnActiveSec=1
OnUnitInactiveSec={options.interval - spread // 2}
RandomizedDelaySec={spread}
AccuracySec=1
"""
    return [unit_file(WATCH_SERVICE, service), unit_file(WATCH_TIMER, timer), wanted_by("timers.target", WATCH_TIMER)]


def _publisher() -> OwnFile:
    """The startd keeps an attribute until it is given anew, so a missing result must be said too."""
    empty = classad.render_classad(classad.UNCHECKED, 0, 0)
    choice = f"result={classad.STARTDS_COPY}\ntest -d {classad.STARTDS_FOLDER} || result={classad.PATH}\n"
    return OwnFile(PUBLISHER, f"#!/bin/sh\n{HEADER}{choice}cat $result 2>/dev/null || cat <<'END'\n{empty}END\n", 0o755)


def _metrics_folder(options: WatchOptions, files: Files) -> list[Edit]:
    """A file of ours in a folder that we make, so that revert takes the folder away again."""
    mark = f"{dirname(metrics_path(files, options))}/{FOLDER_MARK}"
    if files.exists(mark) or not files.is_folder(dirname(mark)):
        return [OwnFile(mark, HEADER)]
    return []


def _cron_job(options: WatchOptions) -> str:
    job = {"EXECUTABLE": PUBLISHER, "MODE": "Periodic", "PERIOD": f"{min(60, options.interval // 2)}s", "KILL": "true"}
    named = {f"STARTD_CRON_{CRON_JOB}_{name}": value for name, value in job.items()}
    return condor_files.render({CRON_JOB_LIST: f"$({CRON_JOB_LIST}) {CRON_JOB}", **named})


def installed_command(recorded: Sequence[Edit]) -> bytes | None:
    for edit in recorded:
        if isinstance(edit, OwnFile) and edit.path == COMMAND:
            return encode(edit.content or "")
    return None


def _installed_options(recorded: Sequence[Edit], files: Files) -> WatchOptions:
    """An exemption that was added on the node counts too. The ledger stands in for a lost or damaged file."""
    in_ledger = [edit.content for edit in recorded if isinstance(edit, OwnFile) and edit.path == WATCH]
    for text in (files.read(WATCH), *in_ledger):
        with contextlib.suppress(RoostError):
            return WatchOptions.from_text(text or "")
    return WatchOptions()


def _kept(given: Mapping[str, object], earlier: WatchOptions) -> Iterator[Kept]:
    defaults = WatchOptions().by_name()
    for name, value in earlier.by_name().items():
        if name not in given and value != defaults[name]:
            yield Kept(name, json.dumps(value))


def decide(
    facts: Facts, given: Mapping[str, Any], recorded: Sequence[Edit], command: bytes, render_only: bool, files: Files
) -> Wants:
    """What is given are the options of watch.json by name, and classad."""
    earlier = _installed_options(recorded, files)
    paths = [edit.path for edit in recorded]
    options = WatchOptions.from_names({**earlier.by_name(), **given})
    yield from _kept(given, earlier)
    did_not_publish = PUBLISHER not in paths and any(path.endswith(WATCH_TIMER) for path in paths)
    publish = given.get("classad", not did_not_publish)
    if did_not_publish and "classad" not in given:
        yield Kept("classad", "false")
    wanted: list[Edit] = [OwnFile(COMMAND, decode(command), 0o755), OwnFile(WATCH, options.to_text())]
    if facts.starting_a_unit_can_move_jobs:
        reason = "no timer, because on cgroup v1 without delegation each of its runs could move the jobs"
        yield Refusal(reason, "Apply the role systemd_delegation first.")
        yield TimerEdits(wanted)
        return
    wanted += _timer(options) + _metrics_folder(options, files)
    if publish:
        wanted.append(_publisher())
    if publish and not render_only:
        folder = condor_files.folder_of(facts.config)
        cron_job = OwnFile(f"{folder}/{WATCH_FILE}", _cron_job(options))
        refusal = None
        if cron_job not in recorded:
            refusal = refusal_if_shared(files, folder, WATCH_FILE)
        if refusal:
            yield refusal
            yield TimerEdits([*wanted, *(edit for edit in recorded if edit.path == cron_job.path)])
            return
        wanted.append(cron_job)
    yield TimerEdits(wanted)
    if render_only:
        yield Rendered(WATCH_FILE, _cron_job(options) if publish else None)
    else:
        yield CronJob(publish)


def undo(facts: Facts, recorded: Sequence[Edit], earlier: Sequence[Edit]) -> Wants:
    if recorded != earlier:
        yield TimerEdits(earlier)
        yield CronJob(any(edit.path.endswith(WATCH_FILE) for edit in earlier))
    # An earlier revert may have been refused its reconfig. A file that someone else has put there still counts.
    elif facts.node.config and not any(path.endswith(WATCH_FILE) for path in facts.config.files):
        yield CronJob(wanted=False)


_KEPT_OPTIONS: Spec = {
    **arguments.ACCOUNTS,
    **arguments.EXEMPTIONS,
    **arguments.MIN_AGE,
    **arguments.COMMANDS,
    "interval": arguments.duration(),
    "check_timeout": arguments.duration(),
    "repair": {"type": "bool"},
    "grace": arguments.duration(),
    "max_jobs": {"type": "int"},
    "ignore_rules": arguments.list_of_text(),
    "textfile_dir": {"type": "str"},
    "classad": {"type": "bool"},
}


def parse(given: Arguments) -> Decide:
    options = arguments.given(given, _KEPT_OPTIONS)
    if "check_timeout" in options:
        options["timeout"] = options.pop("check_timeout")
    if "interval" in options:
        options["interval"] = round(options["interval"])
    if options.get("textfile_dir") == ABSENT:
        options["textfile_dir"] = None
    WatchOptions.from_names(options)  # It raises at a wrong one.

    def decide_for(node: Inputs) -> Wants:
        command = build_command(installed_command(node.recorded))
        return decide(node.facts, options, node.recorded, command, given["render_only"], node.files)

    return decide_for


ROLE = Role(
    name="watch",
    options=arguments.DEFER_RELOAD | arguments.RENDER_ONLY | arguments.POOL_CHECK | _KEPT_OPTIONS,
    parse=parse,
    undo=undo,
    traces=Traces(
        own_files=[
            COMMAND,
            WATCH,
            PUBLISHER,
            "/usr/local/lib/roost/publish",  # Where the first release put the publisher.
            f"/var/lib/node_exporter/textfile_collector/{FOLDER_MARK}",
            f"{UNIT_FOLDER}/{WATCH_SERVICE}",
            f"{UNIT_FOLDER}/{WATCH_TIMER}",
            f"{UNIT_FOLDER}/timers.target.d/roost-watch.conf",
        ],
        marks=["roost_engine/", '"ignore_rules"'],  # The command and its options have no header.
        settings_file=WATCH_FILE,
    ),
)
