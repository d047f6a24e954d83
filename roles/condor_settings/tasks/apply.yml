---
- name: Prove and install HTCondor's containment settings
  roost.htcondor._with_variables:
    run: condor_settings
    save_rendered: true
  register: roost_condor_settings_result
