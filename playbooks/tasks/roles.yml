---
- name: Apply the roles, and stop at the first that fails
  block:
    - name: Apply a role
      ansible.builtin.include_role:
        name: roost.htcondor.{{ roost_role }}
        tasks_from: apply
      loop: "{{ roost_chosen_roles }}"
      loop_control:
        loop_var: roost_role
  rescue:
    - name: Note the failure for the report
      ansible.builtin.set_fact:
        roost_failure:
          failed: true
          roost_play: "{{ roost_options.play }}"
          msg: "{{ ansible_failed_result.msg | default('a role failed') }}"
