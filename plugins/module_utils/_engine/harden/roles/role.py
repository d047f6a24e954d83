"""What a role is."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...model.arguments import Arguments, Spec
from ...model.edits import Edit
from ...ownership.facts import Facts
from ...system.auditd import Auditd
from ...system.bpftool import Bpftool
from ...system.files import Files
from ...system.users import Users
from ..wants import Edits, Wants


class Inputs(NamedTuple):
    """All that a role may look at."""

    facts: Facts
    recorded: Sequence[Edit]
    """The role's edits, from the ledger."""
    installed: Callable[[str], str]
    """By its name, one of the role's files as an earlier run has left it."""
    files: Files
    users: Users
    auditd: Auditd
    bpftool: Bpftool


class Traces(NamedTuple):
    """Where to look for a role's changes on a node whose ledger is lost."""

    own_files: Sequence[str] = ()
    """Paths or patterns. Such a file is ours if it has our header, or one of the marks."""
    marks: Sequence[str] = ()
    not_own_files: Sequence[str] = ()
    """Another role's, which a pattern would match."""
    shared_files: Sequence[str] = ()
    """The site's, in which the role marks the lines that it has edited."""
    settings_file: str | None = None
    """The name of its file in HTCondor's config.d."""


Decide = Callable[[Inputs], Wants]


def restore_edits(facts: Facts, recorded: Sequence[Edit], earlier: Sequence[Edit]) -> Wants:
    yield Edits(earlier)


class Role(NamedTuple):
    name: str
    options: Spec
    parse: Callable[[Arguments], Decide]
    """It refuses wrong arguments before the node is looked at."""
    traces: Traces
    undo: Callable[[Facts, Sequence[Edit], Sequence[Edit]], Wants] = restore_edits
    """From the recorded edits back to the earlier ones."""
