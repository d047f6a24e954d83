"""What a startd would make of the files as they are now. HTCondor's answer to a mistake is to exit, with all jobs."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from ..base.names import CRON_JOB, CRON_JOB_LIST

READ_AT_START = re.compile(
    r"CGROUP_ALL_DAEMONS|DISABLE_SETUID|USE_GID_PROCESS_TRACKING|NUM_CPUS|MEMORY|NUM_SLOTS\w*|SLOT_TYPE_[0-9]+"
)
READ_BY_STARTERS = re.compile(
    r"STARTER[._]\w+|(BASE_)?CGROUP\w*|DISABLE_SWAP_FOR_JOB|USE_PROCESS_GROUPS|SLOT[0-9_]+_USER"
)
WITHIN_LIMITS = "WITHINRESOURCELIMITS"
START = "START"
EVERYTHING = "EVAL"
"""An expression that evaluates a text can refer to any attribute."""


def _in_all_forms(names: str) -> re.Pattern[str]:
    return re.compile(rf"(SLOT_TYPE_[0-9]+_)?({'|'.join(names.split())})(_VANILLA|_VM)?")


_TRIGGERS = "PREEMPT SUSPEND HIBERNATE DAEMON_SHUTDOWN DAEMON_SHUTDOWN_FAST EVICT_BACKFILL"
_HOW_TO_EVICT = "WANT_SUSPEND WANT_VACATE WANT_HOLD KILL CONTINUE RANK MAXJOBRETIREMENTTIME MACHINEMAXVACATETIME"
_OTHER_POLICY = (
    f"{START} {WITHIN_LIMITS} IS_OWNER ISOWNER CLAIM_WORKLIFE SLOTWEIGHT SLOT_WEIGHT WANT_HOLD_REASON "
    "WANT_HOLD_SUBCODE PERIODIC_CHECKPOINT RUNBENCHMARKS START_BACKFILL FETCHWORKDELAY UNHIBERNATE CPUBUSY CPU_BUSY"
)
_TRIGGER = _in_all_forms(_TRIGGERS)
_EVICTING = _in_all_forms(f"{_TRIGGERS} {_HOW_TO_EVICT}")
_POLICY = _in_all_forms(f"{_TRIGGERS} {_HOW_TO_EVICT} {_OTHER_POLICY}")
_REQUIRED = (START, "SUSPEND", "CONTINUE", "PREEMPT", "KILL", "WANT_SUSPEND", "WANT_VACATE", "MACHINEMAXVACATETIME")
_PUBLISHING = re.compile(r"STARTD_CRON_\w+|(SLOT_TYPE_[0-9]+_|SLOT[0-9]+_)?STARTD_(JOB_|SLOT_)?(ATTRS|EXPRS)")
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
"""By upper-case name."""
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
        if name in found:
            continue
        found.add(name)
        waiting += of_types.get(name, ())
        waiting += _words(attributes.get(name, ""))
        if name in settings:
            waiting += _words(settings[name].raw)
    return found


def _is_off(setting: StartdSetting | None) -> bool:
    return setting is not None and setting.value.strip("() ").lower() == "false"


def eviction_reach(settings: StartdSettings, attributes: Mapping[str, str], also: Iterable[str] = ()) -> set[str]:
    """All that has a say in whether a running job is evicted, suspended or held."""
    live = []
    for name in (*settings, *also):
        never_triggers = _TRIGGER.fullmatch(name) and _is_off(settings.get(name))
        if _EVICTING.fullmatch(name) and not never_triggers:
            live.append(name)
    return reach(live, settings, attributes)


def affected_by(changed: Iterable[str], stored: StartdSettings) -> list[str]:
    """The changed settings without their prefixes, and all that use them as macros."""
    affected = {name.rpartition(".")[2] for name in changed}
    macros = {name: set(_MACRO.findall(setting.raw.upper())) for name, setting in stored.items()}
    waiting = list(affected)
    while waiting:
        macro = waiting.pop()
        for name, used in macros.items():
            if macro in used and name not in affected:
                affected.add(name)
                waiting.append(name)
    return sorted(affected)


def _named(name: str, settings: StartdSettings) -> str:
    """Never its value, which can be a secret."""
    if name in settings:
        return f"{name} ({settings[name].source})"
    return name


def broken_policy(stored: StartdSettings, evaluate: Evaluate) -> str | None:
    for name in _REQUIRED:
        if name in stored and not stored[name].value:
            return f"{_named(name, stored)} is empty"
    names = [name for name in stored if _POLICY.fullmatch(name) and stored[name].value]
    values = evaluate([stored[name].value for name in names])
    for name, value in zip(names, values):
        if value is None:
            return f"{_named(name, stored)} does not parse"
    return None


def _number(value: str | None) -> float | None:
    if value and re.fullmatch(r"-?[0-9.]+(E[+-][0-9]+)?", value):
        return float(value)
    return None


def _is_sound_number(value: str | None, default: float) -> bool:
    """It must fit an int, and may be below 1 only as far as the default is."""
    number = _number(value)
    return number is not None and min(1, default) <= number < 2**31


def unsound_value(affected: Iterable[str], stored: StartdSettings, evaluate: Evaluate) -> str | None:
    """The first setting that no longer parses as the boolean or the number that its default is."""
    for name in affected:
        new = stored.get(name)
        if new is None or not new.value or not new.default or new.source == "<Default>" or _POLICY.fullmatch(name):
            continue
        value, default = evaluate([new.value, new.default])
        default_number = _number(default)
        if default in ("true", "false") and value not in ("true", "false", "0", "1"):
            return f"{_named(name, stored)} is no longer a sound boolean"
        if default_number is not None and not _is_sound_number(value, default_number):
            return f"{_named(name, stored)} is no longer a sound number"
    return None


def evicting_change(affected: Collection[str], stored: StartdSettings, attributes: Mapping[str, str]) -> str | None:
    """The first of our own changes that the site's policy for running jobs depends on."""
    reached = eviction_reach(stored, attributes, also=affected)
    can_evict = any(_TRIGGER.fullmatch(name) and name in stored and stored[name].value for name in reached)
    uses_watch = any(name.startswith("ROOST") for name in reached)
    for name in affected:
        if name == CRON_JOB_LIST or name.startswith(f"STARTD_CRON_{CRON_JOB}_"):
            feeds_policy = uses_watch  # The attributes that it publishes all begin with Roost.
        else:
            feeds_policy = can_evict and bool(_PUBLISHING.fullmatch(name))
        if name in reached or EVERYTHING in reached or feeds_policy:
            return _named(name, stored)
    return None
