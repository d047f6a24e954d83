"""A real pool: a central manager with the schedd, and execute nodes that run nothing but a startd."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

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
CLOSED_FILE = "/var/lib/roost/99-roost-zz-closed.conf"
_DOOR_LOGGER = f"""
import os, time
closed = False
while True:
    if os.path.exists({CLOSED_FILE!r}) != closed:
        closed = not closed
        with open("/run/door.log", "a") as log:
            print(time.time(), file=log)
    time.sleep(0.05)
"""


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
    manager = _join(manager_name, 1, Spec(next(iter(workers.values())).image), None)
    manager.wait_until("condor_q")
    nodes = [_join(name, number, spec, manager) for number, (name, spec) in enumerate(workers.items(), 2)]
    for node in nodes:
        condor.await_slots(node, manager)
    return manager, nodes


def watch_door(node: Node) -> None:
    """Have the node log the moments at which a rollout closes and opens it. Containers share one clock."""
    node.write("/srv/door.py", _DOOR_LOGGER)
    node.run("systemd-run -q --unit=door python3 /srv/door.py")


def closings(node: Node) -> list[tuple[float, float]]:
    times = [*map(float, node.run("cat /run/door.log || true").split()), float("inf")]
    return list(zip(times[::2], times[1::2], strict=False))


def most_closed_at_once(nodes: Sequence[Node]) -> int:
    spans = [span for node in nodes for span in closings(node)]
    return max((sum(start <= moment < end for start, end in spans) for moment, _ in spans), default=0)


def takes_jobs(node: Node) -> bool:
    """Also while the site's files do not parse."""
    tool = "CONDOR_CONFIG=ONLY_ENV _CONDOR_SEC_CLIENT_AUTHENTICATION_METHODS=FS condor_status"
    # A slot that is being given up shows false too.
    asked = """-constraint 'DynamicSlot =!= true && State =!= "Preempting"' -af Requirements"""
    return "false" not in node.run(f'{tool} -direct "$(head -n 1 /var/log/condor/.startd_address)" {asked}')


def master_pid(node: Node) -> str:
    return node.run("systemctl show --value -p MainPID condor")
