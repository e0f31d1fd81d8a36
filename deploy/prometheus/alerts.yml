groups:
  - name: decalage
    rules:
      - alert: DecalageDown
        expr: up{job="decalage"} == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: Ingest does not answer, cannot reach Redis, or refuses the token.

      - alert: DecalageStageWithoutWorkers
        expr: max by (stage) (decalage_workers) == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: No {{ $labels.stage }} is running. Words wait for one, and are not lost.

      - alert: DecalageBacklog
        expr: max by (stage) (decalage_backlog_seconds) > 2
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.stage }} is not keeping up. Add replicas.

      - alert: DecalageCaptionsLate
        expr: max(decalage_latency_seconds{stage="first_caption", quantile="0.95"}) > 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: One word in twenty takes over a second to be captioned. See /dashboard.
