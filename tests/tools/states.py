"""Draws the rollout's table of phases and steps into docs/rollout.md."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ansible_collections.roost.htcondor.plugins.module_utils._engine.rollout.machine import TABLE, Phase

from lab.host import CHECKOUT

PAGE = CHECKOUT / "docs/rollout.md"


def _moves() -> Iterator[tuple[Phase, Phase, str]]:
    for row in TABLE:
        targets = list(row.leads_to)
        if row.can_fail:
            targets.append(Phase.RESTORING)
        for source in row.starts_in:
            for target in targets:
                if target != source:
                    yield source, target, row.step.value


def picture() -> str:
    steps: dict[tuple[Phase, Phase], list[str]] = {}
    for source, target, step in _moves():
        steps.setdefault((source, target), []).append(step)
    lines = ["stateDiagram-v2", f"    [*] --> {Phase.NEW.value}"]
    for source in Phase:
        for target in Phase:
            if (source, target) in steps:
                lines.append(f"    {source.value} --> {target.value}: {', '.join(steps[source, target])}")
    return "\n".join(lines)


def page() -> str:
    return re.sub(r"```mermaid\n.*?```", f"```mermaid\n{picture()}\n```", PAGE.read_text(), count=1, flags=re.DOTALL)


if __name__ == "__main__":
    PAGE.write_text(page())
