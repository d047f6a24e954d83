"""What of this run's command line the commands in its advice must repeat."""

from __future__ import annotations

from ansible import context
from ansible.parsing.dataloader import DataLoader
from ansible.utils.vars import load_extra_vars

from ...module_utils._engine.model.remedies import as_extra_var
from .._base.ansible_values import plain

_FLAGS = {"ask_pass": "--ask-pass", "become_ask_pass": "--ask-become-pass", "ask_vault_pass": "--ask-vault-pass"}
_WITH_A_VALUE = {"remote_user": "--user", "private_key_file": "--private-key"}
_WITH_VALUES = {"vault_password_files": "--vault-password-file", "vault_ids": "--vault-id"}
# A list of those to keep, since another variable may be a password, or be meant for this run alone.
_CARRIED = (
    "ansible_user",
    "ansible_python_interpreter",
    "roost_become",
    "roost_report_dir",
    "roost_job_accounts",
    "roost_job_only_accounts",
    "roost_exempt_accounts",
    "roost_exempt_units",
    "roost_exempt_cgroups",
    "roost_min_age",
    "roost_repair_max_jobs",
    "roost_repair_pool_max_jobs",
    "roost_render_only",
    "roost_defer_reload",
    "roost_rollout_max_closed",
    "roost_rollout_max_closed_per_group",
)


def _for_connecting() -> list[str]:
    words = [flag for name, flag in _FLAGS.items() if context.CLIARGS.get(name)]
    for name, option in _WITH_A_VALUE.items():
        if context.CLIARGS.get(name):
            words += [option, context.CLIARGS[name]]
    for name, option in _WITH_VALUES.items():
        for value in context.CLIARGS.get(name) or ():
            words += [option, value]
    return words


def _variables(loader: DataLoader) -> list[str]:
    """A pasted repair without this run's exemptions would end what they protect."""
    words = []
    typed = ""
    for argument in context.CLIARGS.get("extra_vars") or ():
        if argument.startswith("@"):
            words += ["-e", argument]
        else:
            typed += argument
    values = load_extra_vars(loader)
    for name in _CARRIED:
        if name in values and name in typed:
            words += ["-e", as_extra_var(name, plain(values[name]))]
    return words


def options_to_repeat(loader: DataLoader) -> list[str]:
    return [*_for_connecting(), *_variables(loader)]
