"""The rollout's real controller over fake nodes, which take the real steps. Only Ansible is left out."""

import json
import time

from _engine.base.errors import RoostError
from _engine.base.text import as_json
from _engine.harden.run import RunOptions
from _engine.model.unit_settings import DROP_IN
from _engine.rollout.serve import serve
from ansible_collections.roost.htcondor.plugins.module_utils._engine.rollout.claim import Claimant
from ansible_collections.roost.htcondor.plugins.plugin_utils._model.task_result import TaskResult
from ansible_collections.roost.htcondor.plugins.plugin_utils._rollout.errands import FirstLook, Host, Outcome, carry_out
from ansible_collections.roost.htcondor.plugins.plugin_utils._rollout.knowledge import Inventory
from ansible_collections.roost.htcondor.plugins.plugin_utils._rollout.passes import Rollout

from constructed import STARTD
from fakes.node import FakeNode
from fakes.tools import DROP_INS
from roles import close_escapes, delegate
from rollouts import CLOSED
from tools.simulation import request

MAINTENANCE = {"name": "k7", "restart": True}


class PoolNode(FakeNode):
    """An earlier run has hardened it. It still needs the delegation, and a restart for that."""

    def __init__(self):
        super().__init__()
        self.without_delegation()
        before = self.site_files()
        close_escapes(self, job_accounts=["alice"])
        self.earlier_hardening = {
            path: text
            for path, text in self.site_files().items()
            if path.startswith("/etc") and before.get(path) != text
        }
        self.is_reachable = self.is_in_inventory = True
        self.tasks_fail = False
        self.had_tasks = self.closings = self.evictions = 0

    def restart(self):
        self.evictions += len(self.condor.busy)
        if not self.startd_lives:
            self.program(STARTD, 10, 2, "condor_startd")
        super().restart()

    def run_tasks(self):
        self.evictions += len(self.condor.busy)
        if self.tasks_fail:
            if self.startd_lives:
                self.end(STARTD)
            return Outcome("it failed")
        self.had_tasks += 1
        return Outcome()

    @property
    def is_closed(self):
        return CLOSED in self.files.texts

    @property
    def takes_jobs(self):
        return self.startd_lives and "STARTD.WITHINRESOURCELIMITS" not in self.condor.running

    @property
    def has_delegation(self):
        return any(name == DROP_IN for name in self.files.names_in(DROP_INS))

    def call(self, arguments):
        """As the module would answer."""
        was_closed = self.is_closed
        try:
            result = as_json(serve(self.system, json.loads(json.dumps(arguments)), RunOptions(), None))
        except RoostError as error:
            result = {**as_json(dict(error.result)), "failed": True, "msg": str(error), "roost_error": "node"}
        self.closings += self.is_closed and not was_closed
        return result


class Run:
    """One run of the playbook, which a test moves on act by act."""

    def __init__(self, pool, variables=(), **given):
        self.pool, self.variables = pool, list(variables)
        self.lines, self.warnings, self.sent = [], [], []
        self.outcomes = {name: {} for name in pool.nodes}
        pool.runs += 1
        hosts = [name for name, node in pool.nodes.items() if node.is_in_inventory]
        claimant = Claimant(f"run{pool.runs:04}", "root", f"controller{pool.runs}", 1, 7)
        inventory = Inventory(hosts, {"all": hosts}, pool.retired)
        self.rollout = Rollout(request(pool.folder, **given), inventory, claimant)
        self.first_looks = {name: self._first_look(pool.nodes[name]) for name in hosts}
        self.acts = self._acts()

    def _first_look(self, node):
        return FirstLook(node.is_reachable, not node.has_delegation, variables=self.variables)

    def host(self, name):
        node = self.pool.nodes[name]

        def call(arguments):
            self.sent.append((name, arguments))
            result = node.call(arguments) if node.is_reachable else {"unreachable": True, "msg": "no route"}
            return TaskResult({"result": result}, "result")

        return Host(call, self.first_looks[name], self.outcomes[name])

    def follow_up(self, name, followup):
        node = self.pool.nodes[name]
        outcome = Outcome()
        if not node.is_reachable:
            outcome = Outcome("no route", was_unreachable=True)
        elif followup == "roles":
            delegate(node)
        elif followup == "tasks":
            outcome = node.run_tasks()
        self.outcomes[name][followup] = outcome

    def _acts(self):
        rollout = self.rollout
        while not rollout.ending:
            replies = {}
            for name, errand in sorted(rollout.errands.items()):
                replies[name] = carry_out(errand, rollout.claimant, self.host(name))
                yield name, errand
                if replies[name].followup:
                    self.follow_up(name, replies[name].followup)
                    yield name, None
            planned = rollout.next_pass(replies, self.pool.now)
            self.pool.now += planned.wait
            self.lines += planned.lines
            self.warnings += planned.warnings
            yield None, None

    def until(self, condition):
        for number, _ in enumerate(self.acts):
            assert number < 2000, "the run does not end"
            if condition():
                break
        return self

    def finish(self):
        return self.until(lambda: False).rollout.ending


class Pool:
    def __init__(self, folder, count, monkeypatch):
        self.folder, self.runs, self.retired = folder, 0, []
        self.now = time.time()
        monkeypatch.setattr("_engine.system.clock.now", lambda: self.now)
        self.nodes = {f"wn{number + 1}": PoolNode() for number in range(count)}

    def start(self, **given):
        return Run(self, **given)

    def roll_out(self, **given):
        """Once the claims of killed runs have lapsed."""
        self.now += 3600
        return self.start(**given).finish()
