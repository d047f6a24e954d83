"""What a summary has to know of its run."""

from __future__ import annotations

from dataclasses import dataclass

from .._model.playbooks import Playbook
from .commands import Commands


@dataclass(frozen=True)
class Run:
    playbook: Playbook
    commands: Commands
    check_mode: bool = False
    is_verbose: bool = False

    @property
    def title(self) -> str:
        if self.check_mode:
            return f"roost.htcondor.{self.playbook.name} (check mode)"
        return f"roost.htcondor.{self.playbook.name}"

    @property
    def asks_for_findings(self) -> bool:
        return not (self.playbook.changes_nodes or self.playbook.explains or self.playbook.shows_progress)
