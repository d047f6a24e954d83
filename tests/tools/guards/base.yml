---
model/places.py:
  tests: engine/repair/test_exemptions.py
  guards:
    - ["before = _BEFORE_PATH.match(text)", "before = None"]
    - ["_is_within(cgroup, _whole_job(pattern)) or _is_within(_whole_job(cgroup), _whole_job(pattern))", "False"]
ownership/exemptions.py:
  tests: engine/repair/test_exemptions.py
  guards:
    - ["if is_near_miss(exemption):", "if False:"]
    - [' or exemption["jobs_outside"]:', ":"]
base/secrets.py:
  tests: engine/base/test_secrets.py
  guards:
    - ["lambda match: harmless_command(match[1])", "lambda match: match[1]"]
    - ["harmless_words(match[1], withheld)", "harmless_words(match[1])"]
    - ["return harmless_sentence(text)", "return text"]
    - ["return harmless_words(text)", "return text"]
base/harmless.py:
  tests: engine/base/test_secrets.py
  guards:
    - ['if _TAKES_SECRET.match(before) and "=" not in before:', "if False:"]
    - ["if not _PLAIN_RUN.fullmatch(run):", "if False:"]
