"""Rules about the accounts that slots give to jobs which do not run as their owners."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from ..base.text import listed
from ..model.node import Config
from ..model.remedies import by_hand
from ..model.results import CRITICAL, WARNING
from ..ownership.accounts import SLOT_NAME, account_of, slot_users
from ..ownership.facts import Facts
from .base import Hit, rule
from .condor import about


def _starters_know_their_slot(config: Config) -> bool:
    return config.get("STARTER_LOG_NAME_APPEND").value.lower() not in ("", "true", "1")


def _slots_by_account(facts: Facts) -> Counter[str]:
    """How many slots name each account. A partitionable slot runs no job itself, so its account does not count."""
    of_partitionable = {f"{slot.upper()}_USER" for slot in facts.node.partitionable}
    slots: Counter[str] = Counter()
    for name, user in slot_users(facts.config).items():
        without_prefix = name.rpartition(".")[2]
        if without_prefix not in of_partitionable and "NOBODY" not in name:
            slots[user] += 1
    return slots


def _accounts_named_by_slot(config: Config) -> re.Pattern[str] | None:
    """Where NOBODY_SLOT_USER has the slot's name in it, a pattern for the accounts that it gives."""
    parts = SLOT_NAME.split(config.get("NOBODY_SLOT_USER").raw)
    if len(parts) == 1:
        return None
    any_slot = r"\w*?[0-9]+(_[0-9]+)?"
    return re.compile(any_slot.join(re.escape(part) for part in parts))


def _shared_accounts(facts: Facts) -> list[str]:
    """The job accounts that are not one slot's alone."""
    slots = _slots_by_account(facts)
    accounts = set(slots)
    accounts.update(account_of(facts.node, uid).name for uid in facts.ownership.job_uids)
    accounts.update(job.user for job in facts.jobs if job.user)
    named_by_slot = _accounts_named_by_slot(facts.config)
    if named_by_slot:
        accounts = {name for name in accounts if not named_by_slot.fullmatch(name)}
    slots_have_accounts = slots or (named_by_slot and _starters_know_their_slot(facts.config))
    if not slots_have_accounts:
        accounts.add("nobody")
    return sorted(name for name in accounts if slots[name] != 1)


@rule(
    "shared-account-dedicated",
    CRITICAL,
    cause="An account that several slots use is declared dedicated. Where HTCondor tracks by login, the end of one "
    "job kills all that account's other jobs with signal 9.",
    remedy=by_hand("Remove the setting, or give each slot its own account with roost_condor_settings_slot_users."),
)
def shared_account_dedicated(facts: Facts) -> Iterator[Hit]:
    shared = _shared_accounts(facts)
    for setting in facts.config.each("DEDICATED_EXECUTE_ACCOUNT_REGEXP"):
        try:
            matched = [name for name in shared if setting.value and re.fullmatch(setting.value, name)]
        except re.error as error:
            yield about(
                setting, f"could not be checked: {error}", WARNING, by_hand("See that it matches no shared account.")
            )
            continue
        if matched:
            yield about(setting, f"matches {listed(matched)}, which several slots can use")
    overruled = facts.config.get("DEDICATED_EXECUTE_ACCOUNT_REGEXP").value
    for setting in facts.config.each("EXECUTE_LOGIN_IS_DEDICATED"):
        if setting.is_true and shared and not overruled:
            yield about(setting, f"covers {listed(shared)}, which several slots can use")


@rule(
    "slot-user-unused",
    WARNING,
    cause="A setting is meant to give each job an account of its own, and does not. The jobs share the account "
    "nobody, and can read and signal each other.",
    remedy=by_hand("Name an account for each job that can run at once: SLOT1_1_USER, SLOT1_2_USER and so on."),
)
def slot_user_unused(facts: Facts) -> Iterator[Hit]:
    config = facts.config
    fallback = config.get("NOBODY_SLOT_USER")
    if SLOT_NAME.search(fallback.raw):
        if not _starters_know_their_slot(config):
            consequence = "has no slot's name in it, since starters learn that only through STARTER_LOG_NAME_APPEND"
            yield about(fallback, consequence, remedy=by_hand("Set STARTER_LOG_NAME_APPEND = Slot."))
        return
    for slot, cores in facts.node.partitionable.items():
        of_dynamic_slots = [config.get(f"{slot}_{number}_USER") for number in range(1, cores + 1)]
        unset = [setting.name.upper() for setting in of_dynamic_slots if not setting.value]
        of_whole_slot = config.get(f"{slot}_USER")
        if unset and of_whole_slot.value:
            yield about(of_whole_slot, f"gives no account to the dynamic slots of {slot}, which is partitionable")
        elif 0 < len(unset) < cores:
            yield Hit(f"{slot} can run {cores} jobs at once, and there is no {listed(unset)}", slot)
