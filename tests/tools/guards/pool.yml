---
plugin_utils/_pool/machines.py:
  tests: test_inventory.py
  guards:
    - ["_HOST_NAME.fullmatch(name) is not None and ", ""]
    - [" and _MEANS_MORE.fullmatch(name) is None", ""]
plugin_utils/_pool/histories.py:
  tests: test_histories.py
  guards:
    - ["member(unparse(LeaveJobInQueue), {\"false\", \"\"}) && ", ""]
    - [" && StageInFinish =?= undefined", ""]
    - ["if len(old_jobs) == _ENOUGH_OLD_ADS:", "if old_jobs:"]
    - ["if ads and number(ads[-1], _ENDED) < since:", "if old_jobs:"]
    - ["    if reaches:", "    if True:"]
plugin_utils/_pool/runs.py:
  tests: test_histories.py
  guards:
    - ["if may_be_evicted and not ended_by_itself and", "if False and"]
