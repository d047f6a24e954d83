"""The commands that the page offers for a finding."""

from __future__ import annotations

import re

from ...module_utils._engine.model.remedies import commands_of
from ...module_utils._engine.model.results import Finding

_OLD_PLAYBOOK = re.compile(r"roost\.htcondor\.(audit|repair|harden|rollout|revert|explain)\b")
_OLD_SETTING = re.compile(r"\b(roost_[a-z0-9_]+)(?:: |=)([a-z][a-z_]*)")
_OLD_MAPPING = re.compile(r"\b(roost_[a-z0-9_]+): (\{[^{}]*\})")


def commands_for(finding: Finding) -> list[list[str]]:
    """The arguments of ansible-playbook, for each playbook to run."""
    if "fix" in finding:
        return commands_of(finding["fix"])
    return _commands_in_old_finding(finding["remedy"])


def _commands_in_old_finding(remedy: str) -> list[list[str]]:
    """Reads a stored format: the findings of the releases before the field fix. Their wording can no longer change."""
    sentences = re.split(r"(?<=\.) ", remedy)
    usual_case = " ".join(sentence for sentence in sentences if not sentence.startswith("If Puppet"))
    switches = []
    for name, value in dict.fromkeys(_OLD_SETTING.findall(usual_case)):
        switches += ["-e", f"{name}={value}"]
    for name, mapping in _OLD_MAPPING.findall(usual_case):
        switches += ["-e", f'{{"{name}": {mapping}}}']
    playbooks = dict.fromkeys(_OLD_PLAYBOOK.findall(usual_case))
    return [[f"roost.htcondor.{playbook}", *switches] for playbook in playbooks]
