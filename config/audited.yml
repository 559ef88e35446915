# Keep evidence: every covered search is recorded, and `esfair report logs/decisions.ndjson`
# measures them. The same file serves `esfair audit` and `esfair tune`, which need no proxy.

upstream: http://localhost:9200

decision_log:
  path: logs/decisions.ndjson     # relative to this file; its key is made beside it

policies:
  candidates:
    groups:                       # all are measured, whether or not the rescorer names them
      women: {field: gender, values: [f, female]}
      over_50: {field: age, gt: 50}
      women_over_50: {all: [women, over_50]}
    rescorer:
      type: fair
      shares: {women: 0.4}
