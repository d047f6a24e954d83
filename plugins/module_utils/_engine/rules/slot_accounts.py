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


def _shared_accounts(facts: Facts) -> list[str]:
    """The job accounts that are not one slot's alone."""
    config, unused = facts.config, {f"{slot.upper()}_USER" for slot in facts.node.partitionable}
    configured = {name: user for name, user in slot_users(config).items() if name.rpartition(".")[2] not in unused}
    slots = Counter(user for name, user in configured.items() if "NOBODY" not in name)
    known = {account_of(facts.node, uid).name for uid in facts.ownership.job_uids}
    known |= {job.user for job in facts.jobs if job.user} | set(slots)
    parts = SLOT_NAME.split(config.get("NOBODY_SLOT_USER").raw)
    named_by_slot = re.compile(r"\w*?[0-9]+(_[0-9]+)?".join(map(re.escape, parts)))
    if len(parts) > 1:
        known = {name for name in known if not named_by_slot.fullmatch(name)}
    falls_back = not slots and not (len(parts) > 1 and _starters_know_their_slot(config))
    return sorted(name for name in known | ({"nobody"} if falls_back else set()) if slots[name] != 1)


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
    if SLOT_NAME.search(fallback.raw) and not _starters_know_their_slot(config):
        consequence = "has no slot's name in it, since starters learn that only through STARTER_LOG_NAME_APPEND"
        yield about(fallback, consequence, remedy=by_hand("Set STARTER_LOG_NAME_APPEND = Slot."))
    for slot, cores in facts.node.partitionable.items() if not SLOT_NAME.search(fallback.raw) else ():
        dynamic = [config.get(f"{slot}_{number}_USER") for number in range(1, cores + 1)]
        lacking, whole = [one.name.upper() for one in dynamic if not one.value], config.get(f"{slot}_USER")
        if lacking and whole.value:
            yield about(whole, f"gives no account to the dynamic slots of {slot}, which is partitionable")
        elif 0 < len(lacking) < cores:
            yield Hit(f"{slot} can run {cores} jobs at once, and there is no {listed(lacking)}", slot)
