# FA*IR for several groups, tested jointly. docs/methods/multinomial.md explains it.
#
#   esfair serve --config config/multinomial.yml

upstream: http://localhost:9200

policies:
  candidates:
    groups:
      women: {field: gender, values: [f, female]}
      older: {field: age, gte: 50}
      older_women: {all: [women, older]}
    rescorer:
      type: fair
      shares:                       # a hit counts for the first of these that it is in
        older_women: 0.1
        women: 0.3                  # so these are the women under 50
        older: 0.1                  # and these the other people of 50 or more
