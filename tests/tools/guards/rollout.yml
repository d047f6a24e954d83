---
harden/gates/closing.py:
  tests: engine/rollout
  guards:
    - [" and reached.isdisjoint((name, EVERYTHING))", ""]
    - ["if not clock.wait_for(self.is_closed, _READ_BACK_SECONDS):", "if False:"]
    - ['if any(slot.is_draining or slot.activity == "Retiring" for slot in self.slots()):', "if False:"]
plugin_utils/_rollout/choose.py:
  tests: test_choose.py
  guards:
    - ["elif full := self.full_bound(host):", "elif full := None:"]
    - ["self.closed_in[group.name] += host in group.hosts", "pass"]
    - ["{*unseen, *(", "{*("]
    - ["if culprits:", "if False:"]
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
