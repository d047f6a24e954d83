"""Seeded mishaps on a pool of fake nodes: kills, repeated steps, two controllers, nodes that vanish, and holds."""

import json
import os
import random
from collections import Counter

import pytest
from _engine.base.stored import LEDGER
from _engine.command.guard import Guard
from _engine.harden.by_hand import set_hold
from _engine.harden.run import RunOptions
from _engine.model import closing_files, quarantine_ad
from _engine.rollout.claim import CLAIM
from _engine.watch.options import WatchOptions

from constructed import LEAF
from fake_pool import MAINTENANCE, Pool
from histories import add_runs

NODES, BOUND, EVENTS = 4, 2, 400
SEEDS = int(os.environ.get("ROOST_SEEDS", "6"))
FULL = {**MAINTENANCE, "max_closed": BOUND, "canary": 2, "drain_timeout": 4000}
REPEATS = [FULL, FULL, {**FULL, "clear": True}, {**FULL, "clear": True, "on_timeout": "reopen"}, {"restart": True}, {}]


class KilledError(BaseException):
    pass


def notes_of(node):
    return json.loads(node.files.texts[LEDGER])["rollout"]


class Mishaps:
    def __init__(self, pool, seed):
        self.pool, self.chance = pool, random.Random(seed)
        self.runs, self.orders, self.seen = [], [], Counter()
        self.out_of_sight = {}
        """By run, the nodes that were down or gone when it last asked them."""
        self.held_by_hand = {}
        """By node, how often it had been restarted or maintained by then."""
        self.guards = {}
        for node in pool.nodes.values():
            node.files.folders.add("/run/condor")
            node.system.systemd.journal = lambda *_: iter(())
            add_runs(node, pool.now - 86400, "alice good*40")
            self.guards[node] = Guard(node.system, WatchOptions(quarantine=True))

    def any_node(self):
        return self.chance.choice(list(self.pool.nodes.values()))

    def start_run(self):
        if len(self.runs) < 2:
            has_begun = all(notes_of(node).get("purpose") for node in self.pool.nodes.values())
            run = self.pool.start(**self.chance.choice(REPEATS if has_begun else [FULL]))
            self.out_of_sight[run] = set(run.rollout.known.lost)
            self.runs.append(run)

    def act(self, run):
        was_closed = {name for name, node in self.pool.nodes.items() if node.is_closed}
        quarantines = [node.files.texts.get(quarantine_ad.FILE) for node in self.guards]
        name, errand = next(run.acts, (None, None))
        assert quarantines == [node.files.texts.get(quarantine_ad.FILE) for node in self.guards]
        if run.rollout.ending:
            self.runs.remove(run)
            self.check_ending(run.rollout.ending)
        if errand is None:
            return
        node = self.pool.nodes[name]
        self.orders += [(node, arguments) for _, arguments in run.sent if "order" in arguments]
        run.sent.clear()
        if node.is_closed and name not in was_closed:
            self.seen["closings"] += 1
            hosts = run.first_looks.keys() | run.rollout.known.lost
            assert len((was_closed & hosts) | self.out_of_sight[run] | {name}) <= BOUND
        if node.is_reachable:
            self.out_of_sight[run].discard(name)
        elif not errand.order:
            self.out_of_sight[run].add(name)

    def go_on(self):
        if not self.runs:
            self.start_run()
        run = self.chance.choice(self.runs)
        for _ in range(self.chance.randint(1, 6)):
            if run in self.runs:
                self.act(run)

    def kill_between_acts(self):
        if self.runs:
            self.runs.remove(self.chance.choice(self.runs))
            self.pool.now += 1801

    def kill_within_a_step(self):
        """Just before one of the next writes to a node."""
        left = self.chance.randint(1, 8)

        def dying(staged):
            def write(path, *arguments, **options):
                nonlocal left
                left -= path != CLAIM
                if not left:
                    raise KilledError
                return staged(path, *arguments, **options)

            return write

        if not self.runs:
            return
        run = self.chance.choice(self.runs)
        with pytest.MonkeyPatch.context() as patch:
            for node in self.pool.nodes.values():
                patch.setattr(node.files, "staged", dying(node.files.staged))
            try:
                for _ in range(10):
                    if run in self.runs:
                        self.act(run)
            except KilledError:
                self.seen["killed in a step"] += 1
                self.runs.remove(run)
                self.pool.now += 1801

    def repeat_a_step(self):
        """One that the node has answered."""
        if self.orders:
            node, arguments = self.chance.choice(self.orders[-10:] + self.orders)
            if arguments["order"]["attempt"] < notes_of(node).get("attempt", 0):
                before = node.site_files()
                assert (node.call(arguments)["stale"], node.site_files()) == (True, before)
                self.seen["repeated"] += 1

    def let_claims_lapse(self):
        """Also those of a run that goes on."""
        self.pool.now += 1801

    def start_or_end_a_job(self):
        node = self.any_node()
        if node.condor.busy:
            node.end_job()
        elif node.takes_jobs:
            node.start_job()

    def vanish(self):
        node = self.any_node()
        node.is_reachable = False
        node.is_in_inventory = self.chance.random() < 0.5

    def come_back(self):
        for node in self.pool.nodes.values():
            node.is_reachable = node.is_in_inventory = True

    def break_or_mend_the_tasks(self):
        self.any_node().tasks_fail = self.chance.random() < 0.4

    def close_or_open_by_hand(self):
        node = self.any_node()
        if self.held_by_hand and self.chance.random() < 0.7:
            node = self.chance.choice(list(self.held_by_hand))
        others_holds = (notes_of(node), node.is_closed, node.files.texts.get(quarantine_ad.FILE))
        if self.held_by_hand.pop(node, None):
            set_hold(node.system, RunOptions(), "carol", None, None)
        else:
            set_hold(node.system, RunOptions(), "carol", "bad disk", None)
            self.held_by_hand[node] = (
                node.systemd.restarts,
                node.had_tasks + (notes_of(node).get("phase") == "maintaining"),
            )
            self.seen["two holds"] += node.is_closed
        assert others_holds == (notes_of(node), node.is_closed, node.files.texts.get(quarantine_ad.FILE))

    def swallow_jobs(self):
        node = self.any_node()
        if node.takes_jobs:
            add_runs(node, self.pool.now, "alice killed*8")
            self.pool.now += 11
        was_closed = node.is_closed
        self.guards[node].make_round()
        assert node.is_closed >= was_closed
        self.seen["quarantined"] += quarantine_ad.refuses(node.files.texts[quarantine_ad.FILE], self.pool.now)

    def check_hold(self, node):
        is_held = node in self.held_by_hand
        assert (closing_files.settings_file("person") in node.files.texts) == is_held
        if is_held:
            restarts, tasks = self.held_by_hand[node]
            assert (node.takes_jobs, node.had_tasks <= tasks) == (False, True)
            assert node.systemd.restarts == restarts or notes_of(node)["phase"] in ("restoring", "halted", "enlisted")

    def has_evidence(self, node):
        has_restarted = node.has_delegation and node.placement[10] == LEAF
        return node.had_tasks > 0 and has_restarted and (node.takes_jobs or node in self.held_by_hand)

    def check_ending(self, ending):
        if "Another rollout" in ending.reason_to_fail:
            self.seen["kept out"] += 1
        for name in ending.progress["stages"]["done"]:
            assert notes_of(self.pool.nodes[name])["phase"] == "done"

    def check_nodes(self):
        for node in self.pool.nodes.values():
            phase = notes_of(node).get("phase")
            self.seen[phase] += 1
            assert phase != "done" or self.has_evidence(node)
            assert node.earlier_hardening.items() <= node.files.texts.items()
            assert node.evictions == 0
            self.check_hold(node)

    def happen(self):
        weights = {
            self.go_on: 40,
            self.start_or_end_a_job: 10,
            self.repeat_a_step: 6,
            self.start_run: 3,
            self.kill_within_a_step: 3,
            self.come_back: 3,
            self.break_or_mend_the_tasks: 3,
            self.close_or_open_by_hand: 3,
            self.swallow_jobs: 2,
            self.let_claims_lapse: 2,
            self.kill_between_acts: 1,
            self.vanish: 1,
        }
        self.chance.choices(list(weights), list(weights.values()))[0]()
        self.check_nodes()

    def calm_down(self):
        self.come_back()
        for node in self.pool.nodes.values():
            node.tasks_fail = False
            set_hold(node.system, RunOptions(), "carol", None, None)
            self.held_by_hand.pop(node, None)
            if node.condor.busy:
                node.end_job()
        return self.pool.roll_out(**FULL, clear=True, soak_jobs=0)


def test_no_bound_is_exceeded_done_has_its_evidence_and_no_hardening_is_lost(fake_node, tmp_path, monkeypatch):
    seen = Counter()
    for seed in range(SEEDS):
        print("seed", seed)
        mishaps = Mishaps(Pool(tmp_path / str(seed), NODES, monkeypatch), seed)
        for _ in range(EVENTS):
            mishaps.happen()
            if all(notes_of(node).get("phase") == "done" for node in mishaps.pool.nodes.values()):
                break
        assert len(mishaps.calm_down().progress["stages"]["done"]) == NODES
        mishaps.check_nodes()
        seen += mishaps.seen
    wanted = ("closings", "killed in a step", "repeated", "kept out", "maintaining", "restarted", "halted", "done")
    wanted += ("two holds", "quarantined")
    assert [what for what in wanted if not seen[what]] == []
