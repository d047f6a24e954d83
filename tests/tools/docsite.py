"""Builds the manual: the guides, and the reference that antsibull-docs makes of the modules and roles."""

from __future__ import annotations

import re
import shutil
import subprocess

from lab.host import CHECKOUT

_SOURCE, _SITE = CHECKOUT / ".work/docsite/source", CHECKOUT / ".work/docsite/html"
# As they lie in the checkout, so that a link works in both.
_COPIED = (
    "README.md",
    "CHANGELOG.rst",
    "CONTRIBUTING.md",
    "COPYING",
    "docs",
    "examples",
    "plugins/plugin_utils/_page/vendor",
)


def _contents() -> str:
    """The README's table of pages gives the order."""
    table = (CHECKOUT / "README.md").read_text().partition("\n## Documentation\n")[2]
    pages = dict.fromkeys(re.findall(r"\]\(([\w/-]+)\.(?:md|rst)\)", table))
    lines = "\n".join([*pages, "Modules and roles <reference/index>"])
    return f"\n```{{toctree}}\n:hidden:\n\n{lines}\n```\n"


def _gather_guides() -> None:
    shutil.rmtree(_SOURCE.parent, ignore_errors=True)
    _SOURCE.mkdir(parents=True)
    for path in (*(CHECKOUT / name for name in _COPIED), *CHECKOUT.glob("roles/*/files")):
        copy = shutil.copytree if path.is_dir() else shutil.copy
        copy(path, _SOURCE / path.relative_to(CHECKOUT))
    with (_SOURCE / "README.md").open("a") as readme:
        readme.write(_contents())


def _generate_reference() -> None:
    (_SOURCE / "reference").mkdir(mode=0o700)
    options = ["--use-current", "--squash-hierarchy", "--fail-on-error", "--dest-dir", str(_SOURCE / "reference")]
    config = str(CHECKOUT / "docs/docsite/antsibull-docs.cfg")
    subprocess.run(["antsibull-docs", "--config-file", config, "collection", *options, "roost.htcondor"], check=True)


def _leave_out_private_modules() -> None:
    """antsibull-docs has no option for that."""
    index = _SOURCE / "reference/index.rst"
    lines = index.read_text().splitlines(keepends=True)
    for page in index.parent.glob("_*_module.rst"):
        name = page.name.removesuffix("_module.rst")
        lines = [line for line in lines if f".{name}#module" not in line and line.strip() != page.stem]
        page.unlink()
    index.write_text("".join(lines))


def main() -> None:
    _gather_guides()
    _generate_reference()
    _leave_out_private_modules()
    options = ["--quiet", "--fail-on-warning", "--keep-going", "--conf-dir", str(CHECKOUT / "docs/docsite")]
    subprocess.run(["sphinx-build", *options, str(_SOURCE), str(_SITE)], check=True)
    shutil.copy(_SITE / "README.html", _SITE / "index.html")
    print(f"The manual is {_SITE}/index.html")


if __name__ == "__main__":
    main()
