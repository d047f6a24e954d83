---
system/pin.py:
  tests: engine/system/test_pins.py
  guards:
    - ["if is_same(process):", "if True:"]
    - ["if self._is_same(self.process):", "if True:"]
system/cgroups.py:
  tests: engine/system/test_cgroups.py
  guards:
    - [" and os.fstat(top).st_ino == cgroup.inode", ""]
    - ["if not may_remove(name):", "if False:"]
    - [" and may_remove(cgroup.name):", ":"]
repair/gate.py:
  tests: engine/repair
  guards:
    - ["            self.judge_again()\n", ""]
    - ["            if self.unknowns:\n                continue\n", ""]
    - ["if not self._is_same_job(planned, strays):", "if False:"]
    - ["not reason_to_spare(strays, self._node, self._ownership, self._observer.policy)", "True"]
    - ["if process.uid not in judged_uids:", "if False:"]
    - ["is_exempt or ", ""]
    - [" or not self._is_in_unclaimed_tree(strays)", ""]
    - ["if _may_have_new_child(proc, daemons, known_pids):", "if False:"]
    - [" or _is_roots_child(proc, process)", ""]
    - ["if is_inside:", "if True:"]
    - ["partial(self._may_remove, tree)", "lambda _: True"]
    - ["began < self._reusable_until and ", ""]
    - [" and not could_be_new", ""]
    - ["proc.is_alive(job.starter.process) and ", ""]
    - [" and proc.is_alive(job.root)", ""]
    - ["return not names.is_within(proc.cgroups(job.root.pid).get(UNIFIED, tree.path), tree.path)", "return True"]
    - ["if not tree.key.startswith(names.flatten(names.PROBE_FOLDER_PREFIX)):", "if False:"]
    - ["        self._judge_again()\n        self._each", "        self._each"]
    - ["census = self._judge_again()", "census = self._node.census"]
    - ["if self.unknowns:\n            self._remaining = []", "if False:\n            self._remaining = []"]
    - [" if not leftover.reason_to_spare]", "]"]
repair/containers.py:
  tests: engine/repair/test_containers.py
  guards:
    - ["if check_mode or not repairs:", "if not repairs:"]
    - ["record(system.deadline, system.files, repairs, facts.policy.whole_commands)", "pass"]
repair/plan.py:
  tests: engine/repair
  guards:
    - ["if suspects.tree:", "if False:"]
    - ["if not policy.job_only_accounts.match(account):", "if False:"]
    - ["if could_be_owned(suspects, node, ownership):", "if False:"]
    - ["return strays.exemption(node, policy)", "return None"]
    - [" or facts.node.unread_accounts", ""]
    - [" and not options.suspects:", " and False:"]
    - ["if not _is_reviewed(key_of(strays), options.only_keys):", "if False:"]
    - ["_too_young(_age(facts, strays), facts.policy)", "None"]
    - ["if jobs > options.max_jobs:", "if False:"]
    - ["facts.policy.exemption(owners, [tree.path])", "None"]
    - ["tree.is_populated and tree.id not in emptied", "False"]
    - ["_too_young(_tree_age(facts, tree), facts.policy)", "None"]
    - [" and not cgroup.pids and _is_condors", " and _is_condors"]
    - [" and _is_condors(cgroup, facts)", ""]
    - ["if any(process.started <= youngest for process in ownership.possible_starters):", "if False:"]
    - [" or claimants != (job.starter,):", ":"]
    - ["_reason_to_keep(facts, tree, blocked_key(facts, tree), options, emptied)", "None"]
    - ["if cgroup_rules.would_start_memory_limits(facts) and not options.accept_limits:", "if False:"]
    - ["if not _is_reviewed(container_key(leftover), options.only_keys):", "if False:"]
    - ["_too_young(facts.node.census.age(leftover.payload.root), facts.policy)", "None"]
    - ["plan.containers = []", "pass"]
repair/orphans.py:
  tests: engine/repair
  guards:
    - ["if check_mode or not repairs:", "if not repairs:"]
    - ["record(observer.system.deadline, observer.system.files, repairs, facts.policy.whole_commands)", "pass"]
    - ["gate.send(SIGSTOP)", "pass"]
repair/run.py:
  tests: engine/repair
  guards:
    - ["check_exemptions(facts)", "pass"]
