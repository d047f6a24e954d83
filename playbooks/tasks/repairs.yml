---
- name: End the orphans  # noqa: no-handler
  roost.htcondor.orphan_repair:
  register: roost_orphan_result
  ignore_errors: true
  when: roost_orphan_plan.changed

- name: Mend the cgroups  # noqa: no-handler
  roost.htcondor.cgroup_repair:
    assume_ended: "{{ roost_orphan_plan.repair_keys }}"
  register: roost_cgroup_result
  ignore_errors: true
  when: roost_cgroup_plan.changed

- name: Audit again
  ansible.builtin.import_tasks: read_node.yml
  when: not ansible_check_mode
