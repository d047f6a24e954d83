---
- name: Stop at a mistyped variable
  roost.htcondor.variable_check:
  run_once: true
  when: roost_playbook is not defined

- name: Say that the role is off
  ansible.builtin.debug:
    msg: The role condor_settings is off, and has changed nothing. To apply it, set roost_condor_settings_enabled to true.
  when: not roost_condor_settings_enabled | bool

- name: Prove and install HTCondor's containment settings
  roost.htcondor._with_variables:
    run: condor_settings
  register: roost_condor_settings_result
  when: roost_condor_settings_enabled | bool

- name: Save the rendered settings on the controller
  roost.htcondor._with_variables:
    run: save_rendered
    files: "{{ roost_condor_settings_result.rendered }}"
  when: roost_condor_settings_result.rendered | default({}) | length > 0
