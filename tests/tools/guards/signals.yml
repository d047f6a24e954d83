---
harden/gates/recorder.py:
  tests: engine/harden/gates/test_recorder.py
  guards:
    - ["if not run.check_mode and not _passes_trial(run, edits):", "if False:"]
    - ["if not run.check_mode and not _passes_trial(", "if not _passes_trial("]
    - ["    run.converge(earlier)\n", ""]
harden/roles/signal_recorder.py:
  tests: engine/harden/gates/test_recorder.py
  guards:
    - ["if facts.starting_a_unit_can_move_jobs:", "if False:"]
recorder/service.py:
  tests: engine/recorder/test_service.py
  guards:
    - [" and death.sender.pid == sender", ""]
recorder/trimming.py:
  tests: engine/recorder/test_record.py
  guards:
    - [">= SHARE:", ">= 10**9:"]
explain/signal_record.py:
  tests: engine/explain/test_recorded.py
  guards:
    - ["if party.started < run.began - LATEST and run.has_banner:", "if False:"]
    - ["return index == len(states) or isinstance(states[index], Stopped)", "return True"]
explain/senders.py:
  tests: engine/explain/test_recorded.py
  guards:
    - ["return sender.uid == 0 and sender.program in", "return sender.program in"]
explain/recorded.py:
  tests: engine/explain/test_recorded.py
  guards:
    - ["if not is_clean_up and (", "if ("]
    - ["(is_recent or not _is_from_within(case, death))", "True"]
system/docker_socket.py:
  tests: engine/recorder/test_service.py
  guards:
    - ['if not os.path.exists(f"{folder}/docker.pid"):', "if False:"]
