---
# meta/argument_specs.yml describes these, and those that have no default.
roost_pid_namespaces_enabled: false
roost_pid_namespaces_with_gpus: false
roost_render_only: false
roost_report_dir: roost-report
