# Prometheus rules for esfair. They expect its `admin` address to be scraped under the job `esfair`.
# The thresholds are starting points; docs/operations.md says what to do about each alert.

groups:
  - name: esfair-service
    rules:
      - alert: EsfairDown
        expr: up{job="esfair"} == 0 or absent(up{job="esfair"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: An esfair replica cannot be scraped, or none is left.

      - alert: EsfairNodeFailing
        expr: sum by (node) (rate(esfair_upstream_errors_total[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Requests to {{ $labels.node }} keep failing.

      - alert: EsfairShedding
        expr: sum by (instance) (rate(esfair_refusals_total{reason="overloaded"}[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} is shedding requests with 429.'

      - alert: EsfairInternalErrors
        expr: sum by (instance) (rate(esfair_refusals_total{reason="internal_error"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} has answered 500. Its log has the details.'

      - alert: EsfairWorkersDying
        expr: increase(esfair_worker_restarts_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A worker of {{ $labels.instance }} died and was replaced.

      - alert: EsfairPolicyFileRefused
        expr: esfair_config_broken > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} serves an older policy file, and could not restart.'

      - alert: EsfairDecisionsLost
        expr: sum by (instance) (rate(esfair_decision_records_total{result="dropped"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The decision log of {{ $labels.instance }} is losing records.

      - alert: EsfairSlow
        expr: |
          histogram_quantile(
            0.99, sum by (policy, le) (rate(esfair_added_latency_seconds_bucket[5m]))
          ) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Policy {{ $labels.policy }} adds over 100 ms to its slowest 1% of requests.

  - name: esfair-policies
    rules:
      - alert: EsfairSearchesFailing
        expr: |
          sum by (policy, reason) (rate(esfair_searches_total{outcome="failed"}[5m]))
            / on (policy) group_left sum by (policy) (rate(esfair_searches_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Policy {{ $labels.policy }} fails on over 1% of searches ({{ $labels.reason }}).

      # Counts, scrolls and field sorts are skipped by design.
      - alert: EsfairSearchesSkipped
        expr: |
          sum by (policy, reason) (rate(esfair_searches_total{
            outcome="skipped", reason!~"no_hits_requested|scroll|field_sort"
          }[15m]))
            / on (policy) group_left sum by (policy) (rate(esfair_searches_total[15m])) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Policy {{ $labels.policy }} skips over 5% of searches ({{ $labels.reason }}).

      # Each search that a rescorer decided has one fetch plan.
      - alert: EsfairConstraintUnmet
        expr: |
          sum by (policy) (rate(esfair_unmet_constraints_total[30m]))
            / sum by (policy) (rate(esfair_fetch_plans_total[30m])) > 0.1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Policy {{ $labels.policy }} cannot meet its constraint on over 10% of searches.

      - alert: EsfairRelevanceLoss
        expr: |
          sum by (policy) (rate(esfair_ndcg_sum[30m]))
            / sum by (policy) (rate(esfair_ndcg_count[30m])) < 0.9
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The mean NDCG of policy {{ $labels.policy }} is below 0.9.
