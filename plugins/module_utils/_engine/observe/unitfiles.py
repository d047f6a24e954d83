"""What systemd's files say now. systemd itself only tells what they said at its last reload."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence

from ..model.node import Directive
from ..system.files import Files

DAEMON_FOLDERS = ("/etc/systemd", "/run/systemd", "/usr/local/lib/systemd", "/usr/lib/systemd")


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    pending, first = "", 0
    for number, raw in enumerate(text.removeprefix("\ufeff").replace("\r\n", "\n").split("\n"), 1):
        line = raw.strip()
        if line.startswith(("#", ";")):
            continue
        first = first if pending else number
        if line.endswith("\\"):
            pending += f"{line[:-1]} "
        else:
            yield first, (pending + line).strip()
            pending = ""
    yield first, pending.strip()


def parse(text: str, path: str, section: str, wanted: Collection[str]) -> list[Directive]:
    directives = []
    inside = False
    for number, line in _logical_lines(text):
        name, equals, value = line.partition("=")
        if line.startswith("["):
            inside = line == f"[{section}]"
        elif inside and equals and name.strip() in wanted:
            directives.append(Directive(name.strip(), value.strip(), f"{path}, line {number}"))
    return directives


def drop_ins(files: Files, folders: Iterable[str]) -> list[str]:
    """In the order in which they apply. Of two with one name, that in the earlier folder counts."""
    by_name = {name: f"{folder}/{name}" for folder in reversed([*folders]) for name in files.names_in(folder)}
    return [by_name[name] for name in sorted(by_name) if name.endswith(".conf") and not name.startswith(".")]


def drop_in_folders(unit: str, search_path: Sequence[str]) -> list[str]:
    stem, _, kind = unit.rpartition(".")
    template = [f"{stem.partition('@')[0]}@"] if "@" in stem else []
    prefixes = [stem[: index + 1] for index in reversed(range(len(stem))) if stem[index] == "-"]
    specific = [f"{folder}/{name}.{kind}.d" for folder in search_path for name in (stem, *template, *prefixes)]
    return specific + [f"{folder}/{kind}.d" for folder in search_path]


def daemon_files(files: Files, name: str) -> list[str]:
    """The files of logind.conf or system.conf, in the order in which they apply."""
    main = [path for folder in DAEMON_FOLDERS if files.exists(path := f"{folder}/{name}")][:1]
    return main + drop_ins(files, (f"{folder}/{name}.d" for folder in DAEMON_FOLDERS))


def read(files: Files, paths: Iterable[str], section: str, wanted: Collection[str]) -> tuple[Directive, ...]:
    return tuple(directive for path in paths for directive in parse(files.read(path) or "", path, section, wanted))
