"""Which parts of a playbook the tags choose. Its tasks all run, so that the report is written."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ansible.playbook.block import Block
from ansible.playbook.play import Play
from ansible.playbook.task import Task

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.base.spelling import is_typo
from .._model.playbooks import PLAYBOOKS, Playbook


def _would_run(tags: Sequence[str], run: Collection[str], skip: Collection[str]) -> bool:
    task = Task(block=Block(play=Play()))
    task.tags = list(tags)
    return bool(task.evaluate_tags(run, skip, {}))


def chosen_parts(
    playbook: Playbook, inherited: Collection[str], run: Collection[str], skip: Collection[str]
) -> list[str]:
    """Each part counts as a task with its name as a tag, and with the tags of the site's import."""
    sites_tags = [tag for tag in inherited if tag != "always"]
    # An import that the site has marked never is not run for a tag that happens to be one of ours.
    if "never" in sites_tags and not _would_run(sites_tags, run, skip):
        return []
    return [part for part in playbook.parts if _would_run([part, *sites_tags], run, skip)]


def check_skipped(playbook: Playbook, skip: Collection[str]) -> None:
    """A part that was to be left out would run."""
    unknown = set(skip)
    for other in PLAYBOOKS.values():
        unknown.difference_update(other.parts)
    for tag in sorted(unknown):
        for part in playbook.parts:
            if tag.lower() == part or is_typo(tag.lower(), part):
                raise RoostError(f"--skip-tags {tag} skips nothing of {playbook.name}: did you mean {part}?")
