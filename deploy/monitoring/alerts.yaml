# Prometheus alert rules for Farecap. Add this file to rule_files. See docs/monitoring.md.
groups:
  - name: farecap
    rules:
      - alert: FarecapDown
        expr: up == 0 and on (job, instance) last_over_time(farecap_ledger_writable[1d])
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Prometheus can't scrape Farecap at {{ $labels.instance }}."
          description: Check that the server runs, and that the admin key in the scrape configuration still works.

      - alert: FarecapLedgerNotWritable
        expr: farecap_ledger_writable == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} can't write to its ledger, and refuses every call."
          description: Check the database and its free disk space. The server's log has the cause.

      - alert: FarecapProvidersFailing
        expr: sum by (job) (rate(farecap_calls_total{ending="failed"}[5m])) / sum by (job) (rate(farecap_calls_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls to providers fail."
          description: The Models page shows each provider's recent errors.

      - alert: FarecapSlowCommits
        expr: histogram_quantile(0.99, sum by (job, instance, le) (rate(farecap_commit_seconds_bucket[5m]))) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One in 100 commits on {{ $labels.instance }} takes {{ $value | humanizeDuration }} or more."
          description: Every call waits for two commits. Check the database's disk and load.

      - alert: FarecapCallsTimeOutWaiting
        expr: sum by (job) (increase(farecap_decisions_total{decision="busy"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Calls keep getting budget_busy, because calls in progress hold all that is left of a cap.
          description: Raise the cap, or lower the output limit of the calls.

      - alert: FarecapCallOverran
        expr: sum by (job) (increase(farecap_calls_total{ending="overrun"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: A provider reported more usage than was held for a call, and you bear the excess.
          description: The Alerts page names the run. Check the model's prices and limits.

      - alert: FarecapStripeSyncBehind
        expr: max by (job) (farecap_sync_lag_seconds) > 6 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Usage has waited {{ $value | humanizeDuration }} to be sent to Stripe."
          description: The Billing page says what is in the way.

      - alert: FarecapSpansFailing
        expr: rate(farecap_spans_total{result="failed"}[5m]) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} can't export its spans."
          description: The Settings page has the last error. Calls are not affected.
