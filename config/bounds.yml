# Floors and ceilings on every prefix of the top k. docs/methods/bounds.md explains both policies.
#
#   esfair check --config config/bounds.yml
#   esfair serve --config config/bounds.yml

upstream: http://localhost:9200

policies:
  listings:
    groups:
      small_sellers: {field: seller.employees, lt: 10}
      own_brand: {field: brand, values: [house]}
    rescorer:
      type: bounds
      min_shares: {small_sellers: 0.3}    # at least 1 of the top 4, and 3 of the top 10
      max_shares: {own_brand: 0.2}        # at most 1 of the top 5, and 2 of the top 10

  candidates:
    groups:
      women: {field: gender, values: [f, female]}
    window: 200                           # only women in the window can be lifted
    rescorer:
      type: bounds
      impact_ratio: 0.8                   # of everyone else's selection rate, averaged over viewers
