"""All that a role can ask for or say. fulfil.py hands each to its gate."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Union

from ..model import condor_files
from ..model.edits import Edit
from ..model.results import Severity
from ..rules.base import Hit
from ..rules.pending import Pending
from .endings import ProbeResult
from .limits import Limit


class Note(NamedTuple):
    text: str


class Kept(NamedTuple):
    """What an earlier run has set, and stays since this one was not given its variable."""

    name: str
    value: str


class Loss(NamedTuple):
    """What an earlier run had set, and goes."""

    what: str


class UnacceptedLimits(NamedTuple):
    """A change that is left out, since the site has not accepted the limits that it would start."""

    change: str
    limits: Sequence[Limit]


class StricterMemoryPolicy:
    """The site has asked for it, and should know how many running jobs it would hold."""


class Refusal(NamedTuple):
    reason: str
    remedy: str
    """What the administrator can do about it."""
    severity: Severity | None = None
    about: str = ""
    accepted_by: str | None = None
    """The variable with which harden goes ahead all the same."""


class Rendered(NamedTuple):
    """A file for someone else to put in config.d or, with no content, to take away."""

    file_name: str
    content: str | None


@dataclass(frozen=True)
class Edits:
    """All the role's edits. Earlier ones that are not among them are undone."""

    edits: Sequence[Edit]


class ServiceEdits(Edits):
    """With the daemon-reload after which HTCondor's service has them."""


class BootEdits(Edits):
    """With the boot entry that results."""


class EarlierBootEdits(Edits):
    """The way back from those."""


class TimerEdits(Edits):
    """With the timer running if it is among them, and stopped if not."""


class RecorderEdits(Edits):
    """With the recorder of signals running if there are any, and stopped if not."""


class AuditEdits(Edits):
    """With the audit rules for SIGKILL loaded if there are any, and deleted if not."""


@dataclass(frozen=True)
class FenceEdits(Edits):
    """With this program, or none, in the kernel."""

    program: str | None = None
    enforce: bool = False


class Settings(NamedTuple):
    """One file of HTCondor settings, if they pass the probe. With no settings, the file goes."""

    file_name: str
    values: Mapping[str, str]
    render: Callable[[Mapping[str, str]], str] = condor_files.render
    lacking: Callable[[Mapping[str, str], ProbeResult], str | None] = lambda *_: None
    """What they should have given a job, and did not."""
    remedies: Mapping[str, str] = {}
    """By the probe's outcome."""
    accepts_changes: bool = False
    """The site has enabled them explicitly, so jobs may end in another way. A job that ran must still not fail."""
    severity_of_changes: Severity | None = None


class PendingForStartd(NamedTuple):
    """Whichever step the startd needs before it has these settings."""

    names: Sequence[str]


class CronJob(NamedTuple):
    """The running startd with or without the job that publishes the watch's result."""

    wanted: bool
    quarantine: bool = False


class LogindReload:
    """logind with the files as they are now."""


Statement = Union[
    Note, Kept, Loss, Refusal, UnacceptedLimits, StricterMemoryPolicy, Rendered, PendingForStartd, Pending, Hit
]
"""What goes into the role's result, and changes nothing. A Hit is a setting of ours that the site overrides."""
Want = Union[Statement, Edits, Settings, CronJob, LogindReload]
Wants = Iterator[Want]
