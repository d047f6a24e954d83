---
harden/gates/closing.py:
  tests: engine/harden/test_by_hand.py
  guards:
    - ["if name not in reached and EVERYTHING not in reached:", "if True:"]
    - ["    if not settings:\n        settings = _in_every_way(stored, reached)\n", ""]
    - ["elif not run.check_mode and not self._other_hold_needs_command():", "elif not run.check_mode:"]
    - ["                self._switch(earlier_files)\n", ""]
harden/gates/restart.py:
  tests: engine/harden/test_by_hand.py
  guards:
    - ["if run.ledger.hold:", "if False:"]
harden/by_hand.py:
  tests: engine/harden/test_by_hand.py
  guards:
    - ["if hold.by_command and commands is None:", "if False:"]
    - ["checked_reason(reason)", "str(reason)"]
model/condor_files.py:
  tests: engine/harden/test_by_hand.py
  guards:
    - ['.replace("$", "$(DOLLAR)")', ""]
model/closing_files.py:
  tests: engine/harden/test_by_hand.py
  guards:
    - ["as_json(hold.text)", "hold.text"]
model/quarantine.py:
  tests: engine/model/test_quarantine.py
  guards:
    - ["if odds.worse >= _ODDS * len(starts):", "if True:"]
    - ["spell.plus(Tally(good=young))", "spell"]
    - ["    if not _fails_now(runs, now):\n        return None\n", ""]
    - ["max(MANY_FAILURES, spell.good)", "MANY_FAILURES"]
    - ["if account not in failing and (", "if False and ("]
    - ["    if is_excused:\n", "    if False:\n"]
    - ["not is_the_nodes_fault and ", ""]
    - ["if case.hangs or case", "if case"]
    - ["min(LONGEST_PAUSE, 2 * pause)", "2 * pause"]
    - ["if not 0 <= now - case.changed_at < case.pause:", "if now - case.changed_at >= case.pause:"]
model/quarantine_ad.py:
  tests: engine/command/test_guard.py
  guards:
    - [' && MY.Activity == "Idle"', ""]
    - ["now < int(match[1]) < now + _FARTHEST", "int(match[1]) > 0"]
watch/quarantine.py:
  tests: engine/command/test_guard.py
  guards:
    - ["if _PLAIN_NAME.fullmatch(account):", "if True:"]
    - ["with suppress(OSError):", "if True:"]
rollout/self_closing.py:
  tests: engine/command/test_guard.py
  guards:
    - [", attempt=(before.attempt or 0) + 1", ""]
    - ["notes._replace(must_verify=True)", "notes"]
rollout/soak_decision.py:
  tests: engine/command/test_guard.py
  guards:
    - ["if others_do_well and not terms.is_canary:", "if False:"]
observe/paths.py:
  tests: engine/rules/test_held.py
  guards:
    - ["if is_safe and links", "if links"]
observe/gpus.py:
  tests: engine/rules/test_held.py
  guards:
    - ["waits.mount_id(pid, descriptor) in safe and ", ""]
observe/scratch.py:
  tests: engine/rules/test_held.py
  guards:
    - ["if not has_starter and ", "if "]
    - ["if all(clock.now() - scratch.changed > _BEING_REMOVED for scratch in found):", "if True:"]
rules/held.py:
  tests: engine/rules/test_held.py
  guards:
    - ["if facts.ownership.unknowns:", "if False:"]
repair/gpus.py:
  tests: engine/rules/test_held.py
  guards:
    - [' or repair["outcome"] == "survived"', ""]
plugin_utils/_rollout/bounds.py:
  tests: test_closing_bound.py
  guards:
    - ["if len(within) <= bound.most:", "if True:"]
