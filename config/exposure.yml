# Share out attention, not places: on average over viewers, each group's exposure keeps up with
# its scores. Send an X-Esfair-Viewer header, so that each viewer keeps one order while paging.

upstream: http://localhost:9200

policies:
  marketplace:
    indices: [listings, "listings-*", "-listings-archive"]
    groups:
      small_sellers: {field: seller.employees, lt: 10}
      new_sellers: {field: seller.is_new, values: true}
    k: 10                           # the positions that get attention
    window: 50                      # the hits that compete for them
    attention: log                  # or geometric, or your own click rates: [0.3, 0.15, 0.1]
    rescorer:
      type: exposure
      constraint: disparate_treatment
      min_ratio: 0.9                # 1 is parity with the other hits
      groups: [small_sellers]       # new_sellers is measured, not constrained
