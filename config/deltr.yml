# DELTR: order the hits by a trained model. docs/methods/deltr.md shows how to train your own.
#
# deltr-model.json was trained on generated data, the candidates of `esfair demo`. It reads their
# fields `skill` and `years_unbroken`, and says nothing about real people.

upstream: http://localhost:9200

policies:
  candidates:
    groups:
      women: {field: gender, values: [f, female]}   # the group that the model names
    rescorer:
      type: deltr
      model: deltr-model.json                       # relative to this file
