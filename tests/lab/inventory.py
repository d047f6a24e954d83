"""The Ansible inventory of the running nodes."""

from __future__ import annotations

import json
from pathlib import Path

from .host import state_dir
from .node import running_nodes


def path() -> Path:
    return state_dir() / "inventory.json"


def write() -> None:
    hosts = {
        node.name: {
            "ansible_ssh_args": "",
            "ansible_ssh_common_args": f"-F {node.ssh_config}",
            "ansible_python_interpreter": "/usr/bin/python3",
            "ansible_pipelining": True,
            "ansible_timeout": 120,
        }
        for node in running_nodes()
    }
    path().parent.mkdir(parents=True, exist_ok=True)
    path().write_text(json.dumps({"nodes": {"hosts": hosts}}, indent=2) + "\n")
