"""A real cluster, with indices and proxies that last for one test module."""

import os
from contextlib import ExitStack

import pytest

from esfair.demo.loading import load_index
from esfair.demo.opensearch import local_opensearch
from esfair.demo.proxy import local_proxy
from integration.support.people import MAPPINGS, PEOPLE
from integration.support.servers import as_elasticsearch, http_server
from integration.support.web import Web


@pytest.fixture(scope="session")
def cluster_url():
    if url := os.environ.get("ESFAIR_TEST_CLUSTER"):
        yield url.rstrip("/")
    else:
        version = os.environ.get("ESFAIR_TEST_OPENSEARCH", "3.5.0")
        with local_opensearch(version, heap="1g") as url:
            yield url


@pytest.fixture(scope="session")
def cluster(cluster_url):
    return Web(cluster_url)


@pytest.fixture(scope="session")
def is_opensearch(cluster):
    return cluster.ok("GET", "/")["version"].get("distribution") == "opensearch"


@pytest.fixture
def opensearch_only(is_opensearch):
    if not is_opensearch:
        pytest.skip("this API is OpenSearch's")


@pytest.fixture(scope="session")
def elastic_url(cluster_url, is_opensearch):
    """An upstream that Elastic's own clients accept."""
    with ExitStack() as stack:
        shim = is_opensearch and stack.enter_context(http_server(as_elasticsearch(cluster_url)))
        yield shim.url if shim else cluster_url


@pytest.fixture(scope="module")
def make_index(cluster):
    """Makes an index, never over one that exists, and deletes it after the module."""
    made = []

    def make(name, documents=PEOPLE, mappings=MAPPINGS, aliases=(), **layout):
        load_index(cluster.url, name, documents, mappings=mappings, **layout)
        made.append(name)
        for alias in aliases:
            cluster.ok("PUT", f"/{name}/_alias/{alias}")
        return name

    yield make
    for name in made:
        cluster.send("DELETE", f"/{name}")


@pytest.fixture(scope="module")
def start_proxy(cluster_url):
    """Starts `esfair serve`. A traceback in its log fails the module."""
    running = []
    with ExitStack() as stack:

        def start(policies, upstream=cluster_url, **settings):
            config = {"upstream": upstream, "policies": policies, **settings}
            running.append(stack.enter_context(local_proxy(config)))
            web = Web(running[-1].url)
            web.process = running[-1]
            return web

        yield start
        logs = "".join(proxy.log.read_text() for proxy in running)
    assert not [line for line in logs.splitlines() if "Traceback" in line][:1]
