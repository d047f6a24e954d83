---
# meta/argument_specs.yml describes these, and those that have no default.
roost_cgroup_v2_enabled: true
roost_cgroup_v2_edit_boot: false
roost_accept_limits: false
