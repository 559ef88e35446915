# Measure the plain order in several ways, and change nothing.
upstream: http://localhost:9200

policies:
  candidates:
    groups:
      women: {field: gender, values: [f, female]}
    rescorer: {type: fair, shares: {women: matching}}
    mode: shadow
    # These figures can reveal which hit is in a group. Do not forward them to end users.
    diagnostics: full
    measures: [fair_p_value, rnd, skew, impact_ratio, kendall_tau]   # or: all
