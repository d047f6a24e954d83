"""The names that a checkout offers its users. 'python -m tools.interface CHECKOUT' prints them."""

from __future__ import annotations

import ast
import json
import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import yaml


@cache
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
        if not option.get("required"):
            yield f"{owner} runs without {name}"


def module_options(checkout: Path, module: str) -> dict[str, Any]:
    """As its page has them."""
    documentation = _constants(checkout / f"plugins/modules/{module}.py")["DOCUMENTATION"]
    fragments = _constants(checkout / "plugins/doc_fragments/_common.py")
    options: dict[str, Any] = {}
    for fragment in documentation["extends_documentation_fragment"]:
        name = fragment.partition("_common.")[2]
        if name:
            options.update(fragments[name.upper()].get("options", {}))
    options.update(documentation.get("options", {}))
    return options


def _module(checkout: Path, path: Path) -> Iterator[str]:
    owner = f"module {path.stem}"
    yield owner
    yield from _options(owner, module_options(checkout, path.stem))
    for name, value in _constants(path)["RETURN"].items():
        yield f"{owner} returns {name} as {value['type']}"


def offered(checkout: Path) -> Iterator[str]:
    yield from (f"playbook {path.stem}" for path in checkout.glob("playbooks/*.yml"))
    for path in checkout.glob("roles/*/meta/argument_specs.yml"):
        options = yaml.safe_load(path.read_text())["argument_specs"]["main"]["options"]
        yield from _options(f"role {path.parents[1].name}", options)
    for path in checkout.glob("plugins/modules/[!_]*.py"):
        yield from _module(checkout, path)
    for kind in ("variable", "rule"):  # Other tests hold these two pages to the code.
        page = (checkout / f"docs/{kind}s.md").read_text()
        yield from (f"{kind} {name}" for name in re.findall(r"^\| `([\w-]+)`", page, re.MULTILINE))


if __name__ == "__main__":
    print(json.dumps(sorted(set(offered(Path(sys.argv[1])))), indent=0))
