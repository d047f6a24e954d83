"""Files that appear whole or not at all."""

from __future__ import annotations

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import IO


@contextlib.contextmanager
def staging(path: Path) -> Iterator[Path]:
    staged = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        yield staged
    except OSError as error:
        raise OSError(error.errno, error.strerror, error.filename or str(path)) from error
    finally:
        staged.unlink(missing_ok=True)


@contextlib.contextmanager
def replacing(path: Path, encoding: str = "utf-8") -> Iterator[IO[str]]:
    with staging(path) as staged:
        with staged.open("w", encoding=encoding, newline="") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        staged.replace(path)
