---
# meta/argument_specs.yml describes these, and those that have no default.
roost_systemd_delegation_enabled: true
roost_defer_reload: false
roost_accept_limits: false
