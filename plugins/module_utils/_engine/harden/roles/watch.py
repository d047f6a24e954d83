"""The role watch: the command roost, its timer and its guard, and the startd's cron jobs that publish for them."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from posixpath import dirname
from typing import Any

from ...base.errors import OptionError, RoostError
from ...base.names import CRON_JOB, CRON_JOB_LIST, GUARD_SERVICE, WATCH_SERVICE, WATCH_TIMER
from ...base.stored import COMMAND, WATCH
from ...base.text import decode, encode
from ...model import arguments, condor_files, quarantine_ad
from ...model.arguments import ABSENT, Arguments, Spec
from ...model.condor_files import HEADER, WATCH_FILE
from ...model.edits import Edit, OwnFile
from ...model.node import Config
from ...model.quarantine import State
from ...model.unit_settings import UNIT_FOLDER, unit_file, wanted_by
from ...ownership.facts import Facts
from ...system.files import Files
from ...system.zipapp import build_command
from ...watch import classad
from ...watch.metrics import FOLDER_MARK, metrics_path
from ...watch.options import WatchOptions
from ..shared_folder import refusal_if_shared
from ..wants import CronJob, Kept, Refusal, Rendered, TimerEdits, Wants
from .role import Decide, Inputs, Role, Traces

PUBLISHER = "/usr/local/bin/roost-publish"  # Under SELinux, the startd may run only what is in a bin.
QUARANTINE_PUBLISHER = f"{PUBLISHER}-quarantine"
_GUARD = f"""[Unit]
Description=Keep new jobs off this node when it fails them
After=condor.service

[Service]
ExecStart=/bin/sh -c 'exec {COMMAND} guard'
ExecStopPost=/bin/rm -f {quarantine_ad.FILE}
Restart=always
RestartSec=10
TimeoutStopSec=10
OOMScoreAdjust=-900
"""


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


def _quarantine_publisher() -> OwnFile:
    """It runs on and speaks only of changes, since the startd takes long over each output of a cron job."""
    script = f"""#!/bin/sh
{HEADER}open='{quarantine_ad.render(State(), now=0)}'
told=
while :; do
    ad=
    {{ while IFS= read -r line; do ad="$ad$line
"; done < {quarantine_ad.FILE}; }} 2>/dev/null
    test "${{ad:=$open}}" = "$told" || printf '%s- update:true\\n' "$ad"
    told=$ad
    test -d /proc/$PPID || exit 0
    sleep 2
done
"""
    return OwnFile(QUARANTINE_PUBLISHER, script, 0o755)


def _metrics_folder(options: WatchOptions, files: Files) -> list[Edit]:
    """A file of ours in a folder that we make, so that revert takes the folder away again."""
    mark = f"{dirname(metrics_path(files, options))}/{FOLDER_MARK}"
    if files.exists(mark) or not files.is_folder(dirname(mark)):
        return [OwnFile(mark, HEADER)]
    return []


def _slot_types(config: Config) -> list[int]:
    matches = [re.fullmatch(r"(?:NUM_SLOTS|SLOT)_TYPE_([0-9]+)", name) for name in config.views[0].settings]
    return sorted({1, *(int(match[1]) for match in matches if match)})


def _condor_settings(options: WatchOptions, config: Config) -> str:
    period = f"{min(60, options.interval // 2)}s"
    jobs = {CRON_JOB: {"EXECUTABLE": PUBLISHER, "MODE": "Periodic", "PERIOD": period, "KILL": "true"}}
    if options.quarantine:
        # With no load, it keeps none of the site's cron jobs waiting.
        job = {"EXECUTABLE": QUARANTINE_PUBLISHER, "MODE": "WaitForExit", "PERIOD": "2s", "JOB_LOAD": "0"}
        jobs[quarantine_ad.CRON_JOB] = job
    settings = {CRON_JOB_LIST: f"$({CRON_JOB_LIST}) {' '.join(jobs)}"}
    for job_name, job in jobs.items():
        settings.update({f"STARTD_CRON_{job_name}_{name}": value for name, value in job.items()})
    text = condor_files.render(settings)
    if options.quarantine:
        text += quarantine_ad.settings(_slot_types(config))
    return text


def _own_files(options: WatchOptions, publish: bool, files: Files) -> list[Edit]:
    """Beside the command and its options."""
    edits = _timer(options) + _metrics_folder(options, files)
    edits += [unit_file(GUARD_SERVICE, _GUARD), wanted_by("multi-user.target", GUARD_SERVICE)]
    if publish:
        edits.append(_publisher())
    if options.quarantine:
        edits.append(_quarantine_publisher())
    return edits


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
    if options.quarantine and not publish:
        raise OptionError("quarantine reaches the startd through the machine's ClassAd, so classad must be true")
    if options.quarantine and not facts.config.get("STARTD_HISTORY").value:
        yield Refusal("the quarantine sees no failed job, because STARTD_HISTORY is empty", "Set it.", about="history")
    wanted: list[Edit] = [OwnFile(COMMAND, decode(command), 0o755), OwnFile(WATCH, options.to_text())]
    if facts.starting_a_unit_can_move_jobs:
        reason = "no timer, because on cgroup v1 without delegation each of its runs could move the jobs"
        yield Refusal(reason, "Apply the role systemd_delegation first.")
        yield TimerEdits(wanted)
        return
    wanted += _own_files(options, publish, files)
    if publish and not render_only:
        folder = condor_files.folder_of(facts.config)
        cron_job = OwnFile(f"{folder}/{WATCH_FILE}", _condor_settings(options, facts.config))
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
        yield Rendered(WATCH_FILE, _condor_settings(options, facts.config) if publish else None)
    else:
        yield CronJob(publish, options.quarantine)


def undo(facts: Facts, recorded: Sequence[Edit], earlier: Sequence[Edit]) -> Wants:
    if recorded != earlier:
        yield TimerEdits(earlier)
        paths = [edit.path for edit in earlier]
        had_cron_job = any(path.endswith(WATCH_FILE) for path in paths)
        yield CronJob(had_cron_job, had_cron_job and QUARANTINE_PUBLISHER in paths)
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
    "quarantine": {"type": "bool"},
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
            QUARANTINE_PUBLISHER,
            "/usr/local/lib/roost/publish",  # Where the first release put the publisher.
            f"/var/lib/node_exporter/textfile_collector/{FOLDER_MARK}",
            f"{UNIT_FOLDER}/{WATCH_SERVICE}",
            f"{UNIT_FOLDER}/{WATCH_TIMER}",
            f"{UNIT_FOLDER}/timers.target.d/roost-watch.conf",
            f"{UNIT_FOLDER}/{GUARD_SERVICE}",
            f"{UNIT_FOLDER}/multi-user.target.d/roost-guard.conf",
        ],
        marks=["roost_engine/", '"ignore_rules"'],  # The command and its options have no header.
        settings_file=WATCH_FILE,
    ),
)
