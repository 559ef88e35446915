# The policies under which this folder's log and ledger were written, on generated people.
policies:
  fair:
    indices: [t-stored-fair]
    groups: &groups {women: {field: gender, values: [f]}}
    rescorer: {type: fair, shares: {women: 0.6}}
  exposure:
    indices: [t-stored-exposure]
    groups: *groups
    rescorer: {type: exposure, constraint: demographic_parity}
  amortized:
    indices: [t-stored-amortized]
    groups: *groups
    window: 20
    rescorer: {type: amortized, half_life: 9999999w}
