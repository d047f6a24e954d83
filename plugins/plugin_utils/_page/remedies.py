"""The playbook runs that a remedy names, so that the page can offer them as commands."""

from __future__ import annotations

import re

_PLAYBOOK = re.compile(r"roost\.htcondor\.(audit|repair|harden|rollout|revert|explain)\b")
_SETTING = re.compile(r"\b(roost_[a-z0-9_]+)(?:: |=)([a-z][a-z_]*)")
_MAPPING = re.compile(r"\b(roost_[a-z0-9_]+): (\{[^{}]*\})")


def playbook_runs(remedy: str) -> list[list[str]]:
    """The arguments of each. A sentence about Puppet is not for the usual case."""
    usual = " ".join(one for one in re.split(r"(?<=\.) ", remedy) if not one.startswith("If Puppet"))
    switches = [word for pair in dict.fromkeys(_SETTING.findall(usual)) for word in ("-e", "=".join(pair))]
    for name, mapping in _MAPPING.findall(usual):
        switches += ["-e", f'{{"{name}": {mapping}}}']
    return [[f"roost.htcondor.{playbook}", *switches] for playbook in dict.fromkeys(_PLAYBOOK.findall(usual))]
