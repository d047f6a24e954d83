"""Checks the site's tasks before any node is closed for them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path

from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.mod_args import ModuleArgsParser

from ...module_utils._engine.base.errors import RoostError

_OPTION = "roost_rollout_task_file"
_PARTS = ("block", "rescue", "always")
_ENDINGS = ("end_play", "end_batch", "end_host")


def _tasks(items: object) -> Iterator[Mapping[str, object]]:
    if not items or not isinstance(items, list) or not all(isinstance(item, Mapping) for item in items):
        raise AnsibleError("it is not a list of tasks")
    for item in items:
        if "hosts" in item or "import_playbook" in item:
            raise AnsibleError("it is a playbook, and must be only a list of tasks")
        if "block" not in item:
            yield item
            continue
        for part in _PARTS:
            if item.get(part):
                yield from _tasks(item[part])


def _check(task: Mapping[str, object]) -> None:
    action, arguments, _ = ModuleArgsParser(task).parse()
    free_form = arguments.get("_raw_params")
    if action.rpartition(".")[2] == "meta" and free_form in _ENDINGS:
        raise AnsibleError(f"meta: {free_form} would end the rollout too, and leave the node closed. Use when instead")


def checked_task_file(given: str) -> str:
    """Its absolute path, since Ansible would look for a relative one in the collection."""
    path = Path(given).absolute()
    if not path.is_file():
        raise RoostError(f"{_OPTION}: there is no file {path}")
    try:
        for task in _tasks(DataLoader().load_from_file(str(path))):
            _check(task)
    except AnsibleError as error:
        raise RoostError(f"{_OPTION}: {path}: {' '.join(str(error).split())[:400]}") from error
    return str(path)
