---
# Example alert rules for the metrics of the role watch.
groups:
  - name: roost
    rules:
      - alert: RoostCriticalFinding
        expr: roost_findings{severity="critical"} > 0
        for: 30m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} has {{ $labels.rule }}. Run roost audit there."

      - alert: RoostOrphansBurnCpu
        expr: delta(roost_orphan_cpu_seconds[1h]) > 1800
        labels:
          severity: warning
        annotations:
          summary: "Orphans of {{ $labels.user }} keep more than half a core of {{ $labels.instance }} busy."

      - alert: RoostCannotSeeNode
        expr: roost_status{status="unknown"} == 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "Part of {{ $labels.instance }} cannot be read. Run roost audit there."

      - alert: RoostCheckIsStale
        expr: time() > roost_valid_until_timestamp_seconds
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The check on {{ $labels.instance }} has stopped. See journalctl -u roost-watch.service."

      - alert: RoostRepairsAgainAndAgain
        expr: increase(roost_repairs_total{action="end"}[1d]) > 20
        labels:
          severity: warning
        annotations:
          summary: "Jobs on {{ $labels.instance }} keep leaving orphans. Run roost explain there."

      - alert: RoostQuarantine
        expr: roost_closed{owner="quarantine"} == 1
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} keeps refusing jobs, because it fails them. Run roost explain there."

      - alert: RoostQuarantineStep
        expr: increase(roost_quarantine_steps_total[15m]) > 0
        labels:
          severity: info
        annotations:
          summary: "The quarantine of {{ $labels.instance }} took the step {{ $labels.step }}. See journalctl -u roost-guard."

      - alert: RoostClosedNodeIsEmpty
        expr: roost_closed{owner="person"} == 1 and on (instance) roost_jobs == 0
        for: 10m
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.instance }} was closed by hand, and its last job has ended."
