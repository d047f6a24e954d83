---
model/judge.py:
  tests: engine/model/test_judge.py
  guards:
    - ["if baseline.runs < FEWEST_RUNS:", "if False:"]
    - ["if total(now.values()).failed < FEWEST_FAILURES:", "if False:"]
    - ["baseline.get(name, Tally())", "total(baseline.values())"]
rollout/soak_decision.py:
  tests: engine/rollout/test_soak_decision.py
  guards:
    - ["look.failed >= _FAILURES_TO_HALT and case.odds.worse >= needed", "False"]
    - ["look.failed >= _FAILURES_TO_HALT and ", ""]
    - ["if case.odds.worse >= _ODDS_TO_WAIT and not case.has_seen_plenty:", "if False:"]
    - ["if not case.unjudged or case.good >= terms.jobs:", "if True:"]
    - ["if terms.is_canary and case.proven_odds.half_lost * _ODDS_TO_CLEAR_A_CANARY > 1:", "if False:"]
    - ["    if doubt:", "    if False:"]
    - ["len(look.jobs_outside) >= _JOBS_WITHOUT_CGROUP and ", ""]
    - ["and _fails_everywhere(account, before, on_others)", "and False"]
    - ["if len(tallies) > 1:", "if False:"]
rollout/soak_jobs.py:
  tests: engine/rollout/test_soak_jobs.py
  guards:
    - ["if failure_of(one) or not logs.had_no_cgroup(one)", "if True"]
    - ["if job not in outside", "if True"]
    - ["return census.job_cgroup(job.root.pid) == census.job_cgroup(job.starter.pid)", "return True"]
    - ["settled(proven, running, census.now)", "proven"]
    - ["if starter and starter.hold and not run.failure:", "if False:"]
    - ["if odds >= best_odds:", "if True:"]
    - ["if not any(failure_of(one) for one in latest):", "if False:"]
explain/patterns.py:
  tests: engine/explain/test_patterns.py
  guards:
    - ["if not by_login and not _is_beyond_chance(account, deaths, pairs, ends):", "if False:"]
    - ["not 0 <= death.ended - near[0].ended", "not death.ended - near[0].ended"]
    - ["if survivors:", "if False:"]
plugin_utils/_pool/runs.py:
  tests: test_outcomes.py
  guards:
    - ["_REFUSALS = (1006, ", "_REFUSALS = ("]
