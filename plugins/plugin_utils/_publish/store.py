"""Puts a report into its folder, as a dated copy and as report.json."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from .._base.staged import staging
from .._base.times import epoch
from .._report import report_file
from .._report.dated import link_as_dated
from .._report.earlier import LAST_REPORT
from .._report.report_file import Report


def store(folder: Path, report: Report) -> Path:
    """The dated copy comes first, since the pool's state is made from those. It is returned."""
    with staging(folder / LAST_REPORT) as staged:
        report_file.write(staged, report)
        with staged.open("rb") as file:
            os.fsync(file.fileno())
        dated = link_as_dated(staged, report["playbook"], epoch(report["generated_at"]))
    with staging(dated) as copy:
        shutil.copyfile(dated, copy)
        copy.replace(folder / LAST_REPORT)
    return dated
