---
explain/record.py:
  tests: engine/explain/test_milestones.py
  guards:
    - [" and self.starter_status == 0 and not self.troubles", " and not self.troubles"]
    - [" == 0 and not self.troubles", " == 0"]
    - [" and self.output_was_sent and", " and"]
    - ["return self.has_own_exit and", "return"]
    - [" and self.started is not None\n\n", "\n\n"]
explain/processes.py:
  tests: engine/explain/test_endings.py
  guards:
    - ["elif self._job_pid is None:", "else:"]
explain/stops.py:
  tests: engine/explain/test_endings.py
  guards:
    - ["if _name_a_person(run.details(Kind.REMOVED)):", "if True:"]
explain/run.py:
  tests: engine/explain/test_lts.py
  guards:
    - ["if query.job and not gathered.cases and not gathered.running:", "if False:"]
explain/copies.py:
  tests: engine/explain/test_copies.py
  guards:
    - ["if _WIDE_CHARACTERS.match(file.head(32)):", "if False:"]
    - ["if _QUOTED_PRINTABLE.search(text):", "if False:"]
    - ["elif compression_of(raw) or _WIDE_CHARACTERS.match(raw):", "elif False:"]
explain/events.py:
  tests: engine/explain/test_explain.py
  guards:
    - ["+ quoted_command(command)", "+ command"]
    - ['return str(without_old_commands({"summary": summary})["summary"])', "return summary"]
