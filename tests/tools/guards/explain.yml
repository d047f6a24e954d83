---
explain/record.py:
  tests: engine/explain/test_milestones.py
  guards:
    - [" and self.starter_status == 0 and not self.troubles", " and self.starter_status != 1 and not self.troubles"]
    - [" and self.output_was_sent and", " and"]
    - ["return self.has_own_exit and", "return"]
    - [" and self.started is not None\n\n", "\n\n"]
