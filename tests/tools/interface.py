"""The names that a checkout offers its users. 'python -m tools.interface CHECKOUT' prints them."""

from __future__ import annotations

import ast
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml


def _constants(path: Path) -> dict[str, Any]:
    """The YAML in a plugin's upper-case names."""
    assignments = (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Assign))
    return {
        ast.unparse(node.targets[0]): yaml.safe_load(node.value.value)
        for node in assignments
        if isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)
    }


def _options(owner: str, options: dict[str, Any]) -> Iterator[str]:
    for name, option in options.items():
        yield f"{owner} takes {name}"
        yield from (f"{owner} takes {name}={choice}" for choice in option.get("choices", ()))
        yield from [] if option.get("required") else [f"{owner} runs without {name}"]


def _module(path: Path, fragments: dict[str, Any]) -> Iterator[str]:
    parts, owner = _constants(path), f"module {path.stem}"
    yield owner
    shared = [name.partition("_common.")[2] for name in parts["DOCUMENTATION"]["extends_documentation_fragment"]]
    for documentation in (parts["DOCUMENTATION"], *(fragments[name.upper()] for name in shared if name)):
        yield from _options(owner, documentation.get("options", {}))
    yield from (f"{owner} returns {name} as {value['type']}" for name, value in parts["RETURN"].items())


def offered(checkout: Path) -> Iterator[str]:
    yield from (f"playbook {path.stem}" for path in checkout.glob("playbooks/*.yml"))
    for path in checkout.glob("roles/*/meta/argument_specs.yml"):
        options = yaml.safe_load(path.read_text())["argument_specs"]["main"]["options"]
        yield from _options(f"role {path.parents[1].name}", options)
    fragments = _constants(checkout / "plugins/doc_fragments/_common.py")
    for path in checkout.glob("plugins/modules/*.py"):
        yield from _module(path, fragments)
    for kind in ("variable", "rule"):  # Other tests hold these two pages to the code.
        page = (checkout / f"docs/{kind}s.md").read_text()
        yield from (f"{kind} {name}" for name in re.findall(r"^\| `([\w-]+)`", page, re.MULTILINE))


if __name__ == "__main__":
    print(json.dumps(sorted(set(offered(Path(sys.argv[1])))), indent=0))
