# Try a policy on real traffic: clients get the cluster's own order, and the `fairness` key of
# each response says what would have changed. Remove `mode` to start reordering.

upstream: http://localhost:9200

policies:
  hiring:
    mode: shadow
    indices: candidates
    groups:
      women: {field: gender, values: [f, female]}
      over_50: {field: age, gt: 50}
      women_over_50: {all: [women, over_50]}
    rescorer:
      type: fair
      shares:
        women_over_50: matching     # the group's share of everything that each search matches
      alpha: 0.1
