name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  opensearch:
    name: Python ${{ matrix.python }}, OpenSearch ${{ matrix.opensearch }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        include:
          - {python: "3.11", opensearch: 2.19.1}
          - {python: "3.13", opensearch: 3.5.0}
    env:
      ESFAIR_TEST_OPENSEARCH: ${{ matrix.opensearch }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      # With CI set, tests that need the public data sets would fail here instead of skipping.
      - run: env -u CI make test

  elasticsearch:
    name: Elasticsearch ${{ matrix.elasticsearch }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        include:
          # A server refuses the media types of a client from a newer major version.
          - {elasticsearch: 8.19.13, client: "elasticsearch<9"}
          - {elasticsearch: 9.2.4, client: "elasticsearch<10"}
    env:
      ELASTICSEARCH_VERSION: ${{ matrix.elasticsearch }}
      CLIENT: ${{ matrix.client }}
    steps:
      - uses: actions/checkout@v5
      - run: docker compose build --build-arg "CLIENT=$CLIENT" proxy tests
      - run: docker compose run --rm tests
      - if: failure()
        run: docker compose logs elasticsearch proxy
