"""Gets the text out of a copied file, which may be a saved mail, and says what of it cannot be read."""

from __future__ import annotations

import email
import re
from typing import TYPE_CHECKING, NamedTuple

from ..base.text import encode
from .logfile import LogFile, compression_of, decode_log

if TYPE_CHECKING:
    from email.message import Message

_LARGEST_MAIL = 1 << 20
_MIME_HEADERS = ("MIME-Version", "Content-Type", "Content-Transfer-Encoding")
_MEDIA = ("image", "audio", "video")
# These two only name the cause. Such text is refused, since its lines would be missed or misread.
_WIDE_CHARACTERS = re.compile(rb"\xff\xfe|(?:\0\0)?\xfe\xff|\0{0,3}(?:[\t-~]\0(?:\0\0)?){4}")
_QUOTED_PRINTABLE = re.compile(r"[ ,]pid=3D[0-9]")
_NOT_UTF8 = "is in UTF-16 or UTF-32: save it as UTF-8"


class Contents(NamedTuple):
    texts: list[str]
    """One for a plain file, and one for each part of a mail."""
    problems: list[str]
    """Why something is left out, and what to do. Each goes on from the file's name."""

    def add_plain(self, raw: bytes) -> None:
        self.add_text("\n".join(decode_log(line) for line in raw.splitlines()))

    def add_text(self, text: str) -> None:
        if _QUOTED_PRINTABLE.search(text):
            self.problems.append("is quoted-printable, and no mail header says so: save the whole mail as an .eml file")
        else:
            self.texts.append(text)

    def add_part(self, part: Message) -> None:
        raw = part.get_payload(decode=True)
        if not isinstance(raw, bytes):
            return
        charset = part.get_content_charset()
        try:
            # A part that names no charset is an attached file, or ASCII.
            if charset:
                self.add_plain(encode(raw.decode(charset, "replace")))
            elif compression_of(raw) or _WIDE_CHARACTERS.match(raw):
                advice = "save the mail's text and its attachments as files of their own"
                self.problems.append(f"has an attachment that is compressed or not UTF-8: {advice}")
            else:
                self.add_plain(raw)
        except (LookupError, ValueError):
            self.problems.append(f"has a part in the unknown charset {charset}: save the mail's text as UTF-8")


def may_be_mail(file: LogFile) -> bool:
    """A small copy may have been through a mail, whatever its name."""
    return file.size <= _LARGEST_MAIL and file.codec is None


def _as_mail(raw: bytes) -> Message | None:
    """A log's line can look like a header, so only a MIME header counts. A mail without one is plain text."""
    message = email.message_from_bytes(encode(decode_log(raw)))
    if any(header in message for header in _MIME_HEADERS):
        return message
    return None


def contents_of(raw: bytes) -> Contents:
    contents = Contents([], [])
    mail = _as_mail(raw)
    if mail is None:
        contents.add_plain(raw)
        return contents
    for part in _parts_with_text(mail):
        contents.add_part(part)
    if mail.epilogue:  # In a mailbox, the other mails are there.
        contents.add_plain(encode(mail.epilogue))
    return contents


def _parts_with_text(part: Message) -> list[Message]:
    if part.get_content_maintype() in _MEDIA:
        return []
    children = part.get_payload()
    if not isinstance(children, list):
        return [part]
    if part.get_content_type() == "multipart/alternative":
        children = children[:1]  # The plainest form comes first.
    parts = []
    for child in children:
        if not isinstance(child, str):
            parts += _parts_with_text(child)
    return parts


class Check(NamedTuple):
    is_readable: bool
    """At least in part."""
    problems: list[str]


def check_copy(file: LogFile, has_logs_name: bool) -> Check:
    if _WIDE_CHARACTERS.match(file.head(32)):
        return Check(False, [_NOT_UTF8])
    if may_be_mail(file):
        contents = contents_of(b"".join(file.blocks()))
        return Check(bool(contents.texts), contents.problems)
    if not has_logs_name and _as_mail(file.head(_LARGEST_MAIL)) is not None:
        advice = "save its text and its attachments as files of their own"
        return Check(False, [f"is a mail that is compressed or larger than 1 MB: {advice}"])
    return Check(True, [])
