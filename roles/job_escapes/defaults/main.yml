---
# meta/argument_specs.yml describes these, and those that have no default.
roost_job_escapes_enabled: false
