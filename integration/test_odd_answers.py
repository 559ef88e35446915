"""A cluster's less usual answers. A gateway puts in those that one OpenSearch node never gives."""

import json

import pytest
import yaml
from typer.testing import CliRunner

from esfair.cli import app
from integration.support.people import by_merit, fair_policy
from integration.support.servers import forward_to, http_server
from integration.support.web import Web

INDEX, CLOSED, ALIAS, TEXTS = (f"t-odd-{name}" for name in ("open", "closed", "alias", "texts"))
QUERY = {"query": by_merit()}


@pytest.fixture(scope="module", autouse=True)
def _indices(make_index, cluster):
    make_index(INDEX, aliases=[ALIAS])
    make_index(CLOSED, [{"gender": "f"}], aliases=[ALIAS])
    cluster.ok("POST", f"/{CLOSED}/_close")
    make_index(
        TEXTS, [{"gender": sex} for sex in "fmm"], {"properties": {"gender": {"type": "text"}}}
    )


@pytest.fixture
def gateway(cluster_url):
    """Its `answer(request)` gives a status and a body, or nothing for the cluster's own."""
    forward = forward_to(cluster_url)

    def respond(request, handler):
        if not (answer := server.answer(request)):
            return forward(request, handler)
        headers = [("Content-Type", "application/json")]
        return handler.reply(answer[0], json.dumps(answer[1]).encode(), headers)

    with http_server(respond) as server:
        yield server


@pytest.fixture
def check(gateway, tmp_path):
    def check(policy):
        path = tmp_path / "policy.yml"
        path.write_text(yaml.safe_dump({"upstream": gateway.url, "policies": {"p": policy}}))
        return CliRunner().invoke(app, ["check", "--config", str(path)]).output

    return check


def error(status, kind):
    return status, {"error": {"type": kind, "reason": "injected"}, "status": status}


def blocks_closed_indices(request):
    """As Elasticsearch 8.14 does, whatever `ignore_unavailable` says."""
    if "_field_caps" in request.target and (ALIAS in request.target or CLOSED in request.target):
        return error(403, "cluster_block_exception")
    return None


def test_a_closed_index_behind_a_policys_alias_uncovers_no_other(gateway, start_proxy, check):
    gateway.answer = blocks_closed_indices
    proxy = start_proxy({"p": fair_policy([ALIAS])}, gateway.url)
    assert proxy.send("POST", f"/{INDEX}/_search", QUERY).outcome == "reordered"
    assert proxy.send("POST", f"/{TEXTS}/_search", {}).outcome is None
    assert "is closed" in check(fair_policy([INDEX, CLOSED]))


def test_a_point_in_time_whose_probe_lost_shards_is_asked_about_again(
    gateway, start_proxy, cluster, is_opensearch
):
    def loses_shards(request):
        if b"terminate_after" not in request.body:
            return None
        answer = cluster.ok("POST", request.target, request.body)
        answer["aggregations"]["names"]["buckets"] = [{"key": TEXTS, "doc_count": 1}]
        answer["_shards"] |= {"successful": 1, "failed": 1}
        return 200, answer

    path, key = ("_search/point_in_time", "pit_id") if is_opensearch else ("_pit", "id")
    pit = {"id": cluster.ok("POST", f"/{INDEX},{TEXTS}/{path}?keep_alive=1m")[key]}
    proxy, gateway.answer = start_proxy({"p": fair_policy([INDEX])}, gateway.url), loses_shards
    assert proxy.send("POST", "/_search", {"pit": pit}).outcome == "skipped"
    gateway.answer = lambda _: None
    assert proxy.ok("POST", "/_search", {"pit": pit})["fairness"]["policy"] == "p"


def test_a_count_that_is_turned_away_is_not_taken_for_an_aliass_filter(
    gateway, start_proxy, cluster
):
    for alias in ("t-odd-ours", "t-odd-theirs"):
        cluster.ok("PUT", f"/{INDEX}/_alias/{alias}")

    def is_overloaded(request):
        if "/_alias" in request.target:
            return error(403, "security_exception")
        return request.target.startswith("/t-odd-ours/_count") and error(429, "rejected")

    proxy = start_proxy({"p": fair_policy(["t-odd-ours"])}, gateway.url)
    gateway.answer = is_overloaded
    assert proxy.send("POST", "/t-odd-theirs/_search", QUERY).outcome == "skipped"


def test_an_index_without_sequence_numbers_is_sampled(gateway, check):
    gateway.answer = lambda r: b"_seq_no" in r.body and error(400, "illegal_argument_exception")
    assert "1 of 3 sampled documents" in check(fair_policy([TEXTS]))


def test_sniffing_shows_no_node_that_clients_take_for_a_mere_manager(gateway, start_proxy):
    roles = {
        "manager": ["master", "remote_cluster_client"],
        "tiebreaker": ["master", "voting_only"],
        "hot": ["master", "data_hot"],
    }
    nodes = {name: {"roles": held, "http": {}} for name, held in roles.items()}
    gateway.answer = lambda request: "_nodes" in request.target and (200, {"nodes": nodes})
    proxy = start_proxy({}, gateway.url)
    assert list(proxy.ok("GET", "/_nodes/http")["nodes"]) == ["hot"]


def test_sniffing_a_serverless_project_gets_its_refusal(gateway, start_proxy):
    gateway.answer = lambda r: "_nodes" in r.target and error(410, "api_not_available_exception")
    proxy = start_proxy({}, gateway.url)
    direct, proxied = (web.send("GET", "/_nodes/_all/http") for web in (Web(gateway.url), proxy))
    assert (proxied.status, proxied.data) == (410, direct.data)


def test_the_urls_track_total_hits_applies_unless_a_template_has_its_own(start_proxy, cluster):
    proxy = start_proxy({"p": fair_policy([INDEX])})
    for own, given in [({}, "false"), ({}, "5"), ({"track_total_hits": True}, "false")]:
        target = f"/{INDEX}/_search/template?track_total_hits={given}"
        direct, proxied = (w.ok("POST", target, {"source": QUERY | own}) for w in (cluster, proxy))
        assert proxied["fairness"]["outcome"] == "reordered"
        assert proxied["hits"].get("total") == direct["hits"].get("total")
