---
# meta/argument_specs.yml describes these, and those that have no default.
roost_watch_enabled: false
