"""Runs on a lab node: keeps the bytecode of what Python imports from zip files.

Python compiles each file of an Ansible module twice for every task, which is slow on an emulated CPU.
"""

from __future__ import annotations

import _imp
import marshal
import os
import zipimport
import zlib
from typing import Any

_FOLDER = "/var/cache/lab-bytecode"


def install(importer: Any = zipimport, interpreter: Any = _imp) -> None:
    compile_source = importer._compile_source

    def cached(name: str, source: bytes) -> object:
        path = f"{_FOLDER}/{len(source)}-{zlib.crc32(source):08x}{zlib.adler32(source):08x}"
        if os.path.exists(path):
            with open(path, "rb") as kept:
                code = marshal.loads(kept.read())
            interpreter._fix_co_filename(code, name)
            return code
        code = compile_source(name, source)
        os.makedirs(_FOLDER, exist_ok=True)
        with open(f"{path}.{os.getpid()}", "wb") as file:
            file.write(marshal.dumps(code))
        os.rename(file.name, path)
        return code

    if os.geteuid() == 0:
        importer._compile_source = cached
