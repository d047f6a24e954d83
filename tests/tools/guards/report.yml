---
plugin_utils/_model/exemptions.py:
  tests: test_safeguards.py
  guards:
    - ["if mistakes:", "if False:"]
    - ["if is_near_miss(exemption):", "if False:"]
plugin_utils/_report/room.py:
  tests: test_safeguards.py
  guards:
    - ["os.fsync(file.fileno())", "pass"]
    - ['os.link(Path(trial, "report"), Path(trial, "copy"))', "pass"]
plugin_utils/_report/hosts.py:
  tests: test_hosts.py
  guards:
    - ["if look.has_wrong_option:", "if False:"]
plugin_utils/_report/earlier.py:
  tests: test_report.py test_report_file.py
  guards:
    - ["except OtherFormatError as error:", "except ZeroDivisionError as error:"]
plugin_utils/_report/comparison.py:
  tests: test_report.py
  guards:
    - ["summary.replace(command, harmless_command(command))", "summary"]
plugin_utils/_publish/write.py:
  tests: test_state_order.py
  guards:
    - ["min(self._draft.time, median_low(self._draft.node_times))", "self._draft.time"]
    - ["min(self._draft.time, median_low(self._draft.node_times))", "median_low(self._draft.node_times)"]
plugin_utils/_publish/draft.py:
  tests: test_lost.py
  guards:
    - ["self._lost_nodes = len(found.unwaived)", "pass"]
    - ["if not found.error:", "if True:"]
