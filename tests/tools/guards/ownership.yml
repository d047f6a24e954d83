---
ownership/attribute.py:
  tests: engine/ownership engine/repair
  guards:
    - ["if self.is_in_doubt:", "if False:"]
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
    - ["if self.possible_starters:", "if False:"]
    - ["census.processes, in_services)", "census.processes, ())"]
    - ["*witnesses.about_moved_starters(moved, starters),", ""]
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
    - ["if ownership.unknowns or not alone:", "if not alone:"]
    - ["if not payload.container.has_sandbox:", "if False:"]
    - ["if any(process.started <= payload.root.started for process in elsewhere):", "if False:"]
    - ["return policy.exemption(", "return None and policy.exemption("]
ownership/jobs.py:
  tests: engine/repair
  guards:
    - ["None if is_leftover else tree, tree", "tree, tree"]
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
    - [" and program.folder in folders", ""]
    - [" and words[-1] in (program.arguments or ())[:3]", ""]
ownership/family.py:
  tests: engine/ownership
  guards:
    - ["process.started < than", "process.started <= than"]
ownership/trees.py:
  tests: engine/ownership
  guards:
    - ["if cgroup.by_systemd or ", "if "]
    - ["and foreign.isdisjoint(names.lineage(cgroup.parent))", ""]
