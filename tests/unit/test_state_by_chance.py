"""Random series of runs against a plain model. The terminal, the report, the page and the CSV files agree with it."""

import copy
import random
import re
import shutil
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import pytest
from ansible_collections.roost.htcondor.plugins.plugin_utils._base.hostlist import short_form
from ansible_collections.roost.htcondor.plugins.plugin_utils._report.hosts import host_part

from tools.fleet import explained, finding, host, job_exit, looked_at, orphan, refusal, repair_of, role_result
from tools.folder import DAY, HOUR, Folder, schedds_say
from tools.stranger import check_schema

NODES = [f"wn{number}" for number in range(1, 6)]
RULES = ("cgroup-v1", "delegation-off", "unit-copied")
ROLES = ("condor_settings", "watch")
USERS = ("atlas", "cms")
PRUNE_AGE = 4 * DAY


@dataclass
class Visit:
    """What one run has met on one node. A finding goes by a name that does not change with its key."""

    node: str
    time: int
    fate: str
    found: set = field(default_factory=set)
    cpu: dict = field(default_factory=dict)
    ended: list = field(default_factory=list)
    roles: dict = field(default_factory=dict)
    """Each that really ran: done, refused or failed."""
    changed: bool = False
    stage: str | None = None
    exits: set = field(default_factory=set)

    @property
    def saw(self):
        return self.fate in ("whole", "partly")


class Model:
    """It knows the true time of each visit, and nothing of clocks, keys or tables."""

    def __init__(self):
        self.tried, self.seen, self.seen_whole, self.role_ran, self.staged = {}, {}, {}, {}, {}
        self.fates, self.stages, self.cpu = {}, {}, {}
        self.standing, self.failed, self.roles_done = defaultdict(set), defaultdict(set), defaultdict(set)
        self.repairs, self.changes, self.exits, self.job_runs = set(), set(), set(), set()
        self.pruned_before = 0

    def difference(self, visit):
        """What is new, and what is resolved."""
        node, new, resolved = visit.node, set(), set()
        if visit.saw and visit.time >= self.seen.get(node, 0):
            if node in self.seen_whole:
                new = visit.found - self.standing[node]
            if visit.fate == "whole":
                resolved = self.standing[node] - visit.found - set(ROLES)
        for role, outcome in visit.roles.items():
            if visit.time < self.role_ran.get((node, role), 0):
                continue
            if outcome == "refused" and role in self.roles_done[node] - self.standing[node]:
                new = new | {role}
            if outcome == "done" and role in self.standing[node]:
                resolved = resolved | {role}
        return new, resolved

    def take(self, visit):
        node, time = visit.node, visit.time
        self.exits |= visit.exits
        if visit.stage and time >= self.staged.get(node, 0):
            self.stages[node], self.staged[node] = visit.stage, time
        if visit.fate in ("explained", "not_run"):
            return
        self.standing[node] -= self.difference(visit)[1]
        if time >= self.seen_whole.get(node, 0):
            self.standing[node] |= visit.found
        if visit.saw and time >= self.seen.get(node, 0):
            self.seen[node] = time
            if visit.fate == "whole":
                self.seen_whole[node] = time
        if time >= self.tried.get(node, 0):
            self.tried[node], self.fates[node] = time, visit.fate
        for role, outcome in visit.roles.items():
            if time >= self.role_ran.get((node, role), 0):
                self._take_role(node, role, outcome, time)
        for name, seconds in visit.cpu.items():
            self.cpu[name] = max(seconds, self.cpu.get(name, 0))
        self.repairs |= {(time, node, name) for name in visit.ended}
        if visit.changed:
            self.changes.add((time, node))

    def _take_role(self, node, role, outcome, time):
        self.role_ran[node, role] = time
        self.failed[node].discard(role)
        if outcome == "failed":
            self.failed[node].add(role)
        else:
            self.roles_done[node].add(role)
        if outcome == "refused":
            self.standing[node].add(role)

    def status(self, node):
        if self.fates[node] == "unreachable":
            return "unreachable"
        if self.failed[node]:
            return "failed"
        if self.fates[node] == "partly":
            return "unknown"
        return "findings" if self.standing[node] else "clean"

    def since_pruning(self, rows):
        return [row for row in rows if row[0] >= self.pruned_before]


def name_of(key):
    rule, _, subject = key.partition(":")
    if rule == "orphan-process":
        return int(re.search(r"slot1_(\d+)", subject)[1])
    return subject or rule


def keys(findings):
    return {one["key"] for one in findings}


def names(findings):
    return {name_of(one["key"]) for one in findings}


class Site:
    """The pool as it really is, and the runs that look at it."""

    def __init__(self, path, seed):
        self.chance = random.Random(seed)
        self.path = path
        self.folder = Folder(path / "pool")
        self.model = Model()
        self.faults = {node: set() for node in NODES}
        self.orphans = {node: {} for node in NODES}
        """By number: when it began to use its core, and its pids."""
        self.boots = dict.fromkeys(NODES, 0)
        self.job_runs, self.withheld, self.merged = [], [], []
        self.serial = 0

    @property
    def now(self):
        return self.folder.now

    def _some(self, items, share=0.5):
        return [item for item in items if self.chance.random() < share]

    def _pass_time(self):
        began = self.now
        self.folder.now += self.chance.choice([1, 60, HOUR, 7 * HOUR, DAY, DAY])
        for node in NODES:
            self.faults[node] ^= set(self._some(RULES, 0.15))
            if self.chance.random() < 0.05:
                self.boots[node] += 1
                self.orphans[node].clear()
            if self.chance.random() < 0.25:
                self.serial += 1
                self.orphans[node][self.serial] = (began, [10 * self.serial + child for child in range(9)])
            for _ in range(self.chance.randrange(3)):
                end = self.chance.randint(began + 1, self.now)
                self.job_runs.append((end, node, self.chance.choice(USERS), self.chance.random() < 0.3))

    def _orphans_on(self, node):
        found = {}
        for number, (born, pids) in self.orphans[node].items():
            found[number] = orphan(number, (self.now - born) / HOUR, self.now - born, pids, USERS[number % 2])
        return found

    def _audit(self, visit):
        if visit.fate == "unreachable":
            return {"unreachable": True, "msg": "no route"}
        if visit.fate == "not_run":
            return {}
        found = {rule: finding(rule) for rule in sorted(self.faults[visit.node])} | self._orphans_on(visit.node)
        if visit.fate == "partly":
            found = {name: found[name] for name in self._some(found)}
        visit.found = set(found)
        visit.cpu |= {name: one["evidence"]["cpu_seconds"] for name, one in found.items() if name not in RULES}
        part = looked_at(host(list(found.values())), self.now, f"boot {self.boots[visit.node]}")
        if visit.fate == "partly":
            part |= {"status": "unknown", "unknowns": [{"part": "unit", "reason": "it did not answer"}]}
        return part

    def _repair(self, visit, check_mode):
        found = self._orphans_on(visit.node)
        chosen = self._some(found, 0.7)
        if check_mode:
            return {"roost_orphan_plan": {"repairs": [repair_of(found[name], "planned") for name in chosen]}}
        visit.ended = chosen
        for name in chosen:
            visit.cpu[name] = found[name]["evidence"]["cpu_seconds"]
            del self.orphans[visit.node][name]
        return {"roost_orphan_result": {"repairs": [repair_of(found[name]) for name in chosen]}}

    def _apply_roles(self, visit, roles, check_mode):
        registered = {}
        for role in roles:
            outcome = self.chance.choice(["done", "done", "refused", "failed"])
            result = role_result(role, check_mode, findings=[refusal(role)] if outcome == "refused" else [])
            if outcome == "failed":
                result |= {"failed": True, "msg": f"{role} broke"}
            elif outcome == "done":
                result["changes"] = ["edit a file"]
                if check_mode:
                    result["pending_steps"] = [{"role": role, "step": "restart", "reason": "it would be unread"}]
            registered[f"roost_{role}_result"] = result
            if not check_mode:
                visit.roles[role] = outcome
                visit.changed |= outcome == "done"
            if outcome == "failed":
                break
        return registered

    def _visit(self, playbook, visit, roles, check_mode):
        registered = {}
        if playbook == "repair" and visit.fate == "whole":
            registered = self._repair(visit, check_mode)
        elif playbook in ("harden", "rollout") and visit.saw:
            registered = self._apply_roles(visit, roles, check_mode)
        elif playbook == "revert" and visit.saw:
            registered = {"roost_revert_result": role_result("revert", check_mode, reverted=roles)}
            visit.roles = {} if check_mode else dict.fromkeys(roles, "done")
        return host_part(playbook, {**registered, "roost_audit_result": self._audit(visit)})

    def _explain(self, nodes):
        since = self.now - self.chance.choice([HOUR, DAY, 2 * DAY])
        in_window = [(number, run) for number, run in enumerate(self.job_runs) if run[0] >= since]
        job = None
        if in_window and self.chance.random() < 0.3:
            job = f"{self.chance.choice(in_window)[0]}.0"
            in_window = [(number, run) for number, run in in_window if f"{number}.0" == job]
        hosts, visits = {}, []
        for node in nodes:
            died = {(run[0], f"{number}.0") for number, run in in_window if run[1] == node and run[3]}
            hosts[node] = explained([job_exit(job_id, end) for end, job_id in sorted(died)], job)
            visits.append(Visit(node, self.now, "explained", exits=died))
        told = set() if job else set(in_window)
        return hosts, visits, told, {"schedds": schedds_say(self.job_runs, since, self.now, job)}

    def _make_run(self, playbook, nodes, fates):
        """Its hosts, its visits, the jobs' runs that it tells, and the rest of its request."""
        if playbook == "explain":
            return self._explain(nodes)
        check_mode = self.chance.random() < 0.25
        roles = self._some(ROLES, 0.7)
        visits = [Visit(node, self.now, self.chance.choice(fates)) for node in nodes]
        hosts = {visit.node: self._visit(playbook, visit, roles, check_mode) for visit in visits}
        request = {"check_mode": check_mode}
        if playbook in ("progress", "rollout"):
            stages = defaultdict(list)
            for visit in visits:
                stage = self.chance.choice(["waiting", "draining", "done"])
                stages[stage].append(visit.node)
                visit.stage = None if check_mode and playbook == "rollout" else stage
            request["progress"] = {"stages": stages, "cores": 8 * len(nodes), "closed_cores": 0, "draining": []}
        return hosts, visits, set(), request

    def _any_run(self):
        playbook = self.chance.choice(["audit", "harden", "repair", "rollout", "revert", "progress", "explain"])
        nodes = self._some(NODES, self.chance.choice([0.4, 1])) or NODES[:1]
        return playbook, self._make_run(playbook, nodes, ["whole"] * 5 + ["partly", "unreachable", "not_run"])

    def _take(self, visits, told):
        for visit in visits:
            self.model.take(visit)
        self.model.job_runs |= told

    def _run_here(self, playbook, run, **options):
        hosts, visits, told, request = run
        before = copy.deepcopy(self.model)
        self.folder.run(playbook, hosts, after=0, **request, **options)
        self._take(visits, told)
        self.check_run(before, visits)

    def run(self):
        self._run_here(*self._any_run())

    def audit(self, **options):
        self._run_here("audit", self._make_run("audit", NODES, ["whole"]), **options)

    def run_elsewhere(self):
        playbook, (hosts, visits, told, request) = self._any_run()
        self.serial += 1
        other = Folder(self.path / f"slice{self.serial}", self.now)
        other.run(playbook, hosts, after=0, **request)
        self.withheld.append((other.path, playbook, visits, told))

    def deliver_late(self):
        """The next run takes them in."""
        for path, _, visits, told in self.withheld:
            for dated in path.glob("report-*.json"):
                shutil.copy(dated, self.folder.path)
            self._take(visits, told)
        self.merged += self.withheld
        self.withheld = []
        self.run()

    def merge(self):
        """Some have been taken in before."""
        recent = [one for one in self.merged if one[2][0].time >= self.model.pruned_before]
        offered = self._some(self.withheld, 0.7) + self._some(recent, 0.3)
        chosen = [one for one in offered if (one[1] == "explain") == (offered[0][1] == "explain")]
        if not chosen:
            return
        chosen.sort(key=lambda one: one[2][0].time)
        before = copy.deepcopy(self.model)
        self.folder.merge(*self.chance.sample([one[0] for one in chosen], len(chosen)), after=0)
        newest = {}
        for one in chosen:
            if one in self.withheld:
                self.withheld.remove(one)
                self.merged.append(one)
                self._take(*one[2:])
            newest |= {visit.node: visit for visit in one[2] if visit.fate != "not_run"}
        self.check_run(before, list(newest.values()))

    def jump(self):
        self.folder.skew = self.chance.choice([-400, -3, 3, 400]) * DAY
        if self.chance.random() < 0.5:
            self._run_here("audit", self._make_run("audit", NODES, ["unreachable"]), prune_age=PRUNE_AGE)
            self.folder.skew = 0
            self._pass_time()
        self.audit()
        self.folder.skew = 0

    def rename(self):
        """The oldest process of each orphan exits."""
        self.deliver_late()
        self._pass_time()
        self.audit()
        self._pass_time()
        for of_node in self.orphans.values():
            for _, pids in of_node.values():
                if len(pids) > 1:
                    del pids[0]
        self.audit()

    def prune(self):
        self.deliver_late()
        self._pass_time()
        self.folder.skew = self.chance.choice([0, 400 * DAY])
        self.model.pruned_before = self.now - PRUNE_AGE
        self.audit(prune_age=PRUNE_AGE)
        self.folder.skew = 0

    def step(self):
        self._pass_time()
        steps = {self.run: 10, self.run_elsewhere: 6, self.merge: 4, self.deliver_late: 1}
        steps |= {self.jump: 1, self.rename: 1, self.prune: 1}
        self.chance.choices(list(steps), list(steps.values()))[0]()

    def check_run(self, before, visits):
        report, page, terminal = self.folder.report, self.folder.page, self.folder.terminal
        self._check_state(page)
        self._check_sums(page)
        if visits[0:1] and visits[0].fate == "explained":
            return
        counts = Counter()
        for visit in visits:
            part = report["hosts"][visit.node]
            new, resolved = before.difference(visit)
            assert names(one for one in part["findings"] if one.get("new")) == new
            assert names(part.get("resolved", ())) == resolved
            on_page = keys(page["nodes"][NODES.index(visit.node)]["result"]["findings"])
            assert keys(part.get("standing", ())) == on_page - keys(part["findings"])
            counts.update(new=len(new), resolved=len(resolved))
            for carried in part.get("standing", ()):
                assert re.search(rf"not seen to be gone\n(  .*\n)*  \w+ +{carried['rule']} on", terminal)
        said = re.search(r"(\d+) new, (\d+) resolved", terminal)
        assert (
            (counts["new"], counts["resolved"])
            == (report["summary"]["new"], report["summary"]["resolved"])
            == (page["comparison"]["new"]["total"], page["comparison"]["resolved"]["total"])
            == ((int(said[1]), int(said[2])) if said else (0, 0))
        )

    def _check_state(self, page):
        model = self.model
        nodes_by_rule = defaultdict(set)
        for node in page["nodes"]:
            name, result = node["name"], node["result"]
            assert (name, node["status"]) == (name, model.status(name))
            assert Counter(name_of(one["key"]) for one in result["findings"]) == Counter(model.standing[name])
            assert sorted(one["why"] for one in result["failures"]) == sorted(f"{r} broke" for r in model.failed[name])
            assert (result["pending"], node["seen_at"]) == ([], model.seen[name])
            stage = model.stages[name] if model.staged.get(name, -1) >= model.pruned_before else None
            assert (node["rollout"] and node["rollout"]["stage"]) == stage
            for one in result["findings"]:
                nodes_by_rule[one["rule"]].add(name)
        assert [node["name"] for node in page["nodes"]] == NODES
        shown = {cause["rule"]: cause["nodes"]["short"] for cause in page["causes"]}
        assert shown == {rule: short_form(nodes) for rule, nodes in nodes_by_rule.items()}

    def _check_sums(self, page):
        model, accounts = self.model, self.folder.csv("accounts")
        for number, user in enumerate(USERS):
            used = sum(seconds for name, seconds in model.cpu.items() if name % 2 == number)
            own_rows = [float(row["core_hours_lost"]) for row in accounts if row["account"] == user]
            assert sum(row["ever"] for row in page["lost_by_account"] if row["account"] == user) == pytest.approx(used)
            assert sum(own_rows) == pytest.approx(used / HOUR, abs=0.005 * len(own_rows) + 1e-6)
        by_week = {}
        for week in page["lost_by_week"]:
            for one in week["accounts"]:
                by_week[week["week"], one["account"]] = (round(one["seconds"] / HOUR, 2), one["repairs"])
        in_csv = {
            (row["week"], row["account"]): (float(row["core_hours_lost"]), int(row["repairs"])) for row in accounts
        }
        assert by_week == in_csv
        assert sum(int(row["repairs"]) for row in accounts) == len(model.repairs)
        assert page["repairs"]["total"] == len(self.folder.csv("repairs")) == len(model.since_pruning(model.repairs))
        assert sum(row["nodes"]["count"] for row in page["changes"]["rows"]) == len(model.since_pruning(model.changes))
        assert sum(one["count"] for one in page["exit_causes"]) == len(model.since_pruning(model.exits))
        by_day = defaultdict(lambda: [0, 0])
        for _, (end, _, _, has_failed) in model.job_runs:
            by_day[end - end % DAY][0] += 1
            by_day[end - end % DAY][1] += has_failed
        assert {day["time"]: [day["runs"], day["failed"]] for day in page["failures"]["by_day"]} == by_day


@pytest.mark.parametrize("seed", range(8))
def test_all_outputs_agree_with_the_model(tmp_path, seed):
    site = Site(tmp_path, seed)
    site.audit()
    for _ in range(40):
        site.step()
    site.deliver_late()
    check_schema(site.folder.report)
    assert site.model.cpu
    assert site.model.role_ran
