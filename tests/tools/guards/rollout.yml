---
harden/gates/closing.py:
  tests: engine/rollout
  guards:
    - [" and reached.isdisjoint((name, EVERYTHING))", ""]
    - ["if not self._reads_back(self.is_closed):", "if False:"]
    - [" and not self._reads_back(self._has_read_the_opening)", " and False"]
    - ["        clock.wait_for(self.slots, _SILENT_SECONDS)\n", ""]
    - [" and (bool(self._commands) or self._has_its_files())", ""]
    - ["        self._check_no_other_closing()\n", ""]
    - [" if is_own_folder(run.system, folder)", ""]
    - ["if not has_open_slot or ", "if "]
    - [" or self._start_is_false() or ", " or "]
    - [" or (self._commands and self._is_shut())", ""]
    - ["if any(slot.is_draining for slot in slots):", "if False:"]
    - ['if any(slot.is_draining or slot.activity == "Retiring" for slot in self.slots()):', "if False:"]
harden/gates/own_folder.py:
  tests: engine/rollout/test_closing.py
  guards:
    - ["mount.kind in _ON_THE_NODE and ", ""]
    - [" and is_part_of_the_system", ""]
plugin_utils/_rollout/choose.py:
  tests: test_choose.py
  guards:
    - ["elif full := self.full_bound(host):", "elif full := None:"]
    - ["self.closed_in[group.name] += host in group.hosts", "pass"]
    - ["{*unseen, *(", "{*("]
    - ["if culprits:", "if False:"]
    - ["        if state.takes_no_jobs:", "        if False:"]
    - ["bool(state.takes_no_jobs) and state.took_no_jobs", "bool(state.takes_no_jobs)"]
rollout/steps.py:
  tests: engine/rollout
  guards:
    - ["        if not self.notes.asked:", "        if True:"]
    - ["reason = self.request.reason or next", "reason = next"]
    - [" or next(unread, None)", ""]
    - [" or is_upgraded", ""]
    - ["            self._postpone(\"verdict\", reason)\n            return\n", "            pass\n"]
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
