---
ownership/attribute.py:
  tests: engine/ownership engine/repair
  guards:
    - ["if self._is_in_doubt:", "if False:"]
    - ["if self.unknowns:", "if False:"]
    - ["not has_schedd and ", ""]
    - [" and not has_unknown_root_process", ""]
    - [" if process.pid not in seen.below_daemons]", "]"]
    - ["if seen.possible_starters:", "if False:"]
    - ["candidates - seen.started_by_root", "set(candidates)"]
    - ["if place not in seen.services:\n        return False", "if place not in seen.services:\n        return True"]
ownership/claims.py:
  tests: engine/ownership engine/repair
  guards:
    - ["if starter.doubt:", "if False:"]
    - ["if starter.is_named_by(tree.key):", "if False:"]
    - ["if (tree.base, tree.key) in occupied:", "if False:"]
    - ["not occupied and starter.shares_slot_with(tree.key)", "False"]
ownership/process_map.py:
  tests: engine/ownership engine/repair
  guards:
    - ["pids.update(self.family.nearest_ancestors(other_keepers))", "pass"]
    - ["{process.pid for process in roots_in_trees}", "set()"]
    - ["pids.update(self.family.nearest_ancestors(roots_in_trees))", "pass"]
    - [" or pid in ours", ""]
    - ["outside_trees(census.programs, self.trees)", "census.programs"]
    - ["census.processes, in_services)", "census.processes, ())"]
ownership/blocked.py:
  tests: engine/repair
  guards:
    - ["if not is_older_than_claimants(facts, tree):", "if False:"]
    - ["if tree.is_invalid or tree.leaf:", "if False:"]
ownership/containers.py:
  tests: engine/repair/test_containers.py
  guards:
    - [" if payload.starter_in(node.census) is None]", "]"]
    - ["starter.started <= self.root.started", "starter.started < self.root.started"]
    - ["if ownership.unknowns or not without_starter:", "if not without_starter:"]
    - ["if not payload.container.has_sandbox:", "if False:"]
    - ["if any(process.started <= payload.root.started for process in elsewhere):", "if False:"]
    - ["return policy.exemption(", "return None and policy.exemption("]
ownership/jobs.py:
  tests: engine/repair
  guards:
    - ["return None, tree", "return tree, tree"]
ownership/doubts.py:
  tests: engine/ownership
  guards:
    - ["doubts += _about_moved_starters(seen)", "pass"]
    - ["if possible_jobs:", "if False:"]
    - ["if strangers and names.STARTD not in running:", "if False:"]
    - ["if unserved:", "if False:"]
    - ["if keeper.pid in startd_and_below:", "if False:"]
    - ["if main and main.uid != 0:", "if False:"]
    - ["elif node.has_condor and not seen.processes_of(names.STARTD):", "elif False:"]
ownership/starters.py:
  tests: engine/rules/test_sites.py
  guards:
    - [" and program.folder in folders", ""]
    - [" and words[-1] in program.arguments[:3]", ""]
ownership/family.py:
  tests: engine/ownership
  guards:
    - ["process.started < first_start", "process.started <= first_start"]
ownership/trees.py:
  tests: engine/ownership
  guards:
    - ["if cgroup.by_systemd or ", "if "]
    - ["if foreign.isdisjoint(names.lineage(cgroup.parent)):", "if True:"]
