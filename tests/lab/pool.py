"""A real pool: a central manager with the schedd, and execute nodes that run nothing but a startd."""

from __future__ import annotations

from collections.abc import Mapping

from . import condor, container, lifecycle
from .lifecycle import Spec
from .node import Node

# The network exists only inside the manager's container.
_NETWORK = "192.0.2"
_POOL = """
DAEMON_LIST = MASTER {daemons}
CONDOR_HOST = {network}.1
NETWORK_INTERFACE = {network}.{number}
ENABLE_IPV6 = false
SEC_DEFAULT_AUTHENTICATION_METHODS = FS, CLAIMTOBE
SEC_CLIENT_AUTHENTICATION_METHODS = FS, CLAIMTOBE
ALLOW_DAEMON = *
ALLOW_NEGOTIATOR = *
ALLOW_ADMINISTRATOR = *
"""
_HELD_BACK = "/etc/systemd/system/condor.service.d/network.conf"


def _join(name: str, number: int, spec: Spec, manager: Node | None) -> Node:
    daemons = "STARTD" if manager else "COLLECTOR NEGOTIATOR SCHEDD"
    files = {
        "/etc/condor/config.d/20-pool": _POOL.format(daemons=daemons, network=_NETWORK, number=number),
        _HELD_BACK: "[Unit]\nConditionPathExists=/sys/class/net/pool\n",
    }
    node = lifecycle.start(name, Spec(spec.image, files=files | spec.files), await_slots=False)
    container.connect(manager or node, node, f"{_NETWORK}.{number}")
    node.run("systemctl start condor")
    return node


def start_pool(manager_name: str, workers: Mapping[str, Spec]) -> tuple[Node, list[Node]]:
    manager = _join(manager_name, 1, Spec(), None)
    manager.wait_until("condor_q")
    nodes = [_join(name, number, spec, manager) for number, (name, spec) in enumerate(workers.items(), 2)]
    for node in nodes:
        condor.await_slots(node, manager)
    return manager, nodes
