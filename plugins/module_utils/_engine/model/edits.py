"""The changes that roles make. Each is a pure function on a file's text, with its inverse. None is a missing file."""

from __future__ import annotations

import base64
from typing import Any, TypeVar, Union

from ..base import kernel_arguments
from ..base.errors import RoostError
from ..base.text import decode, encode

BOOT_ENTRIES = "grubby"
"""In place of a path: the default kernel's arguments, read and written through grubby."""
_DISABLED = "#roost# "
_ADDED = "# roost.htcondor added: "
_ADDED_WITH_FILE = "# roost.htcondor made this file for: "
_SameEdit = TypeVar("_SameEdit", bound="_Edit")


def _lines(text: str | None) -> list[str]:
    return (text or "").split("\n")


def _lacks_final_newline(text: str | None) -> bool:
    return _lines(text)[-1] != ""


def _with_line_replaced(text: str | None, old: str, new: str) -> str | None:
    if not text:
        return text
    lines = _lines(text)
    for index, line in enumerate(lines):
        if line == old:
            lines[index] = new
    return "\n".join(lines)


class _Edit:
    _NOTES = ("before", "made_file", "made_newline")
    """What an edit found, and needs in order to be undone. It is the same edit without them."""

    def noting(self: _SameEdit, text: str | None) -> _SameEdit:
        """The same edit, with what it must remember of this text in order to be undone."""
        return self

    def _identity(self) -> tuple[object, ...]:
        values = [value for name, value in vars(self).items() if name not in self._NOTES]
        return (type(self), *values)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Edit) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())


class OwnFile(_Edit):
    """A whole file. With no content, a file that has to go."""

    def __init__(self, path: str, content: str | None, mode: int = 0o644, before: str | None = None) -> None:
        self.path = path
        self.content = content
        self.mode = mode
        self.before = before

    def noting(self, text: str | None) -> OwnFile:
        if text == self.content:
            return OwnFile(self.path, self.content, self.mode)
        return OwnFile(self.path, self.content, self.mode, before=text)

    def apply(self, text: str | None) -> str | None:
        return self.content

    def undo(self, text: str | None) -> str | None:
        if self.content is None and text is not None:
            return text  # We had removed it, and somebody has made it anew.
        return self.before


class AddLine(_Edit):
    """Adds a line below a comment that marks it, so that it is known to be ours also without the ledger."""

    def __init__(self, path: str, line: str, made_file: bool = False, made_newline: bool = False) -> None:
        self.path = path
        self.line = line
        self.made_file = made_file
        self.made_newline = made_newline

    def noting(self, text: str | None) -> AddLine:
        return AddLine(self.path, self.line, made_file=text is None, made_newline=_lacks_final_newline(text))

    def apply(self, text: str | None) -> str | None:
        if text is None:
            return f"{_ADDED_WITH_FILE}{self.line}\n{self.line}\n"
        complete_lines = _lines(text)[:-1]
        if self.line in complete_lines:
            return text
        if _lacks_final_newline(text):
            text += "\n"
        return f"{text}{_ADDED}{self.line}\n{self.line}\n"

    def undo(self, text: str | None) -> str | None:
        if text is None:
            return None
        lines = [line for line in _lines(text) if line not in (_ADDED + self.line, _ADDED_WITH_FILE + self.line)]
        if self.line not in lines:
            return "\n".join(lines)
        was_last = lines[-2:] == [self.line, ""]
        lines.remove(self.line)
        rest = "\n".join(lines)
        if self.made_file and not rest:
            return None
        if self.made_newline and was_last:
            return rest.removesuffix("\n")
        return rest


class DisableLine(_Edit):
    """Comments a line out in place, so that it comes back where it was."""

    def __init__(self, path: str, line: str) -> None:
        self.path = path
        self.line = line

    def apply(self, text: str | None) -> str | None:
        return _with_line_replaced(text, self.line, _DISABLED + self.line)

    def undo(self, text: str | None) -> str | None:
        return _with_line_replaced(text, _DISABLED + self.line, self.line)


class KernelArgument(_Edit):
    def __init__(self, argument: str, wanted: bool, path: str = BOOT_ENTRIES) -> None:
        self.argument = argument
        self.wanted = wanted
        self.path = path

    def _with(self, text: str | None, present: bool) -> str:
        arguments = kernel_arguments.split(text or "")
        if not present:
            return " ".join(argument for argument in arguments if argument != self.argument)
        if self.argument not in arguments:
            arguments += (self.argument,)
        return " ".join(arguments)

    def apply(self, text: str | None) -> str | None:
        return self._with(text, self.wanted)

    def undo(self, text: str | None) -> str | None:
        return self._with(text, not self.wanted)


class Rewritten(_Edit):
    """A file that grubby has rewritten. If nobody has touched it since, the boot gate puts back the very bytes."""

    def __init__(self, path: str, after: str | None, before: str | None) -> None:
        self.path = path
        self.after = after
        self.before = before

    def apply(self, text: str | None) -> str | None:
        return text

    def undo(self, text: str | None) -> str | None:
        return text


Edit = Union[OwnFile, AddLine, DisableLine, KernelArgument, Rewritten]
_KINDS = {
    "file": OwnFile,
    "add-line": AddLine,
    "disable-line": DisableLine,
    "kernel": KernelArgument,
    "rewritten": Rewritten,
}
_NAME_OF_KIND = {kind: name for name, kind in _KINDS.items()}


def marked_edits(path: str, text: str | None) -> list[Edit]:
    """The edits that have left their mark in a file which is the site's."""
    edits: list[Edit] = []
    for line in _lines(text):
        if line.startswith(_DISABLED):
            edits.append(DisableLine(path, line.removeprefix(_DISABLED)))
        elif line.startswith(_ADDED):
            edits.append(AddLine(path, line.removeprefix(_ADDED)))
        elif line.startswith(_ADDED_WITH_FILE):
            edits.append(AddLine(path, line.removeprefix(_ADDED_WITH_FILE), made_file=True))
    return edits


def _packed(value: object) -> object:
    if isinstance(value, str) and "\0" in value:  # Binary, as the command roost is.
        return {"base64": base64.b64encode(encode(value)).decode()}
    return value


def _unpacked(value: object) -> object:
    if isinstance(value, dict):
        return decode(base64.b64decode(value["base64"]))
    return value


def to_data(edit: Edit) -> dict[str, object]:
    data: dict[str, object] = {"kind": _NAME_OF_KIND[type(edit)]}
    for name, value in vars(edit).items():
        data[name] = _packed(value)
    return data


def from_data(data: dict[str, Any]) -> Edit:
    if data["kind"] not in _KINDS:
        raise RoostError(f"the ledger holds a change of the kind {data['kind']!r}: use the release that made it")
    fields = {name: _unpacked(value) for name, value in data.items() if name != "kind"}
    edit: Edit = _KINDS[data["kind"]](**fields)
    return edit
