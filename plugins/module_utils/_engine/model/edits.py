"""The changes that roles make. Each is a pure function on a file's text, with its inverse. None is a missing file."""

from __future__ import annotations

import base64
from collections.abc import Callable
from functools import partial
from typing import Any, Union

from ..base import kernel_arguments
from ..base.errors import RoostError
from ..base.text import decode, encode

BOOT_ENTRIES = "grubby"
"""In place of a path: the default kernel's arguments, read and written through grubby."""
_DISABLED = "#roost# "
_ADDED, _ADDED_WITH_FILE = "# roost.htcondor added: ", "# roost.htcondor made this file for: "


def _lines(text: str | None) -> list[str]:
    return (text or "").split("\n")


class _Edit:
    _NOTES = ("before", "made_file", "made_newline")
    """What an edit found, and needs in order to be undone. It is the same edit without them."""

    def noting(self, text: str | None) -> Any:
        return self

    def _identity(self) -> tuple[object, ...]:
        return type(self), *(value for name, value in vars(self).items() if name not in self._NOTES)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Edit) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())


class OwnFile(_Edit):
    """A whole file. With no content, a file that has to go."""

    def __init__(self, path: str, content: str | None, mode: int = 0o644, before: str | None = None) -> None:
        self.path, self.content, self.mode, self.before = path, content, mode, before

    def noting(self, text: str | None) -> OwnFile:
        return OwnFile(self.path, self.content, self.mode, before=None if text == self.content else text)

    def apply(self, text: str | None) -> str | None:
        return self.content

    def undo(self, text: str | None) -> str | None:
        return text if self.content is None and text is not None else self.before


class AddLine(_Edit):
    """Adds a line below a comment that marks it, so that it is known to be ours also without the ledger."""

    def __init__(self, path: str, line: str, made_file: bool = False, made_newline: bool = False) -> None:
        self.path, self.line, self.made_file, self.made_newline = path, line, made_file, made_newline

    def noting(self, text: str | None) -> AddLine:
        return AddLine(self.path, self.line, made_file=text is None, made_newline=_lines(text)[-1] != "")

    def apply(self, text: str | None) -> str | None:
        if self.line in _lines(text)[:-1]:
            return text
        mark = _ADDED_WITH_FILE if text is None else _ADDED
        return (text or "") + ("\n" if _lines(text)[-1] else "") + f"{mark}{self.line}\n{self.line}\n"

    def undo(self, text: str | None) -> str | None:
        lines = [line for line in _lines(text) if line not in (_ADDED + self.line, _ADDED_WITH_FILE + self.line)]
        if self.line not in lines:
            return text and "\n".join(lines)
        was_last = lines[-2:] == [self.line, ""]
        lines.remove(self.line)
        rest = "\n".join(lines)
        if self.made_file and not rest:
            return None
        return rest.removesuffix("\n") if self.made_newline and was_last else rest


class DisableLine(_Edit):
    """Comments a line out in place, so that it comes back where it was."""

    def __init__(self, path: str, line: str) -> None:
        self.path, self.line = path, line

    def apply(self, text: str | None) -> str | None:
        return text and "\n".join(_DISABLED + line if line == self.line else line for line in _lines(text))

    def undo(self, text: str | None) -> str | None:
        return text and "\n".join(self.line if line == _DISABLED + self.line else line for line in _lines(text))


class KernelArgument(_Edit):
    def __init__(self, argument: str, wanted: bool, path: str = BOOT_ENTRIES) -> None:
        self.argument, self.wanted, self.path = argument, wanted, path

    def _with(self, text: str | None, present: bool) -> str:
        arguments = kernel_arguments.split(text or "")
        if not present:
            return " ".join(argument for argument in arguments if argument != self.argument)
        return " ".join(arguments if self.argument in arguments else (*arguments, self.argument))

    def apply(self, text: str | None) -> str | None:
        return self._with(text, self.wanted)

    def undo(self, text: str | None) -> str | None:
        return self._with(text, not self.wanted)


class Rewritten(_Edit):
    """A file that grubby has rewritten. If nobody has touched it since, the boot gate puts back the very bytes."""

    def __init__(self, path: str, after: str | None, before: str | None) -> None:
        self.path, self.after, self.before = path, after, before

    def apply(self, text: str | None) -> str | None:
        return text

    undo = apply


Edit = Union[OwnFile, AddLine, DisableLine, KernelArgument, Rewritten]
_KINDS = {
    "file": OwnFile,
    "add-line": AddLine,
    "disable-line": DisableLine,
    "kernel": KernelArgument,
    "rewritten": Rewritten,
}


def marked_edits(path: str, text: str | None) -> list[Edit]:
    """The edits that have left their mark in a file which is the site's."""
    kinds: dict[str, Callable[[str, str], Edit]] = {
        _DISABLED: DisableLine,
        _ADDED: AddLine,
        _ADDED_WITH_FILE: partial(AddLine, made_file=True),
    }
    return [kinds[mark](path, line[len(mark) :]) for line in _lines(text) for mark in kinds if line.startswith(mark)]


def _packed(value: Any) -> Any:
    is_binary = isinstance(value, str) and "\0" in value
    return {"base64": base64.b64encode(encode(value)).decode()} if is_binary else value


def _unpacked(value: Any) -> Any:
    return decode(base64.b64decode(value["base64"])) if isinstance(value, dict) else value


def to_data(edit: Edit) -> dict[str, Any]:
    kind = next(name for name, kind in _KINDS.items() if isinstance(edit, kind))
    return {"kind": kind, **{name: _packed(value) for name, value in vars(edit).items()}}


def from_data(data: dict[str, Any]) -> Edit:
    if data["kind"] not in _KINDS:
        raise RoostError(f"the ledger holds a change of the kind {data['kind']!r}: use the release that made it")
    edit: Edit = _KINDS[data["kind"]](**{name: _unpacked(value) for name, value in data.items() if name != "kind"})
    return edit
