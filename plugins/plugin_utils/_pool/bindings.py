"""Loads HTCondor's Python package, which only the parts that ask the pool need."""

from __future__ import annotations

import importlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...module_utils._engine.base.errors import RoostError

_USUAL_CONFIGS = ("/etc/condor/condor_config", "/usr/local/etc/condor_config", "~condor/condor_config")


def load(name: str) -> Any:
    """A controller need not have a configuration. Tokens and _CONDOR_ variables count all the same."""
    has_config = "CONDOR_CONFIG" in os.environ or any(Path(os.path.expanduser(one)).exists() for one in _USUAL_CONFIGS)
    if not has_config:
        os.environ["CONDOR_CONFIG"] = "ONLY_ENV"
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise RoostError(f"asking the pool needs HTCondor's bindings: pip install htcondor ({error})") from error
    finally:
        if not has_config:  # Modules that run on the controller would inherit it.
            del os.environ["CONDOR_CONFIG"]


@contextmanager
def collector(pool: str) -> Iterator[Any]:
    htcondor = load("htcondor2")
    try:
        yield htcondor.Collector(pool)
    except Exception as error:  # Which class it is differs between releases of the bindings.
        raise RoostError(f"the collector {pool} is down or has refused the query: {error}") from error


def parsed_expression(option: str, text: str) -> str:
    """As the parser writes it back, so that it is one whole expression wherever it is put."""
    classad = load("classad2")
    try:
        return str(classad.ExprTree(text))
    except Exception as error:  # Which class it is differs between releases of the bindings.
        raise RoostError(f"{option}: {text!r} is no ClassAd expression") from error
