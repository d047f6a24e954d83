"""Asks the collector how an account's jobs fare on the pool's other nodes."""

from __future__ import annotations

from ..base.errors import UnreadableError
from ..model.condor_files import CLOSED_REASON
from ..model.quarantine import Peers
from ..model.quarantine_ad import FAILING, REFUSED
from ..system.condor import Condor

_LATELY = 600


def _machines(condor: Condor, constraint: str) -> set[str]:
    return set(condor.output("condor_status", "-startd", "-constraint", constraint, "-af", "Machine").split())


def ask_peers(condor: Condor, account: str) -> Peers | None:
    """The account is a plain name. A node that a person or a rollout has closed takes no job, and is no peer."""
    listed = f'stringListMember("{account}", {FAILING}, ",") =?= true'
    is_open = f'(isUndefined({CLOSED_REASON}) || {REFUSED} =!= undefined && {REFUSED} != "")'
    is_theirs = f'splitUserName(RemoteOwner)[0] =?= "{account}" && JobStart > time() - {_LATELY}'
    try:
        this_node = {condor.expanded("STARTD", ["FULL_HOSTNAME"]).get("FULL_HOSTNAME", "")}
        others = _machines(condor, f"DynamicSlot =!= true && {is_open}") - this_node
        failing = _machines(condor, f"DynamicSlot =!= true && {listed}") & others
        running = _machines(condor, is_theirs) & others
    except UnreadableError:
        return None
    return Peers(len(others), len(failing), len(running - failing))
