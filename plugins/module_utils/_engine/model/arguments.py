"""The arguments that several modules take, in the form of Ansible's argument specs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ..base import defaults

Option = dict[str, Any]
Spec = dict[str, Option]
Arguments = Mapping[str, Any]
"""As Ansible has checked them against a spec. An option that is not given and has no default is None."""

ABSENT = "absent"
"""As a value, it removes what an earlier run has set."""
DURATION, SWITCH = "duration", "switch"
"""Two types that Ansible lacks. The module converts them."""


def flag(default: bool) -> Option:
    return {"type": "bool", "default": default}


def duration(default: float | None = None) -> Option:
    """Given as seconds or as a length of time such as 10m, and handed on as seconds."""
    return {"type": "raw", "default": default, "context": {"type": DURATION}}


def switch() -> Option:
    """True, false or absent."""
    return {"type": "raw", "context": {"type": SWITCH}}


def list_of_text() -> Option:
    """With no default, since a role keeps what it is not given."""
    return {"type": "list", "elements": "str"}


def given(arguments: Arguments, names: Iterable[str]) -> dict[str, Any]:
    """Leaves out those that have no value, so that they stay as an earlier run has set them."""
    return {name: arguments[name] for name in names if arguments[name] is not None}


ACCOUNTS: Spec = {"job_accounts": list_of_text(), "job_only_accounts": list_of_text()}
EXEMPTIONS: Spec = {"exempt_accounts": list_of_text(), "exempt_units": list_of_text(), "exempt_cgroups": list_of_text()}
READING: Spec = {"timeout": duration(defaults.TIMEOUT), "as_json": flag(False)}
COMMANDS: Spec = {"whole_commands": {"type": "bool"}}
MIN_AGE: Spec = {"min_age": duration()}
ENDING: Spec = {"grace": duration(defaults.GRACE), "max_jobs": {"type": "int", "default": defaults.MAX_JOBS}}
POOL_CHECK: Spec = {"exemptions_checked": flag(False)}
ONLY_KEYS: Spec = {"only_keys": {"type": "list", "elements": "str", "no_log": False}}
REPAIR = POOL_CHECK | ACCOUNTS | EXEMPTIONS | READING | COMMANDS | MIN_AGE | ONLY_KEYS
SUSPECTS: Spec = {"suspects": flag(False)}
RETURN_JOBS: Spec = {"return_jobs": flag(False)}
ACCEPT_LIMITS: Spec = {"accept_limits": flag(False)}
MEMORY_POLICY: Spec = {"memory_policy": {"type": "str", "choices": ["hard", "custom", "none", ABSENT]}}
ROLE: Spec = {"timeout": duration(defaults.ROLE_TIMEOUT)}
DEFER_RELOAD: Spec = {"defer_reload": flag(False)}
RENDER_ONLY: Spec = {"render_only": flag(False)}
SITE_COMMANDS: Spec = {
    "close_command": {"type": "str"},
    "open_command": {"type": "str"},
    "is_closed_command": {"type": "str"},
}
