---
- name: Repair HTCondor execute nodes
  hosts: "{{ roost_hosts if roost_hosts | default('', true) | trim(' ,') else 'all' }}"
  gather_facts: false
  strategy: linear
  become: "{{ roost_become | default(true) }}"
  ignore_unreachable: true
  tags: always  # See tasks/begin.yml.
  vars:
    roost_playbook: repair
  tasks:
    - name: Begin
      ansible.builtin.import_tasks: tasks/begin.yml

    - name: Offer the tags to --list-tags
      ansible.builtin.debug:
      when: false
      run_once: true
      tags: [orphans, cgroups]

    - name: Audit the node, and plan the repairs
      roost.htcondor._with_variables:
        run: repair_info
        exemptions_checked: true  # Against the whole pool, below.
        only_keys: "{{ roost_options.reviewed[inventory_hostname] | default(omit) }}"
        as_json: true
        kinds: "{{ roost_options.chosen }}"
      register: roost_look
      ignore_errors: true

    - name: Note what was seen
      ansible.builtin.set_fact:
        roost_audit_result: &audit "{{ roost_look.audit | default(roost_look) }}"
        roost_first_audit_result: *audit
        roost_orphan_plan: "{{ roost_look.orphans | default(roost_look) }}"
        roost_cgroup_plan: "{{ roost_look.cgroups | default({}) }}"

    - name: Add up the pool's plans
      roost.htcondor._with_variables:
        run: repair_gate
        slices: "{{ roost_options.slices }}"
      run_once: true
      register: roost_gate

    - name: Repair
      ansible.builtin.include_tasks: tasks/repairs.yml
      when:
        - roost_gate.refusal == ''
        - roost_orphan_plan.changed | default(false) or roost_cgroup_plan.changed | default(false)

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml
      vars:
        roost_stop: "{{ roost_gate.refusal }}"
