---
- name: Record who sent each signal that kills a process of a job
  roost.htcondor._with_variables:
    run: signal_recorder
  register: roost_signal_recorder_result
