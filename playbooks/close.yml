---
- name: Close nodes to new jobs
  hosts: "{{ roost_hosts if roost_hosts | default('', true) | trim(' ,') else 'all' }}"
  gather_facts: false
  strategy: linear
  become: "{{ roost_become | default(true) }}"
  ignore_unreachable: true
  tags: always  # See tasks/begin.yml.
  vars_files: [vars/tags.yml]
  vars:
    roost_playbook: close
  tasks:
    - name: Begin
      ansible.builtin.import_tasks: tasks/begin.yml

    - name: Audit first
      ansible.builtin.import_tasks: tasks/audit_first.yml

    - name: Keep to the bound on closed nodes
      roost.htcondor._with_variables:
        run: _close_gate
        pool: "{{ query('ansible.builtin.inventory_hostnames', roost_hosts | default('all')) }}"
      run_once: true

    - name: Close
      ansible.builtin.import_tasks: tasks/hold.yml
