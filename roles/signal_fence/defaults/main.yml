---
# meta/argument_specs.yml describes these, and those that have no default.
roost_signal_fence_enabled: false
