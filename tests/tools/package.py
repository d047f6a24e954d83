"""Builds the package for Galaxy. That needs the project's public address, and links that work there."""

from __future__ import annotations

import argparse
import re
import subprocess
import tarfile
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from lab.host import CHECKOUT

_RELATIVE_LINK = re.compile(r"(?P<opening>(?P<picture>!?)\[[^\]]*\]\()(?!\w+:|#)(?P<path>[^)#]+)")


def with_public_links(text: str, folder: Path, pages: str, pictures: str) -> str:
    """The folder is that of the text's file in the checkout."""

    def public(link: re.Match[str]) -> str:
        path = (CHECKOUT / folder / link["path"]).resolve().relative_to(CHECKOUT.resolve())
        return f"{link['opening']}{pictures if link['picture'] else pages}/{path}"

    return _RELATIVE_LINK.sub(public, text)


def _build(source: Path, target: Path) -> None:
    argv = ["ansible-galaxy", "collection", "build", "--force", "--output-path", str(target), str(source)]
    subprocess.run(argv, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)


def _shipped_files(scratch: Path) -> Path:
    """Unpacked from a first build, so that build_ignore alone says what is shipped."""
    _build(CHECKOUT, scratch)
    source = scratch / "source"
    with tarfile.open(next(scratch.glob("*.tar.gz"))) as archive:
        archive.extractall(source, filter="data")
    for name in ("MANIFEST.json", "FILES.json"):
        (source / name).unlink()
    return source


def build(repository: str, pages: str, pictures: str, target: Path) -> Path:
    galaxy = yaml.safe_load((CHECKOUT / "galaxy.yml").read_text())
    with tempfile.TemporaryDirectory() as scratch:
        source = _shipped_files(Path(scratch))
        (source / "galaxy.yml").write_text(yaml.safe_dump({**galaxy, "repository": repository}))
        for page in source.rglob("*.md"):
            page.write_text(with_public_links(page.read_text(), page.parent.relative_to(source), pages, pictures))
        _build(source, target)
    return target / f"{galaxy['namespace']}-{galaxy['name']}-{galaxy['version']}.tar.gz"


def _address(given: str) -> str:
    address = given.strip().rstrip("/").removesuffix(".git")
    parts = urlsplit(address)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username or re.search(r"[\s()]", address):
        raise argparse.ArgumentTypeError(
            "it must be a public web address without a login, as in https://HOST/OWNER/NAME"
        )
    return address


def main() -> None:
    parser = argparse.ArgumentParser(prog="make dist", description=__doc__)
    parser.add_argument("repository", metavar="REPOSITORY", type=_address)
    parser.add_argument("--pages", type=_address, help="where the checkout's files are shown")
    parser.add_argument("--pictures", type=_address, help="where they are served as they are")
    parser.add_argument("--to", type=Path, default=CHECKOUT / "dist")
    given = parser.parse_args()
    commit = subprocess.check_output(["git", "-C", CHECKOUT, "rev-parse", "HEAD"], text=True).strip()
    pages = given.pages or f"{given.repository}/blob/{commit}"
    pictures = given.pictures or f"{given.repository}/raw/{commit}"
    print(build(given.repository, pages, pictures, given.to))


if __name__ == "__main__":
    main()
