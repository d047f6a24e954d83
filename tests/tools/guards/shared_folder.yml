---
harden/shared_folder.py:
  tests: engine/harden/test_shared_folder.py
  guards:
    - ["mount.kind not in ON_THE_NODE or ", ""]
    - [" or not (mount.is_whole or is_part_of_the_system)", ""]
    - ["if names.is_within(files.real_path(folder), export):", "if False:"]
harden/gates/install.py:
  tests: engine/harden/test_shared_folder.py
  guards:
    - ["if gate.is_left_to_the_site(content):", "if False:"]
harden/roles/watch.py:
  tests: engine/harden/test_shared_folder.py
  guards:
    - ["if cron_job not in recorded:", "if False:"]
harden/run.py:
  tests: engine/harden/test_shared_folder.py
  guards:
    - [" if is_own_folder(self.system.files, folder)", ""]
