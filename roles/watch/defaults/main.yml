---
# meta/argument_specs.yml describes these, and those that have no default.
roost_watch_enabled: false
roost_watch_interval: 300
roost_watch_repair: false
roost_watch_ignore_rules: []
roost_watch_classad: true
