"""The collection's own files of HTCondor settings: what may go in, and where they go."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from posixpath import basename

from ..base.errors import RoostError
from .node import Config, Setting

HEADER = "# Managed by the Ansible collection roost.htcondor. roost.htcondor.revert removes it.\n"
USUAL_FOLDER = "/etc/condor/config.d"
SETTINGS_FILE = "99-roost-settings.conf"
PID_NAMESPACES_FILE = "99-roost-pid-namespaces.conf"
WATCH_FILE = "99-roost-watch.conf"
CLOSED_FILE = "99-roost-zz-closed.conf"
PUBLISHED = "STARTD_ATTRS"
CLOSED_REASON = "RoostClosedReason"

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*(\.[A-Za-z_][A-Za-z0-9_]*){0,2}")
_KEYWORDS = ("USE", "INCLUDE", "IF", "ELIF", "ELSE", "ENDIF", "ERROR", "WARNING")
# These make HTCondor read further files, or the output of commands.
_LOADERS = re.compile(r"(REQUIRE_)?LOCAL_CONFIG_\w+|USER_CONFIG_FILE|LOCAL_ROOT_CONFIG_FILE|PERSISTENT_CONFIG_DIR")
_PLAIN_MACRO = re.compile(r"\$\([A-Za-z_][A-Za-z0-9_.]*\)")
_ASSIGNMENT = re.compile(r"^\s*([\w.]+) = (.*)$", re.MULTILINE)


def checked(name: object, value: object) -> tuple[str, str]:
    """A name and a value that can only ever be one assignment."""
    if not isinstance(name, str) or not _NAME.fullmatch(name) or name.upper() in _KEYWORDS:
        raise RoostError(f"{name!r} is not the name of an HTCondor setting")
    if _LOADERS.fullmatch(name.upper().rpartition(".")[2]):
        raise RoostError(f"{name} makes HTCondor load other configuration, so it cannot be set here")
    if not isinstance(value, (str, int, float)):
        raise RoostError(f"{name}: the value must be text, a number or a boolean, not {value!r}")
    text = str(value).strip(" ")
    if isinstance(value, bool):
        text = text.lower()
    if not text.isprintable():
        raise RoostError(f"{name}: the value holds a line break or another control character")
    if text.endswith("\\"):
        raise RoostError(f"{name}: the value ends in a backslash, which would swallow the next line")
    if re.search(r"\$\w*\(", _PLAIN_MACRO.sub("", text)):
        raise RoostError(f"{name}: of HTCondor's macros, only the plain $(NAME) is allowed")
    return name, text


def as_string(text: str) -> str:
    """One printable line as a ClassAd string. It must end its line, where a backslash before the quote is no escape."""
    return '"' + text.replace('"', '\\"').replace("$", "$(DOLLAR)") + '"'


def render(settings: Mapping[str, str]) -> str:
    return HEADER + "".join(f"{name} = {value}\n" for name, value in settings.items())


def assignments(contents: Iterable[str]) -> dict[str, str]:
    """The settings in files that were rendered here."""
    settings: dict[str, str] = {}
    for content in contents:
        settings.update(_ASSIGNMENT.findall(content))
    return settings


def folder_of(config: Config) -> str:
    folders = config.get("LOCAL_CONFIG_DIR").items
    if not folders:
        raise RoostError("LOCAL_CONFIG_DIR is not set, so HTCondor would load no file of ours: set it, or render only")
    if USUAL_FOLDER in folders:
        return USUAL_FOLDER
    return folders[-1].rstrip("/")


def file_of(source: str) -> str:
    return source.partition(", line ")[0]


def is_from(setting: Setting, file_name: str) -> bool:
    return basename(file_of(setting.source)) == file_name


def overriding(config: Config, file_name: str, settings: Mapping[str, str]) -> list[tuple[str, Setting]]:
    """Each of our settings that a starter does not get, with what it gets."""
    overridden = []
    for name, value in settings.items():
        for winner in config.each(name):
            if not is_from(winner, file_name) and not _means(winner, value):
                overridden.append((f"{name} = {value}", winner))
    return overridden


def _means(setting: Setting, value: str) -> bool:
    if value.lower() == "true":
        return setting.is_true
    if value.lower() == "false":
        return setting.is_false
    return setting.value == value
