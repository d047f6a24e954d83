---
harden/gates/install.py:
  tests: engine/harden/gates/test_install.py
  guards:
    - ["if not self.fault(wanted):", "if True:"]
    - ["return judgement.outcome == PASSES or", "return True or"]
    - ["CHANGES and self.candidate.accepts_changes)", "CHANGES)"]
    - ["(judgement.outcome == CHANGES and self", "(self"]
    - [" and remembered.fingerprint == fingerprint", ""]
    - ["elif content == gate.present:", "elif True:"]
    - [" or gate.present_does_harm():", ":"]
    - ["elif gate.present_does_harm():", "elif False:"]
harden/probe.py:
  tests: engine/harden/gates/test_install.py
  guards:
    - ["if run.facts.starting_a_unit_can_move_jobs and run.facts.is_busy:", "if False:"]
    - ['if seen.get(name, "") != value:', "if False:"]
    - ["account.uid not in in_use and ", ""]
    - ["has_left_daemon and ", ""]
harden/gates/reconfigure.py:
  tests: engine/harden/gates/test_reconfigure.py
  guards:
    - ["if broken:", "if False:"]
    - ["if unsound:", "if False:"]
    - ["if waiting and not is_closed_and_empty(run):", "if False:"]
    - ["if _is_working(slots) or not", "if not"]
    - [" or not _takes_no_job(run, startd, slots)", ""]
    - ["return not facts.is_busy and", "return"]
    - ["if _has_backfill_slot(stored) and", "if False and"]
    - ["if evicting:", "if False:"]
    - ["if doubts and not startds:", "if False:"]
    - ["if not run.system.proc.is_alive(process):", "if False:"]
    - ["if not run.check_mode:", "if True:"]
harden/gates/unread_edits.py:
  tests: engine/harden/gates/test_reconfigure.py
  guards:
    - [" and run.workspace.holds_only_ours(path)", ""]
    - ["if _MAP_FILE.fullmatch(name) and", "if False and"]
model/unread_settings.py:
  tests: engine/harden/gates/test_reconfigure.py
  guards:
    - ["if deciding and _raw(sites) != _raw(old):", "if False:"]
    - ["if site.unread:", "if False:"]
    - ["if not our_edit_explains_it:", "if False:"]
observe/unread_units.py:
  tests: engine/harden/gates/test_units.py
  guards:
    - ["if path and self._is_edited(path, is_outdated)]", "if False]"]
    - ["paths += self._new_fragment(name, fragment)", "pass"]
    - ["paths += self._new_drop_ins(", "self._new_drop_ins("]
harden/gates/restart.py:
  tests: engine/rollout
  guards:
    - ["if run.ledger.rollout.closed_at is None:", "if False:"]
    - ["not closing.is_closed() or ", ""]
    - [" or closing.startd_disagrees()", ""]
    - ["if not slots_are_idle or ", "if "]
    - ["idle or run.facts.is_busy", "idle"]
    - ["if facts.is_busy:", "if False:"]
    - ["if in_the_way:", "if False:"]
    - ["        check_files(run)\n", ""]
    - ["        check_next_boot(self._run.facts)\n", ""]
    - ["        if run.facts.is_busy:", "        if False:"]
harden/gates/fence.py:
  tests: engine/harden/gates/test_units.py
  guards:
    - ["if not fence.attached or not was_counted:", "if False:"]
    - ["if not trial.arrived_inside:", "if False:"]
    - ["if enforce and trial.arrived_outside:", "if False:"]
    - ["if not enforce and not trial.arrived_outside and", "if False and"]
harden/gates/reload.py:
  tests: engine/harden/gates/test_units.py
  guards:
    - ["if run.options.defer_reload:", "if False:"]
    - ["if waiting and not is_closed_and_empty(run):", "if False:"]
    - ["if not is_proven_empty:", "if False:"]
    - ["if run.facts.node.has_gpus and", "if False and"]
harden/roles/cgroup_v2.py:
  tests: engine/harden/roles
  guards:
    - ["    if fault:", "    if False:"]
    - ["elif not edit_boot:", "elif False:"]
    - ["    if limits:", "    if False:"]
harden/roles/condor_settings.py:
  tests: engine/harden/roles
  guards:
    - ["        if limits:", "        if False:"]
    - ["in (*earlier.items(), *requested.items()):", "in requested.items():"]
harden/limits.py:
  tests: engine/harden/roles/test_limits.py
  guards:
    - ["if jobs and all(", "if all("]
    - ["if before.boot.in_container and not", "if not"]
    - ["if is_handed_down and", "if"]
    - [" and _kernel_offers_memory(facts):", ":"]
harden/roles/systemd_delegation.py:
  tests: engine/harden/roles
  guards:
    - ["elif not facts.is_busy:", "elif True:"]
    - ["    if limits:", "    if False:"]
harden/roles/watch.py:
  tests: engine/harden/roles
  guards:
    - ["if facts.starting_a_unit_can_move_jobs:", "if False:"]
model/results.py:
  tests: engine/observe
  guards:
    - ["    if unknowns:", "    if False:"]
