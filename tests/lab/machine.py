"""Nodes as QEMU machines, for whatever needs a kernel of its own: controllers, OOM kills, cgroup v1."""

from __future__ import annotations

import functools
import os
import socket
import subprocess
from collections.abc import Mapping
from pathlib import Path

from . import el9, enclosure
from .host import require, run
from .image import bootstrap, cached, root_file_system
from .node import Node

_QEMU = "qemu-system-x86_64"
_CGROUP_V1 = "systemd.unified_cgroup_hierarchy=0 SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1"
# The intervals that make a container quick would keep an emulated CPU busy.
CALM = {"/etc/condor/config.d/11-lab": "NEGOTIATOR_INTERVAL = 10\nSCHEDD_INTERVAL = 10\nUPDATE_INTERVAL = 30\n"}
# Its one thread competes with the many sessions of containers, and it is what a test run waits for.
_FAVOURED = 'echo -10 > /proc/self/autogroup; exec nice -n -10 "$@"'
_INSTALL_GRUB = """
export PATH=/usr/sbin:/usr/bin
mkdir -p /boot/grub
cp -r /usr/lib/grub/i386-pc /boot/grub/
grub-mkimage --format=i386-pc --prefix='(hd0)/boot/grub' --output=/boot/grub/core.img biosdisk ext2
printf 'GRUB_TIMEOUT=0\\nGRUB_TERMINAL=console\\nGRUB_DISABLE_LINUX_UUID=true\\nGRUB_CMDLINE_LINUX="%s"\\n' "$1" \\
    > /etc/default/grub
printf 'set timeout=0\\nmenuentry lab {\\nlinux %s root=/dev/vda ro %s\\ninitrd %s\\n}\\n' \\
    /boot/vmlinuz-* "$1" /boot/initrd.img-* > /boot/grub/grub.cfg
"""


@functools.cache
def _acceleration() -> tuple[str, ...]:
    """Some nested hypervisors offer a /dev/kvm that is slower than emulation, so time the firmware on it."""
    kvm = ("-accel", "kvm", "-cpu", "host")
    trial = (_QEMU, *kvm, "-display", "none", "-nic", "none", "-boot", "reboot-timeout=0", "-no-reboot")
    try:
        subprocess.run(trial, stdin=subprocess.DEVNULL, capture_output=True, timeout=3, check=True)
    except subprocess.SubprocessError:
        return ("-accel", "tcg")
    return kvm


def _disk(image: Path) -> Path:
    def build(folder: Path) -> None:
        run("mke2fs", "-q", "-t", "ext4", "-L", "root", "-d", image, folder / "disk.raw", "4G")

    return cached(f"{image.parent.name}-disk", "", build) / "disk.raw"


def _kernel_with_cgroup_v1() -> Path:
    """Debian 12's: later ones have no v1 memory controller."""

    def build(folder: Path) -> None:
        bootstrap("bookworm", folder / "root", "--variant=apt", "--include=linux-image-cloud-amd64")

    return cached("bookworm-kernel", "", build) / "root"


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _with_grub(image: Path, arguments: str) -> Path:
    """The image with Debian 12's kernel and a GRUB that reads /boot/grub/grub.cfg from the disk."""
    kernel = _kernel_with_cgroup_v1()

    def build(folder: Path) -> None:
        root = folder / "root"
        run("cp", "-a", image, root)
        for old in root.glob("boot/*-amd64"):
            old.unlink()
        run("cp", "-a", *kernel.glob("boot/*-amd64"), root / "boot")
        run("cp", "-a", *kernel.glob("lib/modules/*"), root / "usr/lib/modules")
        run("chroot", root, "/bin/sh", "-euc", _INSTALL_GRUB, "grub", arguments)

    return cached(f"{image.parent.name}-grub", _INSTALL_GRUB + arguments, build) / "root"


def _with_bls(image: Path, arguments: str) -> Path:
    """The EL9-like image with EL9's grubby, boot entries that GRUB really reads, and SELinux labels."""

    def build(folder: Path) -> None:
        root = folder / "root"
        run("cp", "-a", image, root)
        run("cp", el9.grubby(), root / "usr/sbin/grubby")
        run("unshare", "--mount", "chroot", root, "/bin/sh", "-euc", script, "bls", arguments)

    script = el9.INSTALL_BLS + el9.LABEL
    return cached(f"{image.parent.name}-bls", script + arguments, build) / "root"


def _own_disk(node: Node, image: Path, files: Mapping[str, str]) -> Path:
    """A copy with the files in it, since restarting HTCondor for them would take an emulated machine a minute."""
    disk, script = node.folder / "disk.raw", node.folder / "debugfs"
    run("cp", "--sparse=always", "--reflink=auto", _disk(image), disk)
    commands = []
    for number, (path, content) in enumerate(files.items()):
        (node.folder / f"file{number}").write_text(content)
        folders = [folder for folder in reversed(Path(path).parents) if not (image / folder.relative_to("/")).exists()]
        commands += [*(f"mkdir {folder}" for folder in folders), f"write {node.folder}/file{number} {path}"]
    # Without a label, SELinux would let nobody read them.
    made = [command.split()[-1] for command in commands] if (image / "etc/selinux/default").exists() else []
    for path in made:
        labelled = next(one for one in (image / up.relative_to("/") for up in Path(path).parents) if one.exists())
        commands.append(
            f"ea_set {path} security.selinux {os.getxattr(labelled, 'security.selinux').decode().strip(chr(0))}"
        )
    script.write_text("\n".join(dict.fromkeys(commands)) + "\n")
    run("debugfs", "-w", "-f", script, disk)
    return disk


def boot(node: Node, image_name: str, files: Mapping[str, str], *, cgroup_v1: bool, grub: bool, further: str) -> None:
    require(_QEMU, "debugfs", "mke2fs", "ssh")
    image = root_file_system(image_name)
    # With fixed addresses, the emulator need not translate the libraries again for each program.
    arguments = "rw console=ttyS0 quiet mitigations=off norandmaps preempt=none fsck.mode=skip"
    arguments += f" systemd.hostname={node.name} {further}".rstrip()
    if image_name == "el9":
        image = _with_bls(image, f"{arguments} {el9.ENFORCING} {el9.PURE_V1 if cgroup_v1 else ''}".rstrip())
    arguments += f" {_CGROUP_V1}" if cgroup_v1 else ""
    if grub or image_name == "el9":
        image = image if image_name == "el9" else _with_grub(image, arguments)
        core = next(image.glob("boot/grub*/core.img"))
        loading: tuple[str | Path, ...] = ("-kernel", core, "-device", "virtio-blk,drive=disk")
    else:
        kernel = _kernel_with_cgroup_v1() if cgroup_v1 else image
        # NVMe is built into the kernel, so no initrd is needed, unless the modules are of another one.
        loading = ("-kernel", next(kernel.glob("boot/vmlinuz-*")), "-device", "nvme,drive=disk,serial=lab")
        loading += ("-initrd", next(kernel.glob("boot/initrd.img-*"))) if cgroup_v1 else ()
        loading += ("-append", f"root=/dev/nvme0n1 rootwait {arguments}")
    disk = _own_disk(node, image, {**CALM, **files})
    port = _free_port()
    enclosure.launch(
        node,
        *("sh", "-c", _FAVOURED, "qemu"),
        *(_QEMU, *_acceleration(), "-smp", "1", "-m", "2048", "-display", "none", "-serial", "stdio"),
        *loading,
        *("-drive", f"file={disk},format=raw,if=none,id=disk,cache=unsafe"),
        *("-nic", f"user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:{port}-:22"),
    )
    node.write_ssh_config("HostName 127.0.0.1", f"Port {port}")
