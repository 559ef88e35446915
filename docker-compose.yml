# A cluster without security and the proxy, for one machine only. See docs/development.md.
#
#   docker compose up --build --wait                                  # Elasticsearch
#   docker compose run --build --rm tests
#   docker compose --profile opensearch up --build --wait proxy-opensearch
#   docker compose --profile opensearch run --build --rm tests-opensearch
name: esfair

x-cluster-health: &cluster-health
  test: [CMD, curl, --fail, --silent, "http://localhost:9200/_cluster/health?wait_for_status=yellow&timeout=3s"]
  interval: 5s
  timeout: 5s
  retries: 5
  start_period: 180s

# The proxy's health check is in the Dockerfile.
x-proxy: &proxy
  build: {context: ., target: proxy}
  volumes: ["./config/compose.yml:/etc/esfair/policy.yml:ro"]

x-tests: &tests
  build: {context: ., target: tests}
  init: true

services:
  elasticsearch:
    image: docker.elastic.co/elasticsearch/elasticsearch:${ELASTICSEARCH_VERSION:-9.2.4}
    environment:
      discovery.type: single-node
      xpack.security.enabled: "false"
      cluster.routing.allocation.disk.threshold_enabled: "false"
      ES_JAVA_OPTS: -Xms1g -Xmx1g
    ports: ["127.0.0.1:9200:9200"]
    healthcheck: *cluster-health

  proxy:
    <<: *proxy
    environment:
      ESFAIR_UPSTREAM: http://elasticsearch:9200
    ports: ["127.0.0.1:9201:9201"]
    depends_on:
      elasticsearch: {condition: service_healthy}

  tests:
    <<: *tests
    profiles: [tests]
    environment:
      ESFAIR_TEST_CLUSTER: http://elasticsearch:9200
      ESFAIR_TEST_PROXY: http://proxy:9201
    depends_on:
      proxy: {condition: service_healthy}

  # Other ports, so that both engines can run at once.
  opensearch:
    image: opensearchproject/opensearch:${OPENSEARCH_VERSION:-3.5.0}
    profiles: [opensearch]
    environment:
      discovery.type: single-node
      cluster.routing.allocation.disk.threshold_enabled: "false"
      DISABLE_INSTALL_DEMO_CONFIG: "true"
      DISABLE_SECURITY_PLUGIN: "true"
      OPENSEARCH_JAVA_OPTS: -Xms1g -Xmx1g
    ports: ["127.0.0.1:9210:9200"]
    healthcheck: *cluster-health

  proxy-opensearch:
    <<: *proxy
    profiles: [opensearch]
    environment:
      ESFAIR_UPSTREAM: http://opensearch:9200
    ports: ["127.0.0.1:9211:9201"]
    depends_on:
      opensearch: {condition: service_healthy}

  tests-opensearch:
    <<: *tests
    profiles: [tests-opensearch]
    environment:
      ESFAIR_TEST_CLUSTER: http://opensearch:9200
      ESFAIR_TEST_PROXY: http://proxy-opensearch:9201
    depends_on:
      proxy-opensearch: {condition: service_healthy}
