---
- name: Prove and install HTCondor's containment settings
  roost.htcondor._with_variables:
    run: condor_settings
  register: roost_condor_settings_result

- name: Save the rendered settings on the controller
  roost.htcondor._with_variables:
    run: save_rendered
    files: "{{ roost_condor_settings_result.rendered }}"
  when: roost_condor_settings_result.rendered | default({}) | length > 0
