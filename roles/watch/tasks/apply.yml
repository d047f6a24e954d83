---
- name: Install the command roost and its timer
  roost.htcondor._with_variables:
    run: watch
    save_rendered: true
  register: roost_watch_result
