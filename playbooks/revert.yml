---
- name: Undo what the collection did
  hosts: "{{ roost_hosts if roost_hosts | default('', true) | trim(' ,') else 'all' }}"
  gather_facts: false
  strategy: linear
  become: "{{ roost_become | default(true) }}"
  ignore_unreachable: true
  tags: always  # See tasks/begin.yml.
  vars_files: [vars/tags.yml]
  vars:
    roost_playbook: revert
  tasks:
    - name: Begin
      ansible.builtin.import_tasks: tasks/begin.yml

    - name: Audit first
      ansible.builtin.import_tasks: tasks/audit_first.yml

    - name: Undo the roles
      roost.htcondor._with_variables:
        run: role_revert
        chosen: "{{ roost_options.chosen }}"
      register: roost_revert_result
      ignore_errors: true
      when: roost_first_audit_result.status is defined and roost_options.chosen | length > 0

    - name: Audit again  # noqa: no-handler
      ansible.builtin.import_tasks: tasks/audit_again.yml
      when: roost_revert_result is changed

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml
