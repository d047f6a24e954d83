---
# By file, the unit tests that cover it, and each guard as [its code, the code without it].
ownership/attribute.py:
  tests: engine/ownership engine/repair
  guards:
    - ["set() if unknowns else family", "family"]
    - ["if self.unknowns:", "if False:"]
    - ["if starter.doubt or (tree.base", "if (tree.base"]
    - [" or starter.is_named_by(tree.key):", ":"]
    - ["(tree.base, tree.key) in occupied.get(starter.pid, ()) or ", ""]
    - ["starter.pid not in occupied and starter.shares_slot_with(tree.key)", "False"]
    - ["*keepers.keys() - set(owners), ", ""]
    - [", *(one.pid for one in placed_by_root)}", "}"]
    - ["set(owners), *placed_by_root]", "set(owners)]"]
    - [" or pid in own_line", ""]
    - [" and all(daemon.exe != SCHEDD for daemon in services[place])", ""]
    - [" and all(process.uid != 0 for process in others.get(place, ()))", ""]
    - [" and p.pid not in from_daemons", ""]
    - ["daemons = outside_trees(census.programs, trees)", "daemons = census.programs"]
ownership/witnesses.py:
  tests: engine/ownership
  guards:
    - ["if payloads and keeper.pid not in recognised:", "if False:"]
    - ["if strangers and names.STARTD not in running:", "if False:"]
    - ["if unserved:", "if False:"]
    - [" or keeper.pid in of_startd]", "]"]
    - ["if main and main.uid != 0:", "if False:"]
    - ["if node.has_condor and node.unit is None", "if False"]
ownership/starters.py:
  tests: engine/rules/test_sites.py
  guards:
    - [" and program.folder in _SYSTEM_FOLDERS", ""]
ownership/family.py:
  tests: engine/ownership
  guards:
    - ["process.started < than", "process.started <= than"]
ownership/trees.py:
  tests: engine/ownership
  guards:
    - ["if cgroup.by_systemd or ", "if "]
    - ["and foreign.isdisjoint(names.lineage(cgroup.parent))", ""]
system/pin.py:
  tests: engine/system/test_pins.py
  guards:
    - ["if is_same(process):", "if True:"]
    - ["if self._is_same(self.process):", "if True:"]
system/cgroups.py:
  tests: engine/system/test_cgroups.py
  guards:
    - [" and os.fstat(top).st_ino == cgroup.inode", ""]
    - ["if not may_go_on():", "if False:"]
    - ["if may_go_on():", "if True:"]
repair/gate.py:
  tests: engine/repair
  guards:
    - ["            self.judge_again()\n", ""]
    - ["() if self.unknowns else self.remaining", "self.remaining"]
    - ["and self._is_same_job(strays)", ""]
    - ["and not reason_to_spare(strays, self._node, self._ownership, observer.policy)", ""]
    - [" or self._observer.policy.exempt_accounts", ""]
    - [" or not self.is_unclaimed(strays)", ""]
    - [" or starter_born", ""]
    - [" or _is_roots(proc, process)", ""]
    - ["if inside:", "if True:"]
    - ["lambda: self.is_stale(tree)", "lambda: True"]
    - ["if not tree.key.startswith(names.flatten(names.PROBE_FOLDER_PREFIX)):", "if False:"]
repair/plan.py:
  tests: engine/repair
  guards:
    - ["        if strays.tree:\n", "        if False:\n"]
    - ["if not policy.job_only_accounts.match(account):", "if False:"]
    - ["if could_be_owned(strays, node, ownership):", "if False:"]
    - ["return strays.exemption(node, policy)", "return None"]
    - [' or any(unknown.part == "accounts" for unknown in facts.node.unknowns)', ""]
    - [" and not options.suspects:", " and False:"]
    - ["key_of(strays) not in options.only_keys", "False"]
    - ["or _too_young(_age(facts, strays), facts.policy)", ""]
    - ["if len(plan.end) > options.max_jobs:", "if False:"]
    - ["facts.policy.exemption(owners, [tree.path])", "None"]
    - ["tree.is_populated and tree.id not in emptied", "False"]
    - ["or _too_young(_tree_age(facts, tree), facts.policy)", ""]
    - [" and not cgroup.pids and _is_condors", " and _is_condors"]
    - [" and _is_condors(cgroup, facts)", ""]
repair/orphans.py:
  tests: engine/repair
  guards:
    - ["if check_mode or not repairs:", "if not repairs:"]
    - ["record(observer.system.deadline, observer.system.files, repairs)", "pass"]
    - ["gate.send(SIGSTOP)", "pass"]
repair/run.py:
  tests: engine/repair
  guards:
    - ["policy.check_exemptions(facts.node.absent_exemptions)", "pass"]
harden/gates/install.py:
  tests: engine/harden/gates/test_install.py
  guards:
    - ["if not self.fault(wanted):", "if True:"]
    - ["return judgement.outcome == PASSES or", "return True or"]
    - ["CHANGES and self.candidate.accepts_changes)", "CHANGES)"]
    - ["(judgement.outcome == CHANGES and self", "(self"]
    - [" and remembered.fingerprint == fingerprint", ""]
    - ["else content == gate.present:", "else True:"]
    - ["elif gate.present_does_harm() or", "elif False or"]
harden/probe.py:
  tests: engine/harden/gates/test_install.py
  guards:
    - ["if run.facts.starting_a_unit_can_move_jobs and run.facts.is_busy:", "if False:"]
    - ['if seen.get(name, "") != value:', "if False:"]
    - ["account.uid not in in_use and ", ""]
harden/gates/reconfigure.py:
  tests: engine/harden/gates/test_reconfigure.py
  guards:
    - ["if broken:", "if False:"]
    - ["if doubt:", "if False:"]
    - ["if evicting:", "if False:"]
    - ["if doubts and not startds:", "if False:"]
    - ["if not proc.is_alive(process):", "if False:"]
    - ["() if run.check_mode else due", "due"]
harden/gates/closing.py:
  tests: engine/rollout
  guards:
    - [" and reached.isdisjoint((name, EVERYTHING))", ""]
    - ["if not clock.wait_for(self.is_closed, _READ_BACK_SECONDS):", "if False:"]
    - ['if any(slot.is_draining or slot.activity == "Retiring" for slot in self.slots()):', "if False:"]
harden/gates/restart.py:
  tests: engine/rollout
  guards:
    - ["if run.ledger.rollout.closed_at is None:", "if False:"]
    - [" or not closing.is_closed()", ""]
    - [" or closing.startd_disagrees()", ""]
    - ["if not idle or ", "if "]
    - ["idle or run.facts.is_busy", "idle"]
    - ['"it has running jobs" if run.facts.is_busy else ', ""]
    - ["idle or run.facts.is_busy else obstacle(run.facts)", "idle or run.facts.is_busy else None"]
    - ["            check_files(run)", "            pass"]
    - ["        check_next_boot(self._run.facts)\n", ""]
    - ["        if run.facts.is_busy:", "        if False:"]
harden/gates/reload.py:
  tests: engine/harden/gates/test_units.py
  guards:
    - ["if run.options.defer_reload:", "if False:"]
    - ["if run.facts.node.has_gpus and", "if False and"]
harden/roles/cgroup_v2.py:
  tests: engine/harden/roles
  guards:
    - ["    if fault:", "    if False:"]
    - ["elif not edit_boot:", "elif False:"]
harden/roles/systemd_delegation.py:
  tests: engine/harden/roles
  guards:
    - ["elif not facts.is_busy:", "elif True:"]
harden/roles/watch.py:
  tests: engine/harden/roles
  guards:
    - ["if facts.starting_a_unit_can_move_jobs:", "if False:"]
model/results.py:
  tests: engine/observe
  guards:
    - ["    if unknowns:", "    if False:"]
plugin_utils/_exemptions.py:
  tests: test_safeguards.py
  guards:
    - [' if absent else ""', ' if False else ""']
plugin_utils/_variables.py:
  tests: test_safeguards.py
  guards:
    - ["if mistyped:", "if False:"]
plugin_utils/_rollout/choose.py:
  tests: test_choose.py
  guards:
    - ["elif full := self.full_bound(host):", "elif full := None:"]
    - ["self.closed_in[group.name] += host in group.hosts", "pass"]
    - ["{*unseen, *(", "{*("]
    - ["if culprits:", "if False:"]
plugin_utils/_pool/machines.py:
  tests: test_inventory.py
  guards:
    - ["_HOST_NAME.fullmatch(name) is not None and ", ""]
    - [" and _MEANS_MORE.fullmatch(name) is None", ""]
plugin_utils/_scope.py:
  tests: test_scope.py
  guards:
    - ["if others:", "if False:"]
    - ['if is_sliced and playbook == "rollout":', "if False:"]
    - ['if is_sliced and playbook == "repair" and not given:', "if False:"]
rollout/steps.py:
  tests: engine/rollout
  guards:
    - ["        if not self.notes.asked:", "        if True:"]
    - ["reason = self.request.reason or next", "reason = next"]
    - [" or next(unread, None)", ""]
    - [" or is_upgraded", ""]
    - ["        if harm:\n            self._reject(harm)\n            return\n", ""]
    - ["if not self.closing.closed_by_another(closed_by_us=False):", "if False:"]
rollout/soak.py:
  tests: engine/rollout/test_soak.py
  guards:
    - ["if run.owner != excused", "if True"]
    - ["if _chance_of(len(failed), runs, share) > _BY_CHANCE:", "if False:"]
    - ["if run.pid in in_cgroup or not needs_cgroups", "if True"]
    - ["if needs_cgroups and outside else None", "if False else None"]
rollout/verify.py:
  tests: engine/rollout/test_soak.py
  guards:
    - ["if one.failure or one.pid not in unexplained", "if True"]
rollout/revert.py:
  tests: engine/harden/test_ledger.py
  guards:
    - ["    if unmarked:", "    if False:"]
    - [" or not accounts]", "]"]
explain/runs.py:
  tests: engine/explain/test_cases.py
  guards:
    - [" and self.starter_status == 0 and not self.troubles", " and not self.troubles"]
    - [" == 0 and not self.troubles", " == 0"]
    - [" and self.started is not None\n\n", "\n\n"]
base/secrets.py:
  tests: engine/base/test_secrets.py
  guards:
    - ['if _TAKES_SECRET.match(before) and "=" not in before:', "if False:"]
    - ["part if plain else HIDDEN", "part"]
