---
- name: Install the command roost and its timer
  roost.htcondor._with_variables:
    run: watch
  register: roost_watch_result

- name: Save the rendered settings on the controller
  roost.htcondor._with_variables:
    run: save_rendered
    files: "{{ roost_watch_result.rendered }}"
  when: roost_watch_result.rendered | default({}) | length > 0
