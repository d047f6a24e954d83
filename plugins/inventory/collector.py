# GNU General Public License v3.0 or later (see COPYING)

from __future__ import annotations

DOCUMENTATION = r"""
name: collector
short_description: The execute nodes that an HTCondor collector knows
version_added: 0.2.0
author:
  - The roost.htcondor maintainers (!UNKNOWN)
description:
  - Reads a file whose name ends in C(htcondor.yml) or C(htcondor.yaml). Each machine becomes one host, named by its
    attribute C(Machine), in the group C(htcondor_execute).
  - A host gets C(htcondor_version), C(htcondor_system), C(htcondor_cores), C(htcondor_gpus), C(htcondor_startds),
    C(htcondor_attributes) and, with what the role C(watch) publishes, C(htcondor_roost). It is put in the group
    C(roost_STATUS), and in C(roost_RULE) for each of its findings, with underscores for dashes.
  - All hosts get C(htcondor_pool), so that the playbook C(explain) asks this pool's schedds.
  - Values are never evaluated. A machine whose name is no host name is left out, with a warning.
  - If the collector cannot be asked, Ansible exits with an error. It does not go on with an empty pool.
requirements:
  - The Python package htcondor, 24.0 or later
extends_documentation_fragment:
  - ansible.builtin.constructed
  - ansible.builtin.inventory_cache
options:
  plugin:
    description: The name of this plugin.
    type: str
    required: true
    choices: [roost.htcondor.collector]
  pool:
    description: The collector, as C(HOST) or C(HOST:PORT). Of several, with commas, the first that answers counts.
    type: str
    required: true
  timeout:
    description: Seconds that the collector may take to answer. Several collectors share them.
    type: raw
    default: 60
    vars:
      - name: roost_timeout
    version_added: 0.3.0
  constraint:
    description: A ClassAd expression. A machine is included if any of its slots matches.
    type: str
  attributes:
    description: Further attributes for C(htcondor_attributes), from one slot of each machine.
    type: list
    elements: str
    default: []
  include_absent:
    description: Include machines that the collector only remembers.
    type: bool
    default: false
  include_glideins:
    description: Include pilots that run on other sites' nodes.
    type: bool
    default: false
"""

EXAMPLES = r"""
# pool.htcondor.yml
plugin: roost.htcondor.collector
pool: cm.example.org
attributes: [Rack]
groups:
  gpu_nodes: htcondor_gpus > 0
keyed_groups:
  - key: htcondor_attributes.Rack
    prefix: rack
"""

from ansible import template
from ansible.errors import AnsibleError
from ansible.plugins.inventory import BaseInventoryPlugin, Cacheable, Constructable
from ansible.utils import unsafe_proxy

from ..module_utils._engine.base.durations import seconds
from ..module_utils._engine.base.errors import RoostError
from ..module_utils._engine.base.text import listed, printable
from ..module_utils._engine.rules.catalog import RULES
from ..plugin_utils._base.ansible_values import plain
from ..plugin_utils._pool.machines import Machine, Selection, ask_collector, is_host_name
from ..plugin_utils._pool.presence import GROUP, POOLS_VARIABLE
from ..plugin_utils._report.collector import PLUGINS_FILE

_KNOWN = frozenset(("clean", "findings", "unknown", "unchecked", *(rule.id for rule in RULES)))


def _as_data(value: object) -> object:
    """Before 2.19 any text is a template unless it is marked. Since then it is the other way round."""
    if hasattr(template, "trust_as_template"):
        return value
    return unsafe_proxy.wrap_var(value)


class InventoryModule(BaseInventoryPlugin, Constructable, Cacheable):
    NAME = "roost.htcondor.collector"

    def verify_file(self, path: str) -> bool:
        return super().verify_file(path) and path.endswith(PLUGINS_FILE)

    def _selection(self) -> Selection:
        return Selection(
            constraint=plain(self.get_option("constraint")),
            attributes=plain(self.get_option("attributes")),
            include_absent=self.get_option("include_absent"),
            include_glideins=self.get_option("include_glideins"),
        )

    def _machines(self, path: str, may_read_cache: bool) -> dict[str, Machine]:
        pool = plain(self.get_option("pool"))
        selection = self._selection()
        key = self.get_cache_key(path)
        asked = repr((pool, selection))
        if self.get_option("cache") and may_read_cache:
            cached = plain(self._cache.get(key))
            if cached and cached["asked"] == asked:
                return dict(cached["machines"])
        machines = ask_collector(pool, selection, seconds("timeout", self.get_option("timeout")))
        if self.get_option("cache"):
            self._cache[key] = {"asked": asked, "machines": machines}
        return machines

    def _add(self, name: str, machine: Machine) -> None:
        self.inventory.add_host(name, GROUP)
        for part, value in machine.items():
            self.inventory.set_variable(name, f"htcondor_{part}", _as_data(value))
        published = f"{machine['roost'].get('RoostStatus')},{machine['roost'].get('RoostRules')}"
        for word in _KNOWN.intersection(published.split(",")):
            self.inventory.add_host(name, self.inventory.add_group(f"roost_{word.replace('-', '_')}"))
        strict = self.get_option("strict")
        self._set_composite_vars(self.get_option("compose"), self.inventory.get_host(name).get_vars(), name, strict)
        self._add_host_to_composed_groups(self.get_option("groups"), {}, name, strict)
        self._add_host_to_keyed_groups(self.get_option("keyed_groups"), {}, name, strict)

    def _name_the_pool(self) -> None:
        """With several pools in one inventory it is empty: one's schedds would rule out the others' nodes."""
        pool = self.get_option("pool")
        earlier = self.inventory.groups["all"].get_vars()
        is_only_pool = earlier.get("htcondor_pool", pool) == pool
        self.inventory.set_variable("all", "htcondor_pool", pool if is_only_pool else "")
        pools = earlier.get(POOLS_VARIABLE, [])
        if pool not in pools:
            self.inventory.set_variable("all", POOLS_VARIABLE, [*pools, pool])

    def parse(self, inventory: object, loader: object, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        try:
            given = self._read_config_data(path)
            unknown = [name for name in given if not self.has_option(name)]
            if unknown:
                raise RoostError(f"there is no option {listed(unknown)}")
            machines = self._machines(path, cache)
        except (RoostError, AnsibleError) as error:
            # Ansible would turn an exception into a warning, and run the playbook on no hosts.
            self.display.error(printable(f"{path}: {error}"), wrap_text=False)
            raise SystemExit(1) from error
        self.inventory.add_group(GROUP)
        self.inventory.set_variable(GROUP, "htcondor_is_whole_pool", not self.get_option("constraint"))
        self._name_the_pool()
        refused = [name for name in machines if not is_host_name(name) or name in self.inventory.groups]
        if refused:
            shown = listed(ascii(name[:60]) for name in refused)
            self.display.warning(f"{path}: left out the machines {shown}, whose names are no host names")
        for name in sorted(machines.keys() - refused):
            self._add(name, machines[name])
