"""All the clients, under one time limit."""

from __future__ import annotations

from collections.abc import Mapping

from .auditd import Auditd
from .bpftool import Bpftool
from .cgroups import Cgroups
from .condor import Condor
from .deadline import Deadline
from .files import Files
from .ledger import LedgerFile
from .proc import Proc
from .systemd import Systemd
from .users import Users
from .waits import Waits


class System:
    def __init__(self, deadline: Deadline) -> None:
        self.deadline = deadline
        self.files = Files()
        self.proc = Proc()
        self.waits = Waits()
        self.cgroups = Cgroups()
        self.systemd = Systemd(deadline)
        self.users = Users(deadline)
        self.auditd = Auditd(deadline, self.files)
        self.bpftool = Bpftool(deadline, self.files)
        self.ledger_file = LedgerFile(self.files)

    def condor(self, folder: str, environment: Mapping[str, str]) -> Condor:
        """Where its tools are, and in which environment its daemons run, is known only after a look."""
        return Condor(self.deadline, self.files, folder, environment)

    def read_file(self, path: str) -> str | None:
        return self.deadline.call(path, lambda: self.files.read(path))
