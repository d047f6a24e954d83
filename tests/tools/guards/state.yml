---
plugin_utils/_report/observation.py:
  tests: test_state_findings.py
  guards:
    - ["return role in self.roles", "return True"]
    - ["if with_audit and self.saw_node_whole:", "if with_audit:"]
    - ['evidence.get("user") in self.blind_accounts', "False"]
    - ["role not in without_roles and not self.only_predicts", "role not in without_roles"]
plugin_utils/_report/comparison.py:
  tests: test_state_findings.py
  guards:
    - ["elif sight.scope.covers(finding):", "elif True:"]
    - ['if finding["rule"] in cut_rules:', "if False:"]
plugin_utils/_report/order.py:
  tests: test_state_order.py
  guards:
    - ['return moment.looked["uptime"] < known.looked["uptime"]', "return False"]
    - ['if moment.looked["time"] >= known.looked["time"]:', "if False:"]
    - ['if moment.looked["boot"] in known.past_boots:', "if False:"]
plugin_utils/_history/work.py:
  tests: test_state_findings.py
  guards:
    - ['return tried_again.issuperset(failure["parts"])', "return True"]
plugin_utils/_history/job_runs.py:
  tests: test_state_sums.py
  guards:
    - ["if told_in_span >= known_in_span:", "if True:"]
plugin_utils/_history/effects.py:
  tests: test_state_sums.py
  guards:
    - ["before.runs.keys() & after.runs.keys()", "before.runs.keys() | after.runs.keys()"]
