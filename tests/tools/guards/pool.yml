---
plugin_utils/_pool/machines.py:
  tests: test_inventory.py
  guards:
    - ["_HOST_NAME.fullmatch(name) is not None and ", ""]
    - [" and _MEANS_MORE.fullmatch(name) is None", ""]
