# Variety in the top hits. It promises no group any share: see docs/methods/mmr.md.
#
#   esfair serve --config config/mmr.yml

upstream: http://localhost:9200

policies:
  candidates:
    groups:                         # only measured
      women: {field: gender, values: [f, female]}
    rescorer:
      type: mmr
      field: skills                 # text or a vector, read from _source
      lambda: 0.5                   # 1 keeps the plain order; lower values favour variety
