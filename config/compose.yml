# The policy of the proxy in docker-compose.yml, which sets ESFAIR_UPSTREAM.
upstream: ${ESFAIR_UPSTREAM}

# Every address of the container. Compose publishes the port on loopback only.
listen: 0.0.0.0:9201

policies:
  # Covers the index of the same name, once you make it.
  candidates:
    groups:
      women: {field: gender, values: [female]}
    rescorer: {type: fair, shares: {women: 0.4}}
