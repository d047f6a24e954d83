"""Loads HTCondor's Python package, which only the parts that ask the pool need."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from ...module_utils._engine.base.errors import RoostError
from ...module_utils._engine.system.deadline import BlockedError, Deadline

Result = TypeVar("Result")
# The bindings ship no types.
Collector = Any
Schedd = Any

_USUAL_CONFIGS = ("/etc/condor/condor_config", "/usr/local/etc/condor_config", "~condor/condor_config")


def load(name: str) -> ModuleType:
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


def from_collector(pool: str, timeout: float, ask: Callable[[Collector], Result]) -> Result:
    """The answer of the first collector in the list that gives one. They share the time.

    It is asked in a helper, since the bindings wait for minutes and cannot be interrupted. So no ad can be returned.
    """
    htcondor = load("htcondor2")
    names = pool.replace(",", " ").split()
    if not names:
        raise RoostError(f"pool: {pool!r} names no collector")

    def attempt(name: str) -> Result:
        return ask(htcondor.Collector(name))

    failures = []
    for name in names:
        try:
            return Deadline(timeout).call("the query", partial(attempt, name), share=1 / len(names))
        except BlockedError:
            failures.append(f"the collector {name} did not answer within {timeout / len(names):g} s")
        except RoostError as error:
            failures.append(f"the collector {name} is down or has refused {error}")
    raise RoostError("; ".join(failures))


def parsed_expression(option: str, text: str) -> str:
    """As the parser writes it back, so that it is one whole expression wherever it is put."""
    classad = load("classad2")
    try:
        return str(classad.ExprTree(text))
    except Exception as error:  # Which class it is differs between releases of the bindings.
        raise RoostError(f"{option}: {text!r} is no ClassAd expression") from error
