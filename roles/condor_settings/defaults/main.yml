---
# meta/argument_specs.yml describes these, and those that have no default.
roost_condor_settings_enabled: true
roost_render_only: false
roost_report_dir: roost-report
roost_accept_limits: false
