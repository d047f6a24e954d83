---
- name: Keep a signal inside the sender's PID namespace
  roost.htcondor._with_variables:
    run: signal_fence
  register: roost_signal_fence_result
