"""Decides which filter a text goes through on its way out. Until then, results hold texts whole.

A text is hidden by the field that it stands in, and a field that is not named here gets the strictest filter. Where
one of our sentences quotes someone else's text, marks around the quotation say what kind it is.
"""

from __future__ import annotations

import re
from functools import lru_cache

from .harmless import HIDDEN, harmless_command, harmless_line, harmless_sentence, harmless_words, names_a_secret

# Names, and texts that quote nobody.
_SAFE_FIELDS = """
action advice assume_ended bounds campaign cause cgroup condor_version container entry global_id job_bases job_cgroup
jobs_outside json key machine maintained meant node oldest_job only_keys owner part remedy repair_keys roles rule run
schedd slot source submitter systemd_version tasks tickets unit user variables other_accounts boot
by device uuid given_to removal
"""
# Our own sentences, which may pass on a complaint of HTCondor's or systemd's.
_SENTENCE_FIELDS = """
blocked change changes closed_by_another complaint error exempt failures gaps halted harm kept killer limit limits msg
notes postponed proof reason refusal running skip_reason stalled stopped_by stored summary takes_no_jobs value
warnings who mount
"""
_SAFE = frozenset(_SAFE_FIELDS.split())
_SENTENCES = frozenset(_SENTENCE_FIELDS.split())

# Unicode keeps these for a program's own use.
_COMMAND = "\ufdd0"
_OUTPUT = "\ufdd1"
_LINE = "\ufdd2"
_END = "\ufdd3"
_NO_MARKS = str.maketrans("", "", _COMMAND + _OUTPUT + _LINE + _END)
_WORD = re.compile(r"\w+")


def quoted_command(text: str) -> str:
    """A command line, a process's name, or a value that may be either."""
    return f"{_COMMAND}{text.translate(_NO_MARKS)}{_END}"


def quoted_output(text: str) -> str:
    """What a program of the site's has printed."""
    return f"{_OUTPUT}{text.translate(_NO_MARKS)}{_END}"


def quoted_line(text: str) -> str:
    """Words from a log, which may quote a command in turn."""
    return f"{_LINE}{text}{_END}"


def without_marks(text: str) -> str:
    if text.isascii():
        return text
    return text.translate(_NO_MARKS)


def _quotations(mark: str) -> re.Pattern[str]:
    """One that was cut short reaches to the end."""
    return re.compile(f"{mark}([^{_END}]*){_END}?")


def hide_quotations(text: str) -> str:
    if text.isascii():
        return text
    # A program that fails often repeats its arguments.
    withheld: set[str] = set()
    for command in _quotations(_COMMAND).findall(text):
        withheld |= set(_WORD.findall(command)) - set(_WORD.findall(harmless_command(command)))
    text = _quotations(_COMMAND).sub(lambda match: harmless_command(match[1]), text)
    text = _quotations(_OUTPUT).sub(lambda match: harmless_words(match[1], withheld), text)
    text = _quotations(_LINE).sub(lambda match: harmless_line(match[1]), text)
    return without_marks(text)


@lru_cache(maxsize=4096)
def hide(field: str, text: str) -> str:
    if field.endswith("command"):
        return harmless_command(without_marks(text))
    text = hide_quotations(text)
    if field in _SAFE:
        return text
    if field == "evidence":
        return harmless_line(text)
    if names_a_secret(field):
        return HIDDEN
    if field in _SENTENCES or " " not in text:
        return harmless_sentence(text)
    return harmless_words(text)
