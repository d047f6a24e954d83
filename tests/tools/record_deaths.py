"""Makes jobs end in each way on a lab node of the image that is named, and keeps its logs in tests/cases."""

from __future__ import annotations

import sys

from lab import deaths, lifecycle
from lab.host import CHECKOUT

if __name__ == "__main__":
    with lifecycle.temporary("wn1", lifecycle.Spec(sys.argv[1], files=deaths.SITE), await_slots=False) as node:
        deaths.prepare(node)
        version = node.run("condor_config_val CONDOR_VERSION")
        (CHECKOUT / f"tests/cases/lab-{version}.tar.xz").write_bytes(deaths.packed_logs(node, deaths.plant_all(node)))
