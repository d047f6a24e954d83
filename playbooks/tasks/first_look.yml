---
- name: Audit the node, and see which roles have work
  roost.htcondor._with_variables:
    run: harden_info
    as_json: true
    chosen: "{{ roost_options.chosen }}"
  register: roost_look
  ignore_errors: true
  tags: ["{{ roost_offered_tags }}"]
