# TLS on both sides, with what differs between deployments taken from the environment:
#
#   CLUSTER_URL=https://search.internal:9200 esfair serve --config config/secured.yml
#
# There is no password here: esfair forwards the credentials of each caller.

upstream:
  url: ${CLUSTER_URL}               # several nodes: separate their URLs with commas
  ca_file: certs/cluster-ca.pem     # relative paths start in this file's folder
  connect_timeout: 2s
  read_timeout: 30s

listen:
  address: 0.0.0.0:9201             # reachable from other machines
  cert_file: certs/esfair.pem
  key_file: certs/esfair-key.pem

workers: 4

policies:
  candidates:
    groups:
      women: {field: gender, values: [f, female]}
    rescorer: {type: fair, shares: {women: 0.4}}
    on_error: reject                # answer 503 instead of serving the plain order
    on_unsupported: reject          # answer 400 to a search that cannot be reordered
    diagnostics: none               # the outcome header only; no figures in the body
