---
model/results.py:
  tests: engine/observe
  guards:
    - ["    if unknowns:", "    if False:"]
plugin_utils/_model/exemptions.py:
  tests: test_safeguards.py
  guards:
    - ["if mistakes:", "if False:"]
    - ["if is_near_miss(exemption):", "if False:"]
plugin_utils/_options/values.py:
  tests: test_safeguards.py
  guards:
    - ["if _is_empty(name, value):", "if False:"]
    - ["if hosts_of:", "if False:"]
    - ["if stray and (", "if False and ("]
plugin_utils/_report/room.py:
  tests: test_safeguards.py
  guards:
    - ["os.fsync(file.fileno())", "pass"]
    - ['os.link(Path(trial, "report"), Path(trial, "copy"))', "pass"]
plugin_utils/_report/hosts.py:
  tests: test_safeguards.py
  guards:
    - ["if result.has_wrong_option]", "if False]"]
module_utils/_adapter.py:
  tests: test_modules.py
  guards:
    - ["_refuse_empty(_load_params())", "pass"]
module_utils/_repairs.py:
  tests: test_modules.py
  guards:
    - ["if stored is None:", "if True:"]
    - ["if failures:", "if False:"]
model/places.py:
  tests: engine/repair/test_exemptions.py
  guards:
    - ["before = _BEFORE_PATH.match(text)", "before = None"]
    - ["_is_within(cgroup, _whole_job(pattern)) or _is_within(_whole_job(cgroup), _whole_job(pattern))", "False"]
ownership/exemptions.py:
  tests: engine/repair/test_exemptions.py
  guards:
    - ["if is_near_miss(exemption):", "if False:"]
    - [' or one["jobs_outside"]]', "]"]
base/secrets.py:
  tests: engine/base/test_secrets.py
  guards:
    - ["lambda match: harmless_command(match[1])", "lambda match: match[1]"]
    - ["harmless_words(match[1], withheld)", "harmless_words(match[1])"]
    - ["return harmless_sentence(text)", "return text"]
    - ["return harmless_words(text)", "return text"]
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
base/harmless.py:
  tests: engine/base/test_secrets.py
  guards:
    - ['if _TAKES_SECRET.match(before) and "=" not in before:', "if False:"]
    - ["part if plain else HIDDEN", "part"]
