---
harden/gates/closing.py:
  tests: engine/rollout
  guards:
    - [" and reached.isdisjoint((name, EVERYTHING))", ""]
    - [" and not self._reads_back_closed():", " and False:"]
    - ["clock.wait_for(self.slots, _SILENT_SECONDS)", "pass"]
    - [" and (bool(self._commands) or self._has_its_files())", ""]
    - ["        self._check_no_other_closing()\n", ""]
    - [" and is_own_folder(run.system.files, folder):", ":"]
    - ["if reached.isdisjoint((_CLAIM_WORKLIFE, EVERYTHING)):", "if True:"]
    - ["if not has_open_slot or ", "if "]
    - [" or self._start_is_false() or ", " or "]
    - [" or (self._commands and self._is_shut())", ""]
    - ["if any(slot.is_draining for slot in slots):", "if False:"]
    - ['if any(slot.is_draining or slot.activity == "Retiring" for slot in self.slots()):', "if False:"]
plugin_utils/_rollout/choose.py:
  tests: test_rollout_choices.py
  guards:
    - ["            if full:\n", "            if False:\n"]
    - ["                choice.steps[host] = Step.CLOSE\n                self.closed.add(host)", "                choice.steps[host] = Step.CLOSE"]
    - ["self.closed = set(view.absent)", "self.closed = set()"]
    - ["elif is_surveyed:", "elif True:"]
    - ["    if culprit:", "    if False:"]
    - ["        if state.takes_no_jobs:", "        if False:"]
    - ["if state.took_no_jobs:", "if True:"]
    - ["        elif state.disruption:", "        elif False:"]
    - ["elif state.closed_by_another:", "elif False:"]
    - [" and not state.takes_no_jobs and ", " and "]
    - [" if host not in view.refused}", "}"]
    - ["if host in self.view.reopened:", "if False:"]
    - ['== "reopen" and not state.must_verify', '== "reopen"']
    - ["self.view.absent.items() if phase in UNDER_WAY]", "self.view.absent.items() if False]"]
    - ["Decision.REJECT and is_compared:", "Decision.REJECT:"]
    - ["if state.good_jobs >= options.soak_jobs]", "]"]
    - ["if for_busy_nodes and self.choice.terms.soaks:", "if False:"]
    - ['self.choice.overdue[host] = f"{reason}. It took them before the change"', "pass"]
plugin_utils/_rollout/telling.py:
  tests: test_rollout_runs.py
  guards:
    - ["set_aside(progress, known.states)", "pass"]
    - ["with_work.update(known.nodes)", "pass"]
plugin_utils/_rollout/progress.py:
  tests: test_rollout_choices.py
  guards:
    - [" or state.disruption or ", " or "]
plugin_utils/_rollout/passes.py:
  tests: test_rollout_runs.py
  guards:
    - ["elif self._is_kept_out():", "elif False:"]
    - ["if tries >= _MOST_TRIES and ", "if False and "]
    - ["        self.known.record(steps)\n        self._give_orders(steps, choice.terms", "        self._give_orders(steps, choice.terms"]
plugin_utils/_rollout/knowledge.py:
  tests: test_rollout_runs.py
  guards:
    - ["(*self.unseen, *self.lost)", "self.unseen"]
    - ["            if node.state is None:\n                node.stalled = _NOT_LOOKED_AT", "            if node.state is None:\n                pass"]
plugin_utils/_rollout/purposes.py:
  tests: test_rollout_runs.py
  guards:
    - ["    yield from _lost_tasks(state, begun, request)\n", ""]
    - ["can_be_cleared=bool(options.name)", "can_be_cleared=True"]
    - ["can_be_cleared=not only_they_open_it", "can_be_cleared=True"]
    - ["if state.purpose is None and _would_open_for_nothing(state, purpose):", "if False:"]
plugin_utils/_rollout/errands.py:
  tests: test_rollout_runs.py
  guards:
    - ["if outcome.was_unreachable or ", "if "]
    - ["if holder and has_ended(holder, ours):", "if holder:"]
plugin_utils/_rollout/desk.py:
  tests: test_rollout_runs.py
  guards:
    - ["return os.getppid() != self._playbook", "return False"]
rollout/steps.py:
  tests: engine/rollout
  guards:
    - ["if not is_claimed_by(run.system, order.run):", "if False:"]
    - ["if order.phase != status.phase_of(run):", "if False:"]
    - ["return order.attempt != (run.ledger.rollout.attempt or 0)", "return False"]
    - ["if not machine.may_take(order.phase, order.step):", "if False:"]
    - ["if not attempt.holds_closed or attempt.must_verify:", "if not attempt.holds_closed:"]
    - ["    if attempt.must_verify:\n", "    if False:\n"]
    - ["if not attempt.must_verify:", "if True:"]
    - ["    if attempt.order.reason:\n", "    if False:\n"]
    - ['if unknown.part == "config":', "if False:"]
    - [" or is_upgraded", ""]
    - ["reload_systemd(run)", "pass"]
    - ["attempt.closing.why_no_jobs() or _what_it_lacks(attempt)", "_what_it_lacks(attempt)"]
    - [" or _what_it_lacks(attempt)", ""]
    - ["if attempt.order.phase == Phase.CLOSED and (lack", "if False and (lack"]
    - ["halting.reject(attempt, verdict.reason)", "pass"]
    - ["elif verdict.decision == Decision.ACCEPT and ", "elif "]
    - [" and attempt.order.step == Step.ACCEPT", ""]
    - ["if notes.baseline is None:", "if notes.baseline is None or attempt.notes.checkpoint is None:"]
    - ["run.adopt_traces(role, with_settings=not attempt.order.render_only)", "pass"]
rollout/attempt.py:
  tests: engine/rollout
  guards:
    - ["if not machine.may_follow(order.phase, order.step, phase):", "if False:"]
rollout/claim.py:
  tests: engine/rollout
  guards:
    - ["            return earlier\n", "            pass\n"]
    - [" and not found.is_released", ""]
rollout/serve.py:
  tests: engine/rollout
  guards:
    - ["check_mode=question.replaces is None", "check_mode=True"]
rollout/halting.py:
  tests: engine/rollout
  guards:
    - ['raise RoostError(f"{reason}; {_NO_CHECKPOINT}")', "checkpoint = {}"]
    - ["if run.ledger.hold or not attempt.closing.closed_by_another(closed_by_us=False):", "if False:"]
    - ["    if attempt.must_verify:", "    if False:"]
rollout/verify.py:
  tests: engine/rollout
  guards:
    - ["if _has_unread_cron_job(run):", "if False:"]
    - [" or _is_true_of_every_job(run.facts, rule, findings)", ""]
    - ["return needs_restart(pending_steps(run))", "return False"]
rollout/revert.py:
  tests: engine/harden/test_ledger.py
  guards:
    - ["    if unmarked:", "    if False:"]
    - [" or not accounts:", ":"]
