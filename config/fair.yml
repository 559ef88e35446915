# The smallest useful policy: FA*IR on one group.
#
#   esfair check --config config/fair.yml
#   esfair serve --config config/fair.yml
#
# Then point your search client at http://127.0.0.1:9201. docs/configuration.md has every key.

upstream: http://localhost:9200

policies:
  candidates:                       # with no `indices`, this is also the index that it covers
    groups:
      women:
        field: gender
        values: [f, female]         # letter case is ignored
    rescorer:
      type: fair
      shares:
        women: 0.4                  # lift a woman wherever the top falls well short of 40%
