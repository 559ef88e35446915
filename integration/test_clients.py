"""Real clients with only their URL changed."""

import json
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from urllib.parse import urlsplit

import opensearchpy
import pytest

from integration.support.oracle import expected_response
from integration.support.people import PEOPLE, by_merit, fair_policy, is_woman
from integration.support.servers import forward_to, http_server
from integration.support.web import ids

QUERY = {"query": by_merit()}
APPLICATIONS = Path(__file__).parent / "clients"


@pytest.fixture(scope="module")
def proxy(make_index, start_proxy, elastic_url):
    make_index("t-people", shards=2)
    return start_proxy({"people": fair_policy(["t-people", "t-loaded-*"])}, elastic_url)


@pytest.fixture(scope="module")
def fair_ids(proxy, cluster):
    return ids(expected_response(cluster, "t-people", QUERY, is_woman, 0.5))


@pytest.mark.parametrize("version", [8, 9])
def test_elastics_client_with_its_dsl_and_helpers(
    proxy, cluster, is_opensearch, make_index, fair_ids, tmp_path, version
):
    if not is_opensearch and version > int(cluster.ok("GET", "/")["version"]["number"][0]):
        pytest.skip("the client is newer than the cluster")
    # The two versions cannot share an environment.
    install = [sys.executable, "-m", "pip", "install", "--no-compile", "--target", tmp_path]
    subprocess.run([*install, f"elasticsearch=={version}.*"], check=True, capture_output=True)
    arguments = [proxy.url, json.dumps(QUERY["query"]), make_index(f"t-loaded-{version}", [])]
    command = [sys.executable, APPLICATIONS / "application.py", *arguments]
    assert json.loads(subprocess.check_output(command, env={"PYTHONPATH": str(tmp_path)})) == {
        "version": version,
        "nodes": [proxy.url],
        "page": fair_ids,
        "opaque_id": "trace-1",
        "slice": fair_ids[3:8],
        "item": fair_ids,
        "outcome": "reordered",
        "exported": list(range(600)),
        "exists": [True, False],
    }


def test_opensearchs_client_with_its_helpers(proxy, make_index, fair_ids):
    index = make_index("t-loaded-os", [])
    with opensearchpy.OpenSearch(proxy.url, http_compress=True, sniff_on_start=True) as client:
        assert [c.host for c in client.transport.connection_pool.connections] == [proxy.url]
        assert ids(client.msearch(body=[{"index": "t-people"}, QUERY])["responses"][0]) == fair_ids
        opensearchpy.helpers.bulk(client, (p | {"_index": index} for p in PEOPLE), refresh=True)
        exported = opensearchpy.helpers.scan(client, index=index, size=128)
        assert sorted(int(hit["_id"]) for hit in exported) == list(range(len(PEOPLE)))


@pytest.mark.parametrize("path", ["http", "_all/http", "http,settings", "_local/os%2Chttp?pretty"])
def test_sniffing_gives_the_name_that_the_client_used(proxy, path):
    for headers, address in [
        ({}, urlsplit(proxy.url).netloc),
        ({"Host": "search.example", "X-Forwarded-Proto": "https"}, "search.example:443"),
    ]:
        [node] = proxy.ok("GET", f"/_nodes/{path}", headers=headers)["nodes"].values()
        assert node["http"]["publish_address"] == address
    assert (
        "total_opened"
        in next(iter(proxy.ok("GET", "/_nodes/stats/http")["nodes"].values()))["http"]
    )


def test_the_javascript_client(proxy, fair_ids, require, tmp_path):
    require(shutil.which("npm"), "Node.js is not installed")
    install = ["npm", "install", "--no-audit", "--no-fund", "--prefix", tmp_path]
    npm = subprocess.run([*install, "@elastic/elasticsearch@8"], capture_output=True, text=True)
    require(npm.returncode == 0, f"npm could not install the client: {npm.stderr[-500:]}")
    application = shutil.copy(APPLICATIONS / "application.js", tmp_path)
    command = ["node", application, proxy.url, json.dumps(QUERY["query"])]
    result = json.loads(subprocess.check_output(command, cwd=tmp_path, timeout=60))
    assert (ids(result["page"]), ids(result["item"]), result["nodes"]) == (
        fair_ids,
        fair_ids,
        [proxy.url],
    )
    assert result["page"]["fairness"]["outcome"] == "reordered"


def test_curl(proxy, fair_ids, require):
    command = [
        require(shutil.which("curl"), "curl is not installed"),
        "-sSf",
        "--compressed",
        "--noproxy",
        "*",
    ]
    command += ["-XGET", "-H", "Content-Type: application/json", "-H", "Expect: 100-continue"]
    output = subprocess.check_output(
        [*command, "-d", json.dumps(QUERY), f"{proxy.url}/t-people/_search"]
    )
    assert ids(json.loads(output)) == fair_ids


def test_a_reordered_page_keeps_the_clusters_headers(proxy, cluster, start_proxy):
    origin = ("Access-Control-Allow-Origin", "https://app.example")
    forward = forward_to(cluster.url, [("Warning", "299 one"), ("Warning", "299 two"), origin])
    with http_server(forward) as upstream:
        proxy = start_proxy({"people": fair_policy(["t-people"])}, upstream.url)
        reply = proxy.send("POST", "/t-people/_search", QUERY, {"Origin": origin[1]})
        preflight = proxy.send("OPTIONS", "/t-people/_search", headers={"Origin": origin[1]})
        assert {request.headers["Origin"] for request in upstream.requests} == {origin[1]}
    assert (reply.outcome, reply.headers.get_all("Warning")) == (
        "reordered",
        ["299 one", "299 two"],
    )
    assert reply.headers[origin[0]] == preflight.headers[origin[0]] == origin[1]


@pytest.mark.parametrize("endpoint", ["_search", "_msearch"])
def test_a_client_that_hangs_up_cancels_its_search(proxy, cluster, start_proxy, endpoint):
    forward, arrived, closed = forward_to(cluster.url), threading.Event(), threading.Event()

    def stall_searches(request, handler):
        if "_field_caps" in request.target:
            return forward(request, handler)
        arrived.set()
        return handler.rfile.read(1) or closed.set()

    with http_server(stall_searches) as upstream:
        connection = start_proxy({"people": fair_policy(["t-people"])}, upstream.url).connect()
        body = "{}\n" * (2 if endpoint == "_msearch" else 1)
        connection.request(
            "POST", f"/t-people/{endpoint}", body, {"Content-Type": "application/json"}
        )
        assert arrived.wait(10)
        connection.close()
        assert closed.wait(10)
