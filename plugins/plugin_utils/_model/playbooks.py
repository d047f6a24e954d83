"""One description of each playbook. Other code asks for these properties, and never for the name."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ...module_utils._engine.harden.roles.catalog import ROLES
from ...module_utils._engine.model.holds import BY_HAND

ROLLOUT_PART = "rollout"
"""What a rollout itself does to a node, such as closing it."""
ROLE_RESULTS = tuple(f"roost_{role}_result" for role in ROLES)


@dataclass(frozen=True)
class Playbook:
    name: str
    parts: tuple[str, ...] = ()
    """What tags can choose. Only a playbook that changes nodes has any."""
    slicing: Literal["free", "counted", "refused"] = "free"
    """Whether AWX may share the pool among several jobs, and whether each must then know their number."""
    role_results: tuple[str, ...] = ()
    """The variables in which its tasks register what roles have changed."""
    applies_roles: bool = False
    undoes_roles: bool = False
    repairs: bool = False
    explains: bool = False
    """It reads logs and asks the schedds, and makes no audit."""
    rolls_out: bool = False
    shows_progress: bool = False
    merges: bool = False
    """It reads reports, and no node."""
    needs: tuple[str, ...] = ()
    """The variables that it cannot run without."""

    @property
    def changes_nodes(self) -> bool:
        return bool(self.parts)


AUDIT = Playbook("audit")
REPAIR = Playbook("repair", parts=("orphans", "cgroups"), slicing="counted", repairs=True)
HARDEN = Playbook("harden", parts=ROLES, role_results=ROLE_RESULTS, applies_roles=True)
REVERT = Playbook("revert", parts=(*ROLES, ROLLOUT_PART), role_results=("roost_revert_result",), undoes_roles=True)
ROLLOUT = Playbook(
    "rollout",
    parts=ROLES,
    slicing="refused",
    role_results=ROLE_RESULTS,
    applies_roles=True,
    rolls_out=True,
    shows_progress=True,
)
PROGRESS = Playbook("progress", shows_progress=True)
EXPLAIN = Playbook("explain", explains=True)
MERGE = Playbook("merge", merges=True)
CLOSE = Playbook("close", parts=(BY_HAND,), role_results=("roost_hold_result",), needs=("roost_close_reason",))
OPEN = Playbook("open", parts=(BY_HAND,), role_results=("roost_hold_result",))
PLAYBOOKS = {one.name: one for one in (AUDIT, REPAIR, HARDEN, REVERT, ROLLOUT, PROGRESS, EXPLAIN, MERGE, CLOSE, OPEN)}


def playbook_named(name: str) -> Playbook:
    """A site's own play can write a report under any name. It is read like an audit."""
    return PLAYBOOKS.get(name, Playbook(name))
