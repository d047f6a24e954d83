---
- name: Stop at a mistyped variable
  roost.htcondor.variable_check:
  run_once: true
  when: roost_playbook is not defined

- name: Say that the role is off
  ansible.builtin.debug:
    msg: The role watch is off, and has changed nothing. To apply it, set roost_watch_enabled to true.
  when: not roost_watch_enabled | bool

- name: Check the exemptions, where no playbook of ours has
  when: roost_playbook is not defined
  block:
    - name: Look up the exempt accounts
      roost.htcondor.audit_info:
        exempt_accounts: "{{ roost_exempt_accounts }}"
        as_json: true
      register: roost_exemptions_result
      when: roost_watch_enabled | bool and roost_exempt_accounts is defined

    - name: Stop at an exempt account that no node has
      roost.htcondor._with_variables:
        run: variable_check
        exemptions_in: roost_exemptions_result
      run_once: true

- name: Install the command roost and its timer
  roost.htcondor._with_variables:
    run: watch
  register: roost_watch_result
  when: roost_watch_enabled | bool

- name: Save the rendered settings on the controller
  roost.htcondor._with_variables:
    run: save_rendered
    files: "{{ roost_watch_result.rendered }}"
  when: roost_watch_result.rendered | default({}) | length > 0
