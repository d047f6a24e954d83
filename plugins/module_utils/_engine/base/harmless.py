"""The filters of secrets.py. Each shows of one kind of text what is known to be harmless."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

HIDDEN = "<hidden>"
_LONGEST_COMMAND = 200
_BEFORE_COMMAND = " of CPU): "
"""What the command line follows in a stored summary of an orphan, a suspect or a repair."""
_MOST_WORDS = 100
_PROGRAM = re.compile(r"[\w./+@\[\]()-]{1,200}:?")
_LONG_OPTION = re.compile(r"(--[a-z]{1,16}(?:[-_][a-z]{1,16}){0,4})(?:=(.*))?", re.DOTALL)
_SHORT_OPTION = re.compile(r"(-[A-Za-z])(.*)", re.DOTALL)
# These tell what an ExecStop does, and are no letter with a value.
_WAYS_TO_STOP = ("-peaceful", "-graceful", "-fast", "-daemon", "-master", "-startd", "-9", "-KILL", "-SIGKILL")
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

# The kernel's audit writes a name that has a space in hex.
_NAME_IN_HEX = re.compile(r"\b(o?comm=|proctitle=)[0-9A-F]{4,}")

_SECRET_WORDS = r"token|secret|passw|passphrase|credential|api.?key|bearer|cookie|_(?:pwd?|pass|key|auth)\b"
_SECRET_NAME = rf"[\w.-]{{0,60}}(?:{_SECRET_WORDS})[\w.-]{{0,60}}"
_NAMED_SECRET = re.compile(rf"(?<![\w/.-])(-{_SECRET_NAME} |{_SECRET_NAME} ?= ?|bearer )[^\s)]+", re.IGNORECASE)
_ANY_ASSIGNMENT = re.compile(r"""(?<![\w.-])(?!roost_)([\w.-]{1,60}=)(?![=?!])(\S+?)(?=['".,:;)]{0,4}(?:\s|$))""")
_PLAIN_VALUE = re.compile(
    r"[a-z][a-z_,-]{0,20}|-?[0-9][0-9.]{0,19}[A-Za-z%]{0,3}|(?:SIG)?[A-Z]{3,4}|True|False|<hidden>|\W*"
)
_ATTACHED_VALUE = re.compile(r"""(?<![^\s('"])(-[A-Za-z])(?!(?:[a-z-]{0,10}|ILL|IGKILL)(?:[\s.,:;)'"]|$))[^\s)]+""")
_RANDOM = re.compile(
    r"(?<![\w/.@-])(?=[a-z0-9+]*[A-Z])(?=[A-Z0-9+]*[a-z])(?=[A-Za-z+]*[0-9])[A-Za-z0-9+]{12,}(?![\w@])"
)
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]{0,14}(?:['-][a-z]{1,14}){0,3}|[A-Z]{1,5}|[0-9]{1,3}|HTCondor|condor_[a-z_]+|")
_PUNCTUATION = "'\"`()[]<>.,:;!?"


def names_a_secret(name: str) -> bool:
    return re.fullmatch(_SECRET_NAME, name, re.IGNORECASE) is not None


def _path_part(part: str) -> str:
    """One that looks random may be a token."""
    for run in re.split(r"[._+@~-]", part):
        if not _PLAIN_RUN.fullmatch(run):
            return HIDDEN
    return part


def _path(word: str) -> str:
    if not (_PATH.fullmatch(word) or _FILE.fullmatch(word)):
        return HIDDEN
    return "/".join(_path_part(part) for part in word.split("/"))


def _argument(word: str) -> str:
    long = _LONG_OPTION.fullmatch(word)
    if long:
        name, value = long.groups()
        if value is None:
            return word
        if _TAKES_SECRET.match(name):
            return f"{name}={HIDDEN}"
        return f"{name}={_path(value)}"
    if word in _WAYS_TO_STOP:
        return word
    short = _SHORT_OPTION.fullmatch(word)
    if short is None:
        return _path(word)
    letter, rest = short.groups()
    if rest:  # In -pSECRET, nothing tells the value from a longer name.
        return f"{letter}{HIDDEN}"
    return word


def _arguments(words: Sequence[str]) -> Iterator[str]:
    before = ""
    for word in words[:_MOST_WORDS]:
        if _TAKES_SECRET.match(before) and "=" not in before:
            yield HIDDEN
        else:
            yield _argument(word)
        before = word


def _joined(words: Iterable[str]) -> str:
    """Several hidden words in a row show as one."""
    kept = []
    before = None
    for word in words:
        if word != HIDDEN or before != HIDDEN:
            kept.append(word)
        before = word
    return " ".join(kept)


def _shown(words: Sequence[str]) -> str:
    return _joined(_arguments(words))


def _shortened(command: str) -> str:
    if len(command) <= _LONGEST_COMMAND:
        return command
    return command[: _LONGEST_COMMAND - 3] + "..."


def harmless_command(command: str) -> str:
    """The program, the names of options, and plain paths."""
    words = command.split()
    if not words:
        return ""
    program = words[0]
    if not _PROGRAM.fullmatch(program):
        program = HIDDEN
    return _shortened(f"{program} {_shown(words[1:])}".rstrip())


def _hide_arguments(match: re.Match[str]) -> str:
    """Each alternative of _ARGUMENTS has three groups, and only one alternative has matched."""
    before, arguments, after = (part for part in match.groups() if part is not None)
    return f"{before}{_shown(arguments.split())}{after}"


def _without_command(summary: str) -> str:
    """For a summary that was stored, and so has lost the marks around its command line."""
    head, mark, command = summary.partition(_BEFORE_COMMAND)
    return head + mark + harmless_command(command)


def _without_addresses(text: str) -> str:
    """Of a URL only the host stays. A claim id or a JWT goes whole."""
    return _URL.sub(rf"\1\2/{HIDDEN}", _TOKENS.sub(HIDDEN, text))


def harmless_line(line: str) -> str:
    """A log's line or a hold's reason: its prose stays, and what quotes a job's arguments or addresses does not."""
    line = _ARGUMENTS.sub(_hide_arguments, line[:4096])
    line = _without_addresses(line)
    line = _NAME_IN_HEX.sub(rf"\1{HIDDEN}", line)
    return _ASSIGNMENT.sub(rf"\1{HIDDEN}", line)


def _plain_assignment(match: re.Match[str]) -> str:
    name, value = match.groups()
    if _PLAIN_VALUE.fullmatch(value):
        return name + value
    return name + _path(value)


def harmless_sentence(sentence: str) -> str:
    """Its words stay, and of the values in it those that are plain."""
    sentence = _without_addresses(sentence)
    sentence = _NAMED_SECRET.sub(rf"\1{HIDDEN}", sentence)
    sentence = _ATTACHED_VALUE.sub(rf"\1{HIDDEN}", sentence)
    sentence = _ANY_ASSIGNMENT.sub(_plain_assignment, sentence)
    return _RANDOM.sub(HIDDEN, sentence)


def harmless_words(text: str, withheld: Collection[str] = ()) -> str:
    """Ordinary words, small numbers and plain paths, up to a word that announces a secret."""
    shown = []
    for word in text.split():
        bare = word.strip(_PUNCTUATION)
        is_plain = _PLAIN_WORD.fullmatch(bare) or _path(bare) == bare
        is_withheld = any(part in withheld for part in re.findall(r"\w+", bare))
        if is_plain and not is_withheld:
            shown.append(word)
        else:
            shown.append(HIDDEN)
        if names_a_secret(bare) or (bare.startswith("-") and _TAKES_SECRET.match(bare)):
            return _joined([*shown, HIDDEN])
    return _joined(shown)


def without_old_commands(stored: Any) -> Any:
    """For stored results, in place. The first release hid only what looked like a secret."""
    if isinstance(stored, list):
        for item in stored:
            without_old_commands(item)
    elif isinstance(stored, dict):
        for item in stored.values():
            without_old_commands(item)
        if isinstance(stored.get("command"), str):
            stored["command"] = harmless_command(stored["command"])
        if isinstance(stored.get("summary"), str):
            stored["summary"] = _without_command(stored["summary"])
    return stored
