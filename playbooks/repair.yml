---
- name: Repair HTCondor execute nodes
  hosts: "{{ roost_hosts if roost_hosts | default('', true) | trim(' ,') else 'all' }}"
  gather_facts: false
  strategy: linear
  become: "{{ roost_become | default(true) }}"
  ignore_unreachable: true
  tags: always  # See tasks/begin.yml.
  vars_files: [vars/tags.yml]
  vars:
    roost_playbook: repair
  tasks:
    - name: Begin
      ansible.builtin.import_tasks: tasks/begin.yml

    - name: Audit the node, and plan the repairs
      roost.htcondor._with_variables:
        run: repair_info
        exemptions_checked: true  # Against the whole pool, below.
        only_keys: "{{ roost_options.reviewed[inventory_hostname] | default(omit) }}"
        as_json: true
        kinds: "{{ roost_options.chosen }}"
      register: roost_look
      ignore_errors: true
      tags: ["{{ roost_offered_tags }}"]

    - name: Check the plans against the pool's limit
      roost.htcondor._with_variables:
        run: repair_gate
        slices: "{{ roost_options.slices }}"
      run_once: true
      register: roost_gate

    - name: End the orphans
      roost.htcondor._with_variables:
        run: orphan_repair
        exemptions_checked: true
        only_keys: "{{ roost_options.reviewed[inventory_hostname] | default(omit) }}"
        as_json: true
      register: roost_orphan_result
      ignore_errors: true
      when: roost_gate.refusal == '' and roost_look.orphans.changed | default(false)

    - name: Mend the cgroups
      roost.htcondor._with_variables:
        run: cgroup_repair
        exemptions_checked: true
        only_keys: "{{ roost_options.reviewed[inventory_hostname] | default(omit) }}"
        as_json: true
        assume_ended: "{{ roost_look.orphans.repair_keys }}"
      register: roost_cgroup_result
      ignore_errors: true
      when: roost_gate.refusal == '' and roost_look.cgroups.changed | default(false)

    - name: Audit again
      ansible.builtin.import_tasks: tasks/audit_again.yml
      when: roost_orphan_result is not skipped or roost_cgroup_result is not skipped

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml
      vars:
        roost_stop: "{{ roost_gate.refusal }}"
