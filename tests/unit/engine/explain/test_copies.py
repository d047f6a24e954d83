"""Logs as people save and mail them. A copy gives what the clean file gives, or a message that names the cause."""

import gzip
import quopri
from email.message import EmailMessage

import pytest

from cases import FOLDER, VERSIONS, explained, lab_files, lab_jobs, node_logs

pytestmark = pytest.mark.usefixtures("utc")

DEATH = (
    "03/01/26 12:00:00 (pid:500) Starting a VANILLA universe job with ID: 12.0\n"
    "03/01/26 12:00:00 (pid:500) Running job as user zoë\n"
    "03/01/26 12:00:00 (pid:500) Create_Process succeeded, pid=501\n"
    "03/01/26 12:00:09 (pid:500) Process exited, pid=501, signal=9\n"
)
HEALTHY = {path.name: path.read_text() for path in (FOLDER / "checkpoint-reschedule").iterdir()}
PADDING = "03/01/26 12:00:10 (pid:500) Nothing of note\n" * 25_000
"""With it, a file is too large to be taken for a mail."""


def from_windows(text):
    return text.replace("\n", "\r\n").encode("utf-8-sig")


def deaths(result):
    return [(one["job"], one["user"], one["pid"], one["signal"]) for one in result["exits"]]


def mail(body="Please see the log.", **options):
    message = EmailMessage()
    message["Subject"] = "My job died"
    message.set_content(body, **options)
    return message


def with_attachment(content, body="Please see the log."):
    message = mail(body)
    message.add_attachment(content, maintype="application", subtype="octet-stream", filename="StarterLog")
    return message.as_bytes()


def with_html():
    message = mail(DEATH)
    message.add_alternative(DEATH.replace("12.0", "<b>12.0</b>").replace("501", "502"), subtype="html")
    return message.as_bytes()


def with_picture():
    message = mail(DEATH)
    message.add_attachment(b"\xff\xfe", maintype="image", subtype="png")
    return message.as_bytes()


@pytest.mark.parametrize("version", VERSIONS)
def test_a_bom_and_crlf_change_nothing(version):
    files = {**node_logs(version), "job.log": lab_files(version)["job.log"]}
    saved = {name: from_windows(text) for name, text in files.items()}
    for job in (None, lab_jobs(version)["killed"]):
        assert explained(saved, job) == explained(files, job)


@pytest.mark.parametrize("job", [None, "12.0"])
@pytest.mark.parametrize("name", ["StarterLog.slot1", "ticket.txt"])
@pytest.mark.parametrize(
    "content",
    [from_windows(DEATH), from_windows(DEATH + PADDING), gzip.compress(from_windows(DEATH))],
    ids=["small", "large", "gzip"],
)
def test_the_line_after_a_bom_is_read(name, content, job):
    assert deaths(explained({name: content}, job)) == [("12.0", "zoë", 501, 9)]


SAVED_MAILS = {
    "8bit": mail(DEATH, cte="8bit").as_bytes(),
    "quoted-printable": mail(DEATH, cte="quoted-printable").as_bytes(),
    "base64": mail(DEATH, cte="base64").as_bytes(),
    "latin-1": mail(DEATH, charset="iso-8859-1", cte="quoted-printable").as_bytes(),
    "with-bom-and-crlf": from_windows(mail(DEATH, cte="base64").as_string()),
    "attached": with_attachment(from_windows(DEATH)),
    "with-html": with_html(),
    "with-picture": with_picture(),
    "second-in-a-mailbox": with_attachment(b"") + b"\nFrom zoe\nSubject: And this\n\n" + DEATH.encode(),
}


@pytest.mark.parametrize("form", SAVED_MAILS)
def test_a_saved_mail_is_read_as_its_headers_say(form):
    result = explained({"ticket.eml": SAVED_MAILS[form]})
    assert (deaths(result), result["unknowns"]) == ([("12.0", "zoë", 501, 9)], [])


def test_a_line_that_looks_like_a_header_makes_no_mail():
    log = DEATH.replace("03/01/26 ", "2026-03-01T")
    assert deaths(explained({"ticket.txt": log})) == [("12.0", "zoë", 501, 9)]


SAVE_AS_UTF8 = "is in UTF-16 or UTF-32: save it as UTF-8"
UNREADABLE = {
    "utf-16": (DEATH.encode("utf-16"), SAVE_AS_UTF8),
    "utf-16-le": (DEATH.encode("utf-16-le"), SAVE_AS_UTF8),
    "utf-16-be": (DEATH.encode("utf-16-be"), SAVE_AS_UTF8),
    "utf-32": (DEATH.encode("utf-32"), SAVE_AS_UTF8),
    "utf-32-be": (DEATH.encode("utf-32-be"), SAVE_AS_UTF8),
    "large": ((DEATH + PADDING).encode("utf-16"), SAVE_AS_UTF8),
    "gzip": (gzip.compress(DEATH.encode("utf-16")), SAVE_AS_UTF8),
    "no-headers": (quopri.encodestring(DEATH.encode()), "is quoted-printable, and no mail header says so"),
    "charset": (mail(DEATH).as_bytes().replace(b"utf-8", b"klingon"), "unknown charset klingon"),
    "packed-attachment": (with_attachment(gzip.compress(DEATH.encode())), "has an attachment that is compressed"),
    "utf-16-attachment": (with_attachment(DEATH.encode("utf-16")), "or not UTF-8"),
}


def test_the_healthy_logs_alone_are_clean():
    assert explained(HEALTHY)["status"] == "clean"


@pytest.mark.parametrize("name", ["StarterLog.slot9", "messages", "audit.log", "ticket.txt"])
@pytest.mark.parametrize("form", UNREADABLE)
def test_what_cannot_be_read_is_named_with_its_cause_and_is_never_clean(form, name):
    content, cause = UNREADABLE[form]
    result = explained({**HEALTHY, name: content})
    assert (result["status"], result["exits"]) == ("unknown", [])
    assert name in result["unknowns"][0]["reason"]
    assert cause in result["unknowns"][0]["reason"]


def test_such_a_file_alone_gets_that_one_message():
    (unknown,) = explained({"ticket.txt": DEATH.encode("utf-16")})["unknowns"]
    assert unknown["reason"].endswith(f"/ticket.txt {SAVE_AS_UTF8}")


def test_the_rest_of_a_mail_is_read_beside_an_attachment_that_is_not():
    result = explained({"ticket.eml": with_attachment(gzip.compress(b"more"), body=DEATH)})
    assert (result["status"], deaths(result)) == ("unknown", [("12.0", "zoë", 501, 9)])


def test_a_mail_that_is_too_large_is_named():
    result = explained({**HEALTHY, "ticket.eml": with_attachment((DEATH + PADDING).encode())})
    assert "ticket.eml is a mail that is compressed or larger than 1 MB" in result["unknowns"][0]["reason"]
