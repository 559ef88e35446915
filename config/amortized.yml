# Take turns: over many searches, each listing gets attention in proportion to its scores. Send an
# X-Esfair-Viewer header, so that each viewer keeps one order and a reload is not charged again.

upstream: http://localhost:9200
state: esfair-state.db              # beside this file; on several machines, redis://host:6379/0

policies:
  listings:
    groups:
      small_sellers: {field: seller.employees, lt: 10}
    k: 10                           # the positions that get attention
    window: 50                      # the hits that take turns in them
    rescorer:
      type: amortized
      level: item                   # group balances small sellers against the others instead
      min_ndcg: 0.9                 # no viewer's top 10 loses more than a tenth of its gain
      half_life: 7d
