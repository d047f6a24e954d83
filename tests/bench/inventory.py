"""The inventory plugin, on an answer of the collector's that is already in memory."""

from __future__ import annotations

import json
import sys
import tempfile

from lab.host import LabError, run

from .figures import Figure, Figures

_SLOTS = 64
_FILE = """
plugin: roost.htcondor.collector
pool: unused
attributes: [Rack]
keyed_groups: [{key: htcondor_attributes.Rack, prefix: rack}]
"""
_LOAD = """
import json, os, resource, sys, time
os.environ["CONDOR_CONFIG"] = "ONLY_ENV"
import classad2, htcondor2
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible.plugins.loader import init_plugin_loader
path, machines, slots = sys.argv[1], *map(int, sys.argv[2:])
shared = 'CondorVersion="$CondorVersion: 24.0.8 $"; OpSysAndVer="AlmaLinux9"; TotalCpus=64.0; RoostStatus="clean"'
texts = (f'[Machine="wn{n}.example.org"; MyAddress="<{n}>"; Rack="r{n // 40}"; {shared}]' for n in range(machines))
answer = [classad2.ClassAd(text) for text in texts for _ in range(slots)]
htcondor2.Collector = lambda pool: type("Answering", (), {"query": lambda *_: answer})()
init_plugin_loader()
before, started = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
hosts = InventoryManager(DataLoader(), [path]).get_hosts()
took = time.perf_counter() - started
print(json.dumps([len(hosts), took, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024]))
"""


def _load(machines: int) -> tuple[float, float]:
    with tempfile.NamedTemporaryFile("w", suffix=".htcondor.yml") as file:
        print(_FILE, file=file, flush=True)
        hosts, took, memory = json.loads(run(sys.executable, "-c", _LOAD, file.name, str(machines), str(_SLOTS)))
    if hosts != machines:
        raise LabError(f"the benchmark is void: {hosts} hosts from {machines} machines")
    return took, memory


def inventory() -> Figures:
    (few, _), (many, memory) = _load(500), _load(5000)
    yield Figure(f"500 machines of {_SLOTS} slots", few, "s")
    yield Figure(f"5,000 machines of {_SLOTS} slots", many, "s", 10)
    yield Figure("memory beyond the answer", memory, "MB", 300)
    yield Figure("time for each machine, of 5,000 over that of 500", many / few / 10, "x", 1.25)
