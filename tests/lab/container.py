"""Nodes as systemd-nspawn containers: fast, with a real cgroup tree but the host's kernel."""

from __future__ import annotations

from pathlib import Path

from . import enclosure
from .host import require, run, wait_for
from .image import root_file_system
from .node import Node

# All of these mounts are private, and vanish with the container.
_BOOT = """
cd "$1"
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t tmpfs tmpfs /run
mount -t overlay overlay -o "lowerdir=$2,upperdir=upper,workdir=work" root
exec systemd-nspawn --boot --quiet --console=pipe --directory=root --machine="$3" --register=no --keep-unit \
    --private-network --link-journal=no --resolv-conf=off --timezone=off --bind=/dev/fuse \
    --system-call-filter="$4"
"""


def boot(node: Node, image_name: str, files: dict[str, str]) -> None:
    require("systemd-nspawn", "unshare", "nsenter", "nc", "ssh")
    image = root_file_system(image_name)
    for folder in ("upper", "work", "root"):
        (node.folder / folder).mkdir(mode=0o755)
    for path, content in files.items():
        target = node.folder / "upper" / path.lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(content)
    calls = "add_key keyctl bpf" if image_name.endswith("-docker") else ""  # runc needs these.
    enclosure.launch(node, "unshare", "--mount", "sh", "-euc", _BOOT, "boot", node.folder, image, node.name, calls)
    init = wait_for(f"systemd on {node.name}", lambda: init_pid(node))
    node.write_ssh_config(f"ProxyCommand nsenter --target {init} --net nc 127.0.0.1 22")


def init_pid(node: Node) -> int | None:
    enclosure.ensure_alive(node)
    procs = enclosure.cgroup_of(node) / "payload/init.scope/cgroup.procs"
    for pid in procs.read_text().split() if procs.exists() else ():
        try:
            status = Path(f"/proc/{pid}/status").read_text()
        except OSError:
            continue
        if any(line.startswith("NSpid:") and line.endswith("\t1") for line in status.splitlines()):
            return int(pid)
    return None


def connect(hub: Node, node: Node, address: str) -> None:
    """Put a node on a bridge that lives inside the hub, so that the host's network is never touched."""
    require("ip")
    if node == hub:
        hub.run(f"ip link add pool type bridge; ip address add {address}/24 dev pool; ip link set pool up")
        return
    port = "port" + address.rpartition(".")[2]
    inside_hub = ("nsenter", "--target", str(init_pid(hub)), "--net", "ip", "link")
    run(*inside_hub, "add", port, "type", "veth", "peer", "name", "pool", "netns", str(init_pid(node)))
    run(*inside_hub, "set", port, "master", "pool", "up")
    node.run(f"ip address add {address}/24 dev pool; ip link set pool up")
