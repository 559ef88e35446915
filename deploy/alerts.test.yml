# promtool test rules deploy/alerts.test.yml
# Each case has a series that must fire, beside one that must not.

rule_files: [alerts.yml]

tests:
  - name: a replica is down, and later none is left
    interval: 1m
    input_series:
      - {series: 'up{job="esfair", instance="a"}', values: 1 1 0x5 stale}
      - {series: 'up{job="esfair", instance="b"}', values: 1x7 stale}
    alert_rule_test:
      - {alertname: EsfairDown, eval_time: 3m}
      - alertname: EsfairDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: esfair, instance: a}
            exp_annotations: &down
              summary: An esfair replica cannot be scraped, or none is left.
      - alertname: EsfairDown
        eval_time: 15m
        exp_alerts:
          - {exp_labels: {severity: critical, job: esfair}, exp_annotations: *down}

  - name: a node that stays down, beside one that failed once
    interval: 1m
    input_series:
      - {series: 'esfair_upstream_errors_total{node="a", kind="unreachable"}', values: 0+4x10}
      - {series: 'esfair_upstream_errors_total{node="b", kind="broken_off"}', values: 0x6 9x3}
    alert_rule_test:
      - alertname: EsfairNodeFailing
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, node: a}
            exp_annotations: {summary: Requests to a keep failing.}

  - name: only overload and esfair's own faults alert among the refusals
    interval: 1m
    input_series:
      - {series: 'esfair_refusals_total{instance="a", reason="overloaded"}', values: 0+50x10}
      - {series: 'esfair_refusals_total{instance="b", reason="internal_error"}', values: 1x5 2x4}
      - {series: 'esfair_refusals_total{instance="c", reason="too_deep"}', values: 0+50x10}
    alert_rule_test:
      - alertname: EsfairShedding
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: a is shedding requests with 429.}
      - alertname: EsfairInternalErrors
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, instance: b}
            exp_annotations: {summary: b has answered 500. Its log has the details.}

  - name: a dead worker alerts for a while
    interval: 1m
    input_series:
      - {series: 'esfair_worker_restarts_total{instance="a"}', values: 0 0 1x30}
      - {series: 'esfair_worker_restarts_total{instance="b"}', values: 3x32}
    alert_rule_test:
      - alertname: EsfairWorkersDying
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: A worker of a died and was replaced.}
      - {alertname: EsfairWorkersDying, eval_time: 20m}

  - name: a refused file, beside one that was mended at once
    interval: 1m
    input_series:
      - {series: 'esfair_config_broken{instance="a"}', values: 0 1x5}
      - {series: 'esfair_config_broken{instance="b"}', values: 0x3 1 0}
    alert_rule_test:
      - alertname: EsfairPolicyFileRefused
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: 'a serves an older policy file, and could not restart.'}

  - name: records that are lost, beside ones that are only late
    interval: 1m
    input_series:
      - {series: 'esfair_decision_records_total{instance="a", result="dropped"}', values: 0+9x5}
      - {series: 'esfair_decision_records_total{instance="b", result="delayed"}', values: 0+9x5}
    alert_rule_test:
      - alertname: EsfairDecisionsLost
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: The decision log of a is losing records.}

  - name: 5% of requests are slow, beside 0.5%
    interval: 1m
    input_series:
      - {series: 'esfair_added_latency_seconds_bucket{policy="a", le="0.1"}', values: 0+950x20}
      - {series: 'esfair_added_latency_seconds_bucket{policy="b", le="0.1"}', values: 0+995x20}
      - {series: 'esfair_added_latency_seconds_bucket{policy="a", le="0.25"}', values: 0+1000x20}
      - {series: 'esfair_added_latency_seconds_bucket{policy="b", le="0.25"}', values: 0+1000x20}
      - {series: 'esfair_added_latency_seconds_bucket{policy="a", le="+Inf"}', values: 0+1000x20}
      - {series: 'esfair_added_latency_seconds_bucket{policy="b", le="+Inf"}', values: 0+1000x20}
    alert_rule_test:
      - alertname: EsfairSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, policy: a}
            exp_annotations: {summary: Policy a adds over 100 ms to its slowest 1% of requests.}

  - name: searches left plain, beside a rare failure and skips by design
    interval: 1m
    input_series:
      - {series: 'esfair_searches_total{policy="a", outcome="reordered"}', values: 0+880x20}
      - series: 'esfair_searches_total{policy="a", outcome="failed", reason="out_of_time"}'
        values: 0+20x20
      - series: 'esfair_searches_total{policy="a", outcome="skipped", reason="stale_cursor"}'
        values: 0+100x20
      - series: 'esfair_searches_total{policy="b", outcome="failed", reason="index_changed"}'
        values: 0+5x20
      - series: 'esfair_searches_total{policy="b", outcome="skipped", reason="scroll"}'
        values: 0+995x20
    alert_rule_test:
      - alertname: EsfairSearchesFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, policy: a, reason: out_of_time}
            exp_annotations: {summary: Policy a fails on over 1% of searches (out_of_time).}
      - alertname: EsfairSearchesSkipped
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, policy: a, reason: stale_cursor}
            exp_annotations: {summary: Policy a skips over 5% of searches (stale_cursor).}

  - name: a costly policy that misses its constraint, beside a mild one
    interval: 1m
    input_series:
      - {series: 'esfair_fetch_plans_total{policy="a", plan="page_first"}', values: 0+100x40}
      - {series: 'esfair_fetch_plans_total{policy="b", plan="page_first"}', values: 0+100x40}
      - {series: 'esfair_unmet_constraints_total{policy="a"}', values: 0+20x40}
      - {series: 'esfair_unmet_constraints_total{policy="b"}', values: 0+5x40}
      - {series: 'esfair_ndcg_count{policy="a"}', values: 0+100x40}
      - {series: 'esfair_ndcg_count{policy="b"}', values: 0+100x40}
      - {series: 'esfair_ndcg_sum{policy="a"}', values: 0+85x40}
      - {series: 'esfair_ndcg_sum{policy="b"}', values: 0+99x40}
    alert_rule_test:
      - alertname: EsfairConstraintUnmet
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, policy: a}
            exp_annotations: {summary: Policy a cannot meet its constraint on over 10% of searches.}
      - alertname: EsfairRelevanceLoss
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, policy: a}
            exp_annotations: {summary: The mean NDCG of policy a is below 0.9.}
