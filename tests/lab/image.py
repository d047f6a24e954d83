"""Root file systems with systemd and HTCondor, built once and cached."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from . import el9, own_htcondor
from .host import LabError, cache_dir, progress, require, run

_DOCKER = "docker.io,docker-cli,busybox-static"
# By image, its Debian suite and its further packages.
IMAGES = {
    "trixie": ("trixie", "systemd-oomd,prometheus-node-exporter,promtool,grub-pc-bin,grub2-common"),
    "forky": ("forky", "openssh-client"),
    "el9": ("bookworm", el9.PACKAGES),
    "apptainer": ("forky", ""),
    "trixie-docker": ("trixie", _DOCKER),
    "forky-docker": ("forky", _DOCKER),
}
_PACKAGES = (
    "systemd-sysv,dbus,udev,libpam-systemd,openssh-server,sudo,iproute2,procps,python3,"
    "minicondor,cron,at,auditd,bpftool,fuse3,polkitd,linux-image-cloud-amd64"
)
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
_CUSTOMISE = Path(__file__).with_name("customise.sh")


def mirror() -> str:
    return os.environ.get("ROOST_LAB_MIRROR", "http://deb.debian.org/debian")


@contextlib.contextmanager
def _cache_lock(name: str) -> Iterator[None]:
    cache_dir().mkdir(parents=True, exist_ok=True)
    with (cache_dir() / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(name: str, recipe: str, build: Callable[[Path], None]) -> Path:
    """Return the folder that build() fills. A new recipe gives a new folder, and a broken build none."""
    final = cache_dir() / f"{name}-{hashlib.sha256(recipe.encode()).hexdigest()[:10]}"
    if final.exists():
        return final
    with _cache_lock(name):
        if not final.exists():
            partial = final.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            with progress(f"building {name}"):
                build(partial)
            partial.rename(final)
    return final


def ssh_key() -> Path:
    def build(folder: Path) -> None:
        require("ssh-keygen")
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "roost-lab", "-f", folder / "id")

    return cached("key", "", build) / "id"


def bootstrap(suite: str, target: Path, *options: str, sources: Sequence[str] = ()) -> None:
    require("mmdebstrap", "unshare")
    if not KEYRING.exists():
        raise LabError(f"{KEYRING} is missing: install the package debian-archive-keyring")
    if suite == "forky":  # A mirror's copy of a testing suite can be past its date. It is still signed.
        options += ('--aptopt=Acquire::Check-Valid-Until "false"',)
    # In its own mount namespace, an interrupted build leaves no mount behind.
    run("unshare", "--mount", "mmdebstrap", f"--keyring={KEYRING}", *options, suite, target, mirror(), *sources)


def _with_apptainer(image: Path) -> Path:
    """Debian has none, so it comes from conda-forge."""

    def build(folder: Path) -> None:
        if not shutil.which("micromamba"):
            raise LabError("micromamba is missing: install it, to get apptainer from conda-forge")
        run("cp", "-a", image, folder / "root")
        places = ("--root-prefix", folder / "cache", "--prefix", folder / "root/opt/apptainer")
        options = ("--yes", "--always-copy", "--relocate-prefix=/opt/apptainer", "--channel=conda-forge")
        run("micromamba", "create", *places, *options, "apptainer")
        shutil.rmtree(folder / "cache", ignore_errors=True)

    return cached("apptainer", image.parent.name, build) / "root"


def root_file_system(name: str) -> Path:
    folder = own_htcondor.source()
    image = _with_debians_htcondor(name)
    if folder is None:
        return image

    def build(target: Path) -> None:
        run("cp", "-a", image, target / "root")
        own_htcondor.install(folder, target / "root")

    return cached(f"{name}-own", image.parent.name + own_htcondor.recipe(folder), build) / "root"


def _with_debians_htcondor(name: str) -> Path:
    if name not in IMAGES:
        raise LabError(f"there is no image {name!r}: choose from {', '.join(IMAGES)}")
    if name == "apptainer":
        return _with_apptainer(_with_debians_htcondor("forky"))
    suite, further = IMAGES[name]
    wanted = f"{_PACKAGES},{further}".rstrip(",")
    public_key = ssh_key().with_suffix(".pub").read_text().strip()
    script = _CUSTOMISE.read_text()
    options: list[str] = []
    sources: list[str] = []
    if name == "el9":
        wanted, script = wanted.replace(",python3,", ",").replace(",cron,", ","), el9.CUSTOMISE + script
        options, sources = el9.bootstrap_options(mirror())

    def install(folder: Path) -> None:
        bootstrap(suite, folder / "root", "--variant=apt", f"--include={wanted}", *options, sources=sources)

    packages = cached(f"{name}-packages", wanted, install)

    def customise(folder: Path) -> None:
        run("cp", "-a", packages / "root", folder / "root")
        run("chroot", folder / "root", "/bin/sh", "-euc", script, "customise", public_key)

    return cached(name, packages.name + public_key + script, customise) / "root"
