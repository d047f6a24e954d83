---
- name: Repair HTCondor execute nodes
  hosts: all
  gather_facts: false
  strategy: linear
  become: "{{ roost_become | default(true) }}"
  ignore_unreachable: true
  vars:
    roost_playbook: repair
  module_defaults:
    roost.htcondor.orphan_repair:
      <<: &shared
        job_accounts: "{{ roost_job_accounts | default(omit) }}"
        job_only_accounts: "{{ roost_job_only_accounts | default(omit) }}"
        exempt_accounts: "{{ roost_exempt_accounts | default(omit) }}"
        exempt_units: "{{ roost_exempt_units | default(omit) }}"
        exempt_cgroups: "{{ roost_exempt_cgroups | default(omit) }}"
        exemptions_checked: true  # Against the whole pool, below.
        timeout: "{{ roost_timeout | default(omit) }}"
        as_json: true
        min_age: "{{ roost_min_age | default(omit) }}"
        only_keys: "{{ roost_options.reviewed[inventory_hostname] | default(omit) }}"
      grace: "{{ roost_repair_grace | default(omit) }}"
      max_jobs: "{{ roost_repair_max_jobs | default(omit) }}"
      suspects: "{{ roost_repair_suspects | default(omit) }}"
    roost.htcondor.cgroup_repair:
      <<: *shared
      return_jobs: "{{ roost_repair_return_jobs | default(omit) }}"
  tasks:
    - name: Begin
      ansible.builtin.import_tasks: tasks/begin.yml

    - name: Plan which orphans to end
      roost.htcondor.orphan_repair:
      check_mode: true
      diff: "{{ ansible_check_mode and ansible_diff_mode }}"
      changed_when: ansible_check_mode and roost_orphan_plan.changed
      register: roost_orphan_plan
      ignore_errors: true

    - name: Plan which cgroups to mend
      roost.htcondor.cgroup_repair:
        assume_ended: "{{ roost_orphan_plan.repair_keys }}"
      check_mode: true
      diff: "{{ ansible_check_mode and ansible_diff_mode }}"
      changed_when: ansible_check_mode and roost_cgroup_plan.changed
      register: roost_cgroup_plan
      ignore_errors: true
      when: roost_orphan_plan.status is defined

    - name: Add up the pool's plans
      roost.htcondor.repair_gate:
        max_jobs: "{{ roost_repair_pool_max_jobs | default(omit) }}"
        folder: "{{ roost_report_dir | default(omit) }}"
      run_once: true
      register: roost_gate

    - name: Act
      when: not ansible_check_mode and roost_gate.refusal == ''
      block:
        - name: End the orphans
          roost.htcondor.orphan_repair:
          register: roost_orphan_result
          ignore_errors: true
          when: roost_orphan_plan.repair_keys | default([]) | length > 0

        - name: Mend the cgroups
          roost.htcondor.cgroup_repair:
          register: roost_cgroup_result
          ignore_errors: true
          when: roost_cgroup_plan.repair_keys | default([]) | length > 0

    - name: Audit
      ansible.builtin.import_tasks: tasks/read_node.yml

    - name: Report
      ansible.builtin.import_tasks: tasks/report.yml
      vars:
        roost_stop: "{{ roost_gate.refusal }}"
