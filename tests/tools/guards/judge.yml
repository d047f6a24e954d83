---
rollout/soak.py:
  tests: engine/rollout/test_soak.py
  guards:
    - ["if run.owner != excused", "if True"]
    - ["if _chance_of(len(failed), runs, share) > _BY_CHANCE:", "if False:"]
    - ["if run.pid in in_cgroup or not needs_cgroups", "if True"]
    - ["if needs_cgroups and outside else None", "if False else None"]
