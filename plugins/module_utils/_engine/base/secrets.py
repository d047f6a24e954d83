"""Shows of a command line only what is known to be harmless: the program, the names of options, and plain paths."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

HIDDEN = "<hidden>"
_LONGEST_COMMAND = 200
_BEFORE_COMMAND = " of CPU): "
"""In the summary of an orphan, a suspect or a repair."""
_MOST_WORDS = 100
_PROGRAM = re.compile(r"[\w./+@\[\]()-]{1,200}:?")
_LONG_OPTION = re.compile(r"(--[a-z]{1,16}(?:[-_][a-z]{1,16}){0,4})(?:=(.*))?", re.DOTALL)
_SHORT_OPTION = re.compile(r"(-[A-Za-z])(.*)", re.DOTALL)
# What follows such an option is hidden whatever it looks like.
_TAKES_SECRET = re.compile(
    r"-[pPaukwHt]$|-.*(?:token|secret|pass|pw|cred|key|auth|bearer|cookie|pin|header)", re.IGNORECASE
)
_PATH = re.compile(r"(?:\.\.?|~|/[a-z]{2,12})(?:/<hidden>|/[\w.+@-]{0,100})+", re.ASCII)
_FILE = re.compile(
    r"[a-z][\w./-]{0,60}\.(?:sh|py|pl|rb|[jt]ar|gz|tgz|sif|root|dat|txt|csv|h5|json|xml|ya?ml|cfg|log)", re.ASCII
)
# Of the letters and digits between two marks in a path: a word or two, and a number.
_PLAIN_RUN = re.compile(r"(?:[A-Z]{0,8}[a-z]{0,14}(?:[A-Z][a-z]{2,10})?[0-9]{0,7}|[0-9]{1,4}[a-z]{1,3}|[0-9]{8})")

_URL = re.compile(r"\b([a-z][a-z0-9+]{1,15}://)(?:[^/\s]*@)?([^/\s?#]*)\S*")
_TOKENS = re.compile(r"eyJ[\w-]{8,}[\w.-]*|<[^<>]*>#[0-9]+#[0-9]+#\S*")
_ASSIGNMENT = re.compile(
    r"(?<![\w-])(?![a-z_0-9]+=[-0-9a-f]{0,16}(?:[\s,:;)]|$)|(?:o?comm|exe|type|reason|\w+_memcg|task|code|status|constraint|nodemask|cpuset)=)([\w.-]{1,60}=)\S+"
)
# Where HTCondor's messages quote a job's arguments: what comes before them, and what ends them.
_ARGUMENTS = re.compile(
    r"(Create_Process\([^,]*,)(.*?)((?:, \.\.\.\) failed(?!.*, \.\.\.\) failed)|$))"
    r"|( with arguments )(.*?)"
    r"((?:: (?:\(errno|invalid interpreter|Cannot access initial w)(?!.*: (?:\(errno|Cannot acc))|$))"
    r"|(?<!via condor_rm)(\s)(--?[A-Za-z].*)()",
    re.DOTALL,
)


def _path(word: str) -> str:
    """A part of it that looks random may be a token."""
    if not (_PATH.fullmatch(word) or _FILE.fullmatch(word)):
        return HIDDEN
    parts = word.split("/")
    is_plain = [all(_PLAIN_RUN.fullmatch(run) for run in re.split(r"[._+@~-]", part)) for part in parts]
    return "/".join(part if plain else HIDDEN for part, plain in zip(parts, is_plain))


def _arguments(words: Sequence[str]) -> Iterator[str]:
    for before, word in zip(("", *words), words[:_MOST_WORDS]):
        long, short = _LONG_OPTION.fullmatch(word), _SHORT_OPTION.fullmatch(word)
        if _TAKES_SECRET.match(before) and "=" not in before:
            yield HIDDEN
        elif long and long[2] is not None:
            yield f"{long[1]}={HIDDEN if _TAKES_SECRET.match(long[1]) else _path(long[2])}"
        elif long:
            yield word
        elif short:  # In -pSECRET, nothing tells the value from a longer name.
            yield short[1] + (HIDDEN if short[2] else "")
        else:
            yield _path(word)


def _shown(words: Sequence[str]) -> str:
    runs = groupby(_arguments(words))
    return " ".join(word for key, run in runs for word in ([HIDDEN] if key == HIDDEN else run))


def _shortened(command: str) -> str:
    return command if len(command) <= _LONGEST_COMMAND else command[: _LONGEST_COMMAND - 3] + "..."


def harmless_command(argv: Sequence[str]) -> str:
    """A process that rewrites its title has its arguments, and often its environment, in the first string."""
    words = [*argv[0].split(), *argv[1:]] if argv else []
    if not words:
        return ""
    return _shortened(f"{words[0] if _PROGRAM.fullmatch(words[0]) else HIDDEN} {_shown(words[1:])}".rstrip())


def _hide_arguments(match: re.Match[str]) -> str:
    before, arguments, after = (part for part in match.groups() if part is not None)
    return f"{before}{_shown(arguments.split())}{after}"


def _without_command(summary: str) -> str:
    head, mark, command = summary.partition(_BEFORE_COMMAND)
    return head + mark + harmless_command(command.split())


def harmless_line(line: str) -> str:
    """A log's line or a hold's reason: its prose stays, and what quotes a job's arguments or addresses does not."""
    if line.startswith("repair: "):
        return _without_command(line)
    line = _URL.sub(rf"\1\2/{HIDDEN}", _TOKENS.sub(HIDDEN, _ARGUMENTS.sub(_hide_arguments, line[:4096])))
    return _ASSIGNMENT.sub(rf"\1{HIDDEN}", line)


def without_old_commands(stored: Any) -> Any:
    """For stored results, in place. The first release hid only what looked like a secret."""
    for item in stored.values() if isinstance(stored, dict) else stored if isinstance(stored, list) else ():
        without_old_commands(item)
    if isinstance(stored, dict):
        if isinstance(stored.get("command"), str):
            stored["command"] = harmless_command(stored["command"].split())
        if isinstance(stored.get("summary"), str):
            stored["summary"] = _without_command(stored["summary"])
    return stored
