"""Puts the HTCondor that ROOST_LAB_HTCONDOR names into an image, in place of Debian's."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from .host import LabError, require, run

VARIABLE = "ROOST_LAB_HTCONDOR"
_DAEMONS = ("master", "startd", "starter", "procd", "schedd", "shadow", "collector", "negotiator")
_UNIT = "lib/systemd/system/condor.service"
# Apt needs the host's view of the network. The mounts are private, and no process outlives the script.
_IN_IMAGE = """
root=$1 script=$2; shift 2
for file in /etc/hosts /etc/resolv.conf /etc/nsswitch.conf; do
    touch "$root$file"
    mount --bind -o ro $file "$root$file"
done
export PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive
chroot "$root" /bin/sh -euc "$script" install "$@"
"""
# Debian's configuration stays where the packages bring none, so the node is still a pool of its own.
_INSTALL_PACKAGES = """
printf '#!/bin/sh\\nexit 101\\n' > /usr/sbin/policy-rc.d
chmod 755 /usr/sbin/policy-rc.d
dpkg --remove $(dpkg-query --show --showformat='${Package} ' '*condor*')
apt-get update -q
apt-get install -qy --no-install-recommends --option Dpkg::Options::=--force-confnew "$@"
apt-get clean
rm /usr/sbin/policy-rc.d
systemctl enable condor.service
"""
# The account, the folders, the unit and the configuration stay.
_REMOVE_PROGRAMS = """
rm -rf /usr/bin/condor_* /usr/sbin/condor_* /usr/lib/condor /usr/libexec/condor /usr/lib/python3/dist-packages/htcondor*
mkdir /usr/libexec/condor
echo /usr/lib64 > /etc/ld.so.conf.d/lab.conf
"""
_CHECK = """
ldconfig
for daemon; do ldd /usr/sbin/condor_$daemon; done 2>&1 | grep 'not found' | sort -u
"""


def source() -> Path | None:
    given = os.environ.get(VARIABLE, "").strip()
    if not given:
        return None
    folder = Path(given).expanduser().resolve()
    if not folder.is_dir():
        raise LabError(f"{VARIABLE}: {folder} is no folder. An archive has to be unpacked first")
    if not _prefix(folder):
        _packages(folder)
    return folder


def recipe(folder: Path) -> str:
    """It changes with any of the files."""
    stamps = [(path, path.lstat().st_size, path.lstat().st_mtime_ns) for path in sorted(folder.rglob("*"))]
    return repr((stamps, _INSTALL_PACKAGES, _REMOVE_PROGRAMS))


def _prefix(folder: Path) -> Path | None:
    """Of an installed tree."""
    prefix = next((one for one in (folder / "usr", folder) if (one / "sbin/condor_master").exists()), None)
    if prefix is None:
        return None
    if (prefix / "bin/env").exists():
        raise LabError(f"{VARIABLE}: {folder} is a whole system. Give a tree that has only HTCondor")
    missing = [f"condor_{name}" for name in _DAEMONS if not (prefix / f"sbin/condor_{name}").exists()]
    if missing:
        raise LabError(f"{VARIABLE}: {prefix}/sbin lacks {', '.join(missing)}. A lab node is a whole pool")
    return prefix


def _packages(folder: Path) -> dict[str, Path]:
    """By name."""
    found: dict[str, Path] = {}
    for path in sorted(folder.rglob("*.deb")):
        name = run("dpkg-deb", "--field", path, "Package").strip()
        if name in found:
            raise LabError(f"{VARIABLE}: {found[name].name} and {path.name} are both the package {name}. Keep one")
        found[name] = path
    if "condor" not in found:
        hint = ". Unpack RPMs into a tree, with rpm2archive" if any(folder.rglob("*.rpm")) else ""
        raise LabError(f"{VARIABLE}: {folder} has neither the Debian package condor nor sbin/condor_master{hint}")
    return found


def _in_image(root: Path, script: str, *arguments: str) -> str:
    require("unshare")
    enclosed = ("unshare", "--mount", "--pid", "--fork", "--kill-child")
    return run(*enclosed, "sh", "-euc", _IN_IMAGE, "enter", root, script, *arguments)


def _install_packages(root: Path, packages: dict[str, Path]) -> None:
    """Of the folder's other packages, apt takes those that these two need."""
    staged = root / "var/tmp/htcondor"
    staged.mkdir()
    arguments = []
    for name, path in packages.items():
        shutil.copyfile(path, staged / f"{name}.deb")
        inside = f"/var/tmp/htcondor/{name}.deb"
        arguments.append(inside if name in ("condor", "minicondor") else f"--with-source={inside}")
    _in_image(root, _INSTALL_PACKAGES, *arguments)
    shutil.rmtree(staged)


def _copy(folder: Path, target: Path) -> None:
    """The copies are root's, as HTCondor demands."""
    target.mkdir(exist_ok=True)
    run("cp", "--recursive", "--no-dereference", "--preserve=mode", "--remove-destination", f"{folder}/.", target)


def _install_tree(root: Path, prefix: Path) -> None:
    """Under /usr, where the packages have it and the tests look for it."""
    _in_image(root, _REMOVE_PROGRAMS)
    for part in ("bin", "sbin", "lib", "lib64", "share/condor"):
        if (prefix / part).is_dir():
            _copy(prefix / part, root / "usr" / part)
    # Packages have libexec/condor, and 'make install' has libexec.
    helpers = next((one for one in (prefix / "libexec/condor", prefix / "libexec") if one.is_dir()), None)
    if helpers:
        _copy(helpers, root / "usr/libexec/condor")
    if (prefix / "etc/examples/condor.service").exists():
        shutil.copyfile(prefix / "etc/examples/condor.service", root / "usr" / _UNIT)


def install(folder: Path, root: Path) -> None:
    prefix = _prefix(folder)
    if prefix:
        _install_tree(root, prefix)
    else:
        _install_packages(root, _packages(folder))
    lacking = _in_image(root, _CHECK, *_DAEMONS)
    if lacking:
        raise LabError(f"{VARIABLE}: the daemons in {folder} need what this image lacks. Try another:\n{lacking}")
