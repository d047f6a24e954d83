"""What systemd's files say now. systemd itself only tells what they said at its last reload."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence

from ..model.node import Directive
from ..system.files import Files

DAEMON_FOLDERS = ("/etc/systemd", "/run/systemd", "/usr/local/lib/systemd", "/usr/lib/systemd")


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Without comments, and with continued lines joined. Each has the number of its first line."""
    continued = ""
    first_number = 0
    for number, raw in enumerate(text.split("\n"), 1):
        line = raw.strip()
        if line.startswith(("#", ";")):
            continue
        if not continued:
            first_number = number
        if line.endswith("\\"):
            continued += f"{line[:-1]} "
        else:
            yield first_number, (continued + line).strip()
            continued = ""
    yield first_number, continued.strip()


def parse(text: str, path: str, section: str, wanted: Collection[str]) -> list[Directive]:
    directives = []
    inside = False
    for number, line in _logical_lines(text):
        name, equals, value = line.partition("=")
        if line.startswith("["):
            inside = line == f"[{section}]"
        elif inside and equals and name.strip() in wanted:
            directives.append(Directive(name.strip(), value.strip(), f"{path}, line {number}", path))
    return directives


def drop_ins(files: Files, folders: Iterable[str]) -> list[str]:
    """In the order in which they apply. Of two with one name, that in the earlier folder counts."""
    by_name: dict[str, str] = {}
    for folder in folders:
        for name in files.names_in(folder):
            if name.endswith(".conf") and not name.startswith("."):
                by_name.setdefault(name, f"{folder}/{name}")
    return [by_name[name] for name in sorted(by_name)]


def _drop_in_stems(stem: str) -> list[str]:
    """For a-b@c: itself, its template a-b@, and the prefix a-."""
    stems = [stem]
    if "@" in stem:
        stems.append(stem.partition("@")[0] + "@")
    for index in reversed(range(len(stem))):
        if stem[index] == "-":
            stems.append(stem[: index + 1])
    return stems


def drop_in_folders(unit: str, search_path: Sequence[str]) -> list[str]:
    stem, _, kind = unit.rpartition(".")
    stems = _drop_in_stems(stem)
    folders = []
    for parent in search_path:
        for name in stems:
            folders.append(f"{parent}/{name}.{kind}.d")
    for parent in search_path:
        folders.append(f"{parent}/{kind}.d")
    return folders


def daemon_files(files: Files, name: str) -> list[str]:
    """The files of logind.conf or system.conf, in the order in which they apply."""
    paths = drop_ins(files, [f"{folder}/{name}.d" for folder in DAEMON_FOLDERS])
    main = files.first_existing(DAEMON_FOLDERS, name)
    if main:
        paths.insert(0, main)
    return paths


def read(files: Files, paths: Iterable[str], section: str, wanted: Collection[str]) -> tuple[Directive, ...]:
    directives = []
    for path in paths:
        text = files.read(path, encoding="utf-8-sig")  # systemd skips a byte order mark too.
        directives += parse(text or "", path, section, wanted)
    return tuple(directives)
