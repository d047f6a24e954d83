---
plugin_utils/_options/values.py:
  tests: test_safeguards.py
  guards:
    - ["if _is_empty(name, value):", "if False:"]
    - ["if hosts_of:", "if False:"]
    - ["if stray and (", "if False and ("]
module_utils/_adapter.py:
  tests: test_modules.py
  guards:
    - ["_refuse_empty(_load_params())", "pass"]
module_utils/_repairs.py:
  tests: test_modules.py
  guards:
    - ["if stored is None:", "if True:"]
    - ["if failures:", "if False:"]
plugin_utils/_options/names.py:
  tests: test_safeguards.py
  guards:
    - ["if mistyped:", "if False:"]
plugin_utils/_options/scope.py:
  tests: test_scope.py test_safeguards.py
  guards:
    - ["if others:", "if False:"]
    - ["if tag.lower() == part or is_typo(tag.lower(), part):", "if False:"]
    - ['if is_sliced and playbook == "rollout":', "if False:"]
    - ['if is_sliced and playbook == "repair" and not given:', "if False:"]
