"""Says who the sender of a recorded signal was, and what to do about it."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..base import names
from ..base.secrets import quoted_command
from ..model.exit_causes import SenderKind
from ..model.remedies import Remedy, by_hand, by_owner
from ..model.signal_record import Death, Party
from .diagnosis import Case
from .events import RepairRecord, Sender
from .signal_record import belongs_to

_CRON_UNITS = ("cron.service", "crond.service", "cronie.service", "atd.service", "anacron.service")
_CRON_PROGRAMS = ("cron", "crond", "atd", "anacron")
_DOCKER_UNITS = ("docker.service", "containerd.service")
_LOGIN = re.compile(r"/user\.slice/user-([0-9]+)\.slice/session-(\w+)\.scope")
_USERS_OWN_UNITS = re.compile(r"/user\.slice/user-([0-9]+)\.slice/user@[0-9]+\.service/")
_TRANSIENT = re.compile(r"run-[a-z][0-9a-z-]*\.(?:service|scope)")
_INSTANCE = re.compile(r"@.+(?=\.)")
_NOT_BY_ACCOUNT = "A clean-up must kill by the job's cgroup, never by account or by name."


class Place(NamedTuple):
    kind: SenderKind
    exact: str
    common: str
    """Without what differs from node to node and from time to time."""
    unit: str | None = None
    job: str | None = None


def _units_in(cgroup: str) -> list[str]:
    return [name for name in cgroup.split("/") if names.is_unit(name)]


def _account(case: Case, uid: int) -> str:
    return case.accounts.get(uid, f"uid {uid}")


def _is_htcondor(sender: Party) -> bool:
    """Not by its name, and not below a starter: a pilot runs daemons of its own."""
    is_in_a_job = sender.job_cgroup is not None or (sender.starter is not None and sender.uid != 0)
    return sender.uid == 0 and sender.program in names.DAEMONS and not is_in_a_job


def _is_our_repair(case: Case, death: Death, sender: Party) -> bool:
    repairs = [event for event in (*case.events, case.later_repair) if isinstance(event, RepairRecord)]
    was_announced = any(death.victim.pid in repair.pids for repair in repairs) and sender.program.startswith("python")
    return sender.uid == 0 and (was_announced or names.WATCH_SERVICE in _units_in(sender.cgroup))


def _in_a_job(case: Case, sender: Party) -> Place:
    is_own = belongs_to(sender, case.run)
    job = case.run.job if is_own else case.jobs_of_senders.get(sender.pid)
    which = "another job"
    if job:
        which = f"job {job}"
    elif sender.slot:
        which = f"another job in {sender.slot}"
    if sender.uid == 0 and sender.job_cgroup is None and sender.container is None:
        return Place("hook", f"a hook that HTCondor ran for {which}", "a hook of HTCondor's", job=job)
    if is_own:
        return Place("own-job", "the job itself", "the job itself", job=job)
    return Place("other-job", which, f"another job of {_account(case, sender.uid)}", job=job)


def _of_a_user(case: Case, sender: Party) -> Place | None:
    units = _units_in(sender.cgroup)
    if login := _LOGIN.match(sender.cgroup):
        account = _account(case, int(login[1]))
        return Place("login", f"login session {login[2]} of {account}", f"a login of {account}", units[0])
    if manager := _USERS_OWN_UNITS.match(sender.cgroup):
        words = f"{_account(case, int(manager[1]))}'s own unit {quoted_command(units[-1])}"
        return Place("unit", words, words, units[0])
    return None


def _in_a_unit(unit: str) -> Place:
    if unit == "systemd-oomd.service":
        return Place("systemd-oomd", unit, unit, unit)
    if unit in _DOCKER_UNITS:
        return Place("docker", unit, unit, unit)
    if _TRANSIENT.fullmatch(unit):
        return Place("unit", unit, "a unit of systemd-run", unit)
    return Place("unit", unit, _INSTANCE.sub("@", unit), unit)


def _place_of(case: Case, death: Death, sender: Party) -> Place:
    unit = next(iter(_units_in(sender.cgroup)), None)
    if _is_htcondor(sender):
        return Place("htcondor", unit or "HTCondor", unit or "HTCondor", unit)
    if sender.is_of_a_job:
        return _in_a_job(case, sender)
    if _is_our_repair(case, death, sender):
        return Place("repair", "a repair of roost.htcondor", "a repair of roost.htcondor", unit)
    if sender.container:
        return Place("container", f"the container {sender.container}", "a container", unit)
    if unit in _CRON_UNITS or any(parent in _CRON_PROGRAMS for parent in sender.parents):
        words = f"a cron or at job of {_account(case, sender.uid)}"
        return Place("cron", words, words, unit)
    if place := _of_a_user(case, sender):
        return place
    if unit:
        return _in_a_unit(unit)
    return Place("unit", f"the cgroup {quoted_command(sender.cgroup)}", "no unit")


def sender_of(case: Case, death: Death) -> Sender:
    party = death.sender
    if party is None:
        return Sender(0, 0, 0, None, "kernel", "kernel", False, "kernel", "the kernel", "the kernel", sent_to="process")
    place = _place_of(case, death, party)
    name = quoted_command(party.name)
    return Sender(
        pid=party.pid,
        ppid=party.ppid,
        uid=party.uid,
        user=case.accounts.get(party.uid),
        exe=quoted_command(party.program),
        name=name,
        logged_in=place.kind == "login",
        kind=place.kind,
        who=f"{name} in {place.exact}",
        killer=f"{name} in {place.common}",
        unit=place.unit,
        job=place.job,
        parents=[quoted_command(parent) for parent in party.parents],
        sent_to=death.how,
        crossed_namespace=death.crossed,
    )


def remedy_for(sender: Sender) -> Remedy | None:
    """None where the cause's own advice says all."""
    if sender.kind == "other-job":
        return by_hand(
            "Give each slot its own account with roost_condor_settings_slot_users, or turn PID namespaces on. "
            "Tell the sender's owner not to kill by account or by name."
        )
    if sender.kind == "hook":
        return by_hand(f"Correct that job hook. {_NOT_BY_ACCOUNT}")
    if sender.kind == "cron":
        return by_hand(f"Correct that entry, in the account's crontab, /etc/cron* or atq. {_NOT_BY_ACCOUNT}")
    if sender.kind == "login":
        return by_hand("Ask whoever was logged in. condor_rm and condor_vacate end a job so that its owner learns why.")
    if sender.kind == "docker":
        return by_hand("Somebody asked Docker to stop the container. docker events has the time.")
    if sender.kind == "container":
        return by_hand("Do not let that container share the node's PID namespace.")
    if sender.kind == "unit" and sender.pid == 1:
        return by_hand("systemd stopped or killed a unit that held the job. The journal says which, and why.")
    if sender.kind == "unit":
        return by_hand(f"Correct what that unit runs: systemctl cat shows it. {_NOT_BY_ACCOUNT}")
    if sender.kind == "own-job":
        return by_owner("Ask the job's owner. Look for a time-out in its scripts.")
    return None
