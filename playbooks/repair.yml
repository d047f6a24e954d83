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
  module_defaults:
    roost.htcondor.orphan_repair: &orphans
      <<: &shared
        job_accounts: "{{ roost_job_accounts | default(omit) }}"
        job_only_accounts: "{{ roost_job_only_accounts | default(omit) }}"
        exempt_accounts: "{{ roost_exempt_accounts | default(omit) }}"
        exempt_units: "{{ roost_exempt_units | default(omit) }}"
        exempt_cgroups: "{{ roost_exempt_cgroups | default(omit) }}"
        whole_commands: "{{ roost_whole_commands | default(omit) }}"
        exemptions_checked: true  # Against the whole pool, below.
        timeout: "{{ roost_timeout | default(omit) }}"
        as_json: true
        min_age: "{{ roost_min_age | default(omit) }}"
        only_keys: "{{ roost_options.reviewed[inventory_hostname] | default(omit) }}"
      grace: "{{ roost_repair_grace | default(omit) }}"
      max_jobs: "{{ roost_repair_max_jobs | default(omit) }}"
      suspects: "{{ roost_repair_suspects | default(omit) }}"
    roost.htcondor.cgroup_repair: &cgroups
      <<: *shared
      accept_limits: "{{ roost_accept_limits | default(omit) }}"
      return_jobs: "{{ roost_repair_return_jobs | default(omit) }}"
    roost.htcondor.repair_info:
      <<: [*orphans, *cgroups]
  tasks:
    - name: Begin
      ansible.builtin.import_tasks: tasks/begin.yml

    - name: Offer the tags to --list-tags
      ansible.builtin.meta: noop
      tags: [orphans, cgroups]

    - name: Audit the node, and plan the repairs
      roost.htcondor.repair_info:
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
      roost.htcondor.repair_gate:
        max_jobs: "{{ roost_repair_pool_max_jobs | default(omit) }}"
        folder: "{{ roost_report_dir | default(omit) }}"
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
