---
harden/gates/closing.py:
  tests: engine/rollout
  guards:
    - [" and reached.isdisjoint((name, EVERYTHING))", ""]
    - ["if not self._reads_back_closed():", "if False:"]
    - ["clock.wait_for(self.slots, _SILENT_SECONDS)", "pass"]
    - [" and (bool(self._commands) or self._has_its_files())", ""]
    - ["        self._check_no_other_closing()\n", ""]
    - [" if is_own_folder(run.system.files, folder)", ""]
    - ["if not has_open_slot or ", "if "]
    - [" or self._start_is_false() or ", " or "]
    - [" or (self._commands and self._is_shut())", ""]
    - ["if any(slot.is_draining for slot in slots):", "if False:"]
    - ['if any(slot.is_draining or slot.activity == "Retiring" for slot in self.slots()):', "if False:"]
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
    - ["reason = as_json(quoted_output(self.request.reason)) or next", "reason = next"]
    - [" or next(unread, None)", ""]
    - [" or is_upgraded", ""]
    - ["reload_systemd(self.run)", "pass"]
    - ["            self._postpone(\"verdict\", reason)\n            return\n", "            pass\n"]
    - ["        if harm:\n            self._reject(harm)\n            return\n", ""]
    - ["if not self.closing.closed_by_another(closed_by_us=False):", "if False:"]
rollout/verify.py:
  tests: engine/rollout
  guards:
    - ["if _has_unread_cron_job(run):", "if False:"]
    - ["if one.failure or one.own_code or one.pid not in unexplained", "if True"]
rollout/revert.py:
  tests: engine/harden/test_ledger.py
  guards:
    - ["    if unmarked:", "    if False:"]
    - [" or not accounts]", "]"]
