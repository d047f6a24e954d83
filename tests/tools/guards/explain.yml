---
explain/runs.py:
  tests: engine/explain/test_cases.py
  guards:
    - [" and self.starter_status == 0 and not self.troubles", " and not self.troubles"]
    - [" == 0 and not self.troubles", " == 0"]
    - [" and self.started is not None\n\n", "\n\n"]
