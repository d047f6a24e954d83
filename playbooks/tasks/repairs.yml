---
- name: End the orphans  # noqa: no-handler
  roost.htcondor._with_variables:
    run: orphan_repair
    exemptions_checked: true
    only_keys: "{{ roost_options.reviewed[inventory_hostname] | default(omit) }}"
    as_json: true
  register: roost_orphan_result
  ignore_errors: true
  when: roost_orphan_plan.changed

- name: Mend the cgroups  # noqa: no-handler
  roost.htcondor._with_variables:
    run: cgroup_repair
    exemptions_checked: true
    only_keys: "{{ roost_options.reviewed[inventory_hostname] | default(omit) }}"
    as_json: true
    assume_ended: "{{ roost_orphan_plan.repair_keys }}"
  register: roost_cgroup_result
  ignore_errors: true
  when: roost_cgroup_plan.changed

- name: Audit again
  ansible.builtin.import_tasks: read_node.yml
  when: not ansible_check_mode
