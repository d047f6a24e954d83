---
model/results.py:
  tests: engine/observe
  guards:
    - ["    if unknowns:", "    if False:"]
plugin_utils/_exemptions.py:
  tests: test_safeguards.py
  guards:
    - [' if absent else ""', ' if False else ""']
plugin_utils/_variables.py:
  tests: test_safeguards.py
  guards:
    - ["if mistyped:", "if False:"]
plugin_utils/_scope.py:
  tests: test_scope.py
  guards:
    - ["if others:", "if False:"]
    - ['if is_sliced and playbook == "rollout":', "if False:"]
    - ['if is_sliced and playbook == "repair" and not given:', "if False:"]
base/harmless.py:
  tests: engine/base/test_secrets.py
  guards:
    - ['if _TAKES_SECRET.match(before) and "=" not in before:', "if False:"]
    - ["part if plain else HIDDEN", "part"]
