---
plugin_utils/_actions/invocation.py:
  tests: test_terminal.py
  guards:
    - ["if name in values and name in typed:", "if False:"]
    - ["for name in _CARRIED:", "for name in values:"]
    - ['words += ["-e", argument]', "pass"]
plugin_utils/_report/tally.py:
  tests: test_terminal.py
  guards:
    - ['if one["severity"] != INFO and "waiver" not in one}', "}"]
plugin_utils/_terminal/lines.py:
  tests: test_terminal.py
  guards:
    - ['.replace("{", "\\u007b")', ""]
plugin_utils/_model/registered.py:
  tests: test_terminal.py
  guards:
    - ["        if _is_of(play, result):", "        if True:"]
rules/effects.py:
  tests: engine/rules/test_effects.py
  guards:
    - [" and all_was_seen:", ":"]
