"""What a startd would make of the files as they are now. HTCondor's answer to a mistake is to exit, with all jobs."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from . import condor_files

READ_AT_START = re.compile(
    r"CGROUP_ALL_DAEMONS|DISABLE_SETUID|USE_GID_PROCESS_TRACKING|NUM_CPUS|MEMORY|NUM_SLOTS\w*|SLOT_TYPE_[0-9]+"
)
READ_BY_STARTERS = re.compile(
    r"STARTER[._]\w+|(BASE_)?CGROUP\w*|DISABLE_SWAP_FOR_JOB|USE_PROCESS_GROUPS|SLOT[0-9_]+_USER"
)
WITHIN_LIMITS, START = "WITHINRESOURCELIMITS", "START"
EVERYTHING = "EVAL"
"""An expression that evaluates a text can refer to any attribute."""


def _in_all_forms(names: str) -> re.Pattern[str]:
    return re.compile(rf"(SLOT_TYPE_[0-9]+_)?({'|'.join(names.split())})(_VANILLA|_VM)?")


_TRIGGERS = "PREEMPT SUSPEND HIBERNATE DAEMON_SHUTDOWN DAEMON_SHUTDOWN_FAST EVICT_BACKFILL"
_SHAPES = "WANT_SUSPEND WANT_VACATE WANT_HOLD KILL CONTINUE RANK MAXJOBRETIREMENTTIME MACHINEMAXVACATETIME"
_OTHER_POLICY = (
    f"{START} {WITHIN_LIMITS} IS_OWNER ISOWNER CLAIM_WORKLIFE SLOTWEIGHT SLOT_WEIGHT WANT_HOLD_REASON "
    "WANT_HOLD_SUBCODE PERIODIC_CHECKPOINT RUNBENCHMARKS START_BACKFILL FETCHWORKDELAY UNHIBERNATE CPUBUSY CPU_BUSY"
)
_TRIGGER, _EVICTING = _in_all_forms(_TRIGGERS), _in_all_forms(f"{_TRIGGERS} {_SHAPES}")
_POLICY = _in_all_forms(f"{_TRIGGERS} {_SHAPES} {_OTHER_POLICY}")
_REQUIRED = (START, "SUSPEND", "CONTINUE", "PREEMPT", "KILL", "WANT_SUSPEND", "WANT_VACATE", "MACHINEMAXVACATETIME")
_CRON = re.compile(r"STARTD_CRON_(JOBLIST|\w+_(EXECUTABLE|ARGS|ENV|CWD|MODE|PERIOD|PREFIX|KILL|RECONFIG\w*))")
_ANY_TEXT = re.compile(
    rf"{READ_BY_STARTERS.pattern}|{_CRON.pattern}|USER_JOB_WRAPPER|MOUNT_UNDER_SCRATCH|NOBODY_SLOT_USER|SINGULARITY_\w+"
    r"|DEDICATED_EXECUTE_ACCOUNT_REGEXP|\w+_HOOK_(JOB_EXIT|PREPARE_JOB\w*|UPDATE_JOB_INFO)|\w+_DEBUG|ROOST_\w+"
    r"|(SLOT_TYPE_[0-9]+_|SLOT[0-9]+_)?STARTD_(JOB_|SLOT_)?(ATTRS|EXPRS)|(SCHEDD|SHADOW|NEGOTIATOR|SUBMIT)_\w+"
)
_WORD = re.compile(r"[A-Z_][A-Z0-9_]*")
_MACRO = re.compile(r"\$\w*\((?:STARTD\.)?(\w+)")
_OF_ANOTHER_SLOT = re.compile(r"^SLOT[0-9]+(_[0-9]+)?_")


class StartdSetting(NamedTuple):
    raw: str
    value: str
    """With its macros expanded."""
    source: str
    default: str | None = None


StartdSettings = Mapping[str, StartdSetting]
"""By upper-case name, without the startd's own prefix."""
Evaluate = Callable[[Sequence[str]], Sequence["str | None"]]
"""The value of each ClassAd expression, or None for one that does not parse."""


def _words(text: str) -> set[str]:
    words = set(_WORD.findall(text.upper()))
    return words | {_OF_ANOTHER_SLOT.sub("", word) for word in words}


def reach(roots: Iterable[str], settings: StartdSettings, attributes: Mapping[str, str]) -> set[str]:
    """All that these may depend on, through macros or through the slots' attributes. It errs towards too much."""
    found: set[str] = set()
    waiting = list(roots)
    of_types: dict[str, list[str]] = {}
    for name in settings:
        of_types.setdefault(re.sub(r"^SLOT(_TYPE_)?[0-9]+_", "", name), []).append(name)
    while waiting:
        name = waiting.pop()
        if name not in found:
            found.add(name)
            waiting += of_types.get(name, ())
            waiting += _words(f"{settings[name].raw if name in settings else ''} {attributes.get(name, '')}")
    return found


def _is_off(setting: StartdSetting | None) -> bool:
    return setting is not None and setting.value.strip("() ").lower() == "false"


def eviction_reach(settings: StartdSettings, attributes: Mapping[str, str], also: Iterable[str] = ()) -> set[str]:
    """All that has a say in whether a running job is evicted, suspended or held."""
    policy = [name for name in (*settings, *also) if _EVICTING.fullmatch(name)]
    live = [name for name in policy if not (_TRIGGER.fullmatch(name) and _is_off(settings.get(name)))]
    return reach(live, settings, attributes)


def unread(running: StartdSettings, in_files: StartdSettings) -> list[str]:
    """The settings that a reconfig would change, from two summaries. Raw values count, as a macro can be random."""

    def raw(settings: StartdSettings, name: str) -> list[str]:
        return settings[name].raw.split() if name in settings else []

    def is_in_files(name: str) -> bool:
        """What comes from the startd's environment, or is detected, no file can change."""
        return not any(name in one and one[name].source.startswith("<") for one in (running, in_files))

    names = {name for name in (*running, *in_files) if "." not in name and is_in_files(name)}
    changed = {name for name in names if raw(running, name) != raw(in_files, name)}
    macros = {name: set(_MACRO.findall(in_files[name].raw.upper())) for name in names if name in in_files}
    while dependent := {name for name in macros.keys() - changed if macros[name] & changed}:
        changed |= dependent
    return sorted(changed)


def _named(name: str, settings: StartdSettings) -> str:
    """Never its value, which can be a secret."""
    return f"{name} ({settings[name].source})" if name in settings else name


def broken_policy(stored: StartdSettings, evaluate: Evaluate) -> str | None:
    empty = [name for name in _REQUIRED if name in stored and not stored[name].value]
    if empty:
        return f"{_named(empty[0], stored)} is empty"
    names = [name for name in stored if _POLICY.fullmatch(name) and stored[name].value]
    values = evaluate([stored[name].value for name in names])
    return next((f"{_named(name, stored)} does not parse" for name, value in zip(names, values) if value is None), None)


def _number(value: str | None) -> float | None:
    return float(value) if value and re.fullmatch(r"-?[0-9.]+(E[+-][0-9]+)?", value) else None


def _fits(new: str | None, sound: str | None) -> bool | None:
    """Whether a value is of the kind of one that the startd takes. None if that one is no boolean and no number."""
    least, number = _number(sound), _number(new)
    if sound in ("true", "false"):
        return new in ("true", "false", "0", "1")
    return None if least is None else number is not None and min(1, least) <= number < 2**31


def _is_macro(name: str, stored: StartdSettings) -> bool:
    """A name of the site's own, which HTCondor reads only where another setting refers to it."""
    return stored[name].default is None and any(name in _words(stored[other].raw) for other in stored.keys() - {name})


def doubtful_change(
    changed: Iterable[str], running: StartdSettings, stored: StartdSettings, evaluate: Evaluate
) -> str | None:
    """The first change that is not known to be one that the startd survives."""
    for name in changed:
        new, old = stored.get(name), running.get(name)
        is_ours = any(one and condor_files.is_ours(one.source) for one in (new, old))
        if READ_AT_START.fullmatch(name) and not is_ours:
            return f"{_named(name, stored)} has changed, and decides which slots there are"
        if new is None or not new.value or new.source == "<Default>" or _POLICY.fullmatch(name):
            continue
        sound = new.default or (old and old.value)
        value, sample = evaluate([new.value, sound or "undefined"])
        fits = _fits(value, sample)
        if fits is False:
            return f"{_named(name, stored)} is no longer a sound {'boolean' if _number(sample) is None else 'number'}"
        is_plain = not sound and (_fits(value, "true") or _fits(value, "1"))
        if not (fits or is_plain or is_ours or _ANY_TEXT.fullmatch(name) or _is_macro(name, stored)):
            return f"{_named(name, stored)} has changed, and its new value cannot be checked"
    return None


def evicting_change(changed: Collection[str], stored: StartdSettings, attributes: Mapping[str, str]) -> str | None:
    """The first change that has a say in what happens to a running job."""
    reached = eviction_reach(stored, attributes, also=changed)
    can_evict = any(_TRIGGER.fullmatch(name) and name in stored and stored[name].value for name in reached)
    uses_watch = any(name.startswith("ROOST") for name in reached)
    for name in changed:
        # A cron job publishes attributes. Ours all begin with Roost.
        is_watchs = name.startswith("STARTD_CRON_ROOST_")
        publishes = _CRON.fullmatch(name) and name != "STARTD_CRON_JOBLIST" and (uses_watch if is_watchs else can_evict)
        if name in reached or EVERYTHING in reached or publishes:
            return _named(name, stored)
    return None
