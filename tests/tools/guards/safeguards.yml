---
plugin_utils/_options/checks.py:
  tests: test_safeguards.py
  guards:
    - ["if _is_empty(name, value):", "if False:"]
    - ["if hosts_of:", "if False:"]
    - ["if stray and (", "if False and ("]
module_utils/_adapter.py:
  tests: test_modules.py
  guards:
    - ["_refuse_empty(_load_params())", "pass"]
module_utils/_policy.py:
  tests: test_modules.py
  guards:
    - ["if stored is None:", "if True:"]
module_utils/_repairs.py:
  tests: test_modules.py
  guards:
    - ["if failures:", "if False:"]
plugin_utils/_options/names.py:
  tests: test_safeguards.py
  guards:
    - ["if mistyped:", "if False:"]
plugin_utils/_options/scope.py:
  tests: test_scope.py test_safeguards.py
  guards:
    - ["if others:", "if False:"]
    - ['if is_sliced and playbook.slicing == "refused":', "if False:"]
    - ['if is_sliced and playbook.slicing == "counted" and not given:', "if False:"]
plugin_utils/_options/tags.py:
  tests: test_scope.py test_safeguards.py
  guards:
    - ["if tag.lower() == part or is_typo(tag.lower(), part):", "if False:"]
    - ['if "never" in sites_tags and not', "if False and not"]
plugin_utils/_options/declared.py:
  tests: test_variables.py
  guards:
    - ["if module in self.kept_by:", "if False:"]
plugin_utils/_options/module_arguments.py:
  tests: test_variables.py
  guards:
    - ["if self._playbook.changes_nodes:", "if False:"]
    - [" if variable.is_used_by(self._playbook)]", "]"]
    - ["if errors:", "if False:"]
