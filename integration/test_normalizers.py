"""A policy can list values as documents write them, although a normalizer drops their accents."""

import pytest
import yaml
from typer.testing import CliRunner

from esfair.cli import app
from integration.support.people import fair_policy
from integration.support.servers import forward_to, http_server

PREFIX = "t-normalizers-"
FOLDED = {"type": "keyword", "normalizer": "folding"}
MAPPINGS = {
    "folded": FOLDED,
    "cased": {"type": "keyword", "normalizer": "accents"},
    "text": {"type": "text", "fields": {"keyword": FOLDED}},
    "exact": {"type": "keyword"},
    "lower": {"type": "keyword", "normalizer": "lowercase"},
}
NORMALIZERS = {
    "folding": {"filter": ["lowercase", "asciifolding"]},
    "accents": {"filter": ["asciifolding"]},
}
WRITTEN = ["Côte", "côte", ["Côte", "Paris"], "Paris", "cote", "KADIN İ", *["Nice"] * 4]
DOCUMENTS = [{"place": value} for value in WRITTEN]


@pytest.fixture(scope="module", autouse=True)
def _indices(make_index):
    settings = {"analysis": {"normalizer": NORMALIZERS}}
    for name, mapping in MAPPINGS.items():
        make_index(PREFIX + name, DOCUMENTS, {"properties": {"place": mapping}}, settings=settings)
    unsourced = {"_source": {"excludes": ["place"]}, "properties": {"place": FOLDED}}
    make_index(PREFIX + "unsourced", DOCUMENTS, unsourced, settings=settings)


@pytest.fixture
def gateway(cluster_url):
    """Keeps the questions about mappings. With a `status`, it refuses them."""
    forward = forward_to(cluster_url)

    def respond(request, handler):
        if "/_mapping/" in request.target:
            server.questions.append(request)
            if server.status:
                return handler.reply(server.status, b"{}", [("Content-Type", "application/json")])
        return forward(request, handler)

    with http_server(respond) as server:
        server.questions, server.status = [], None
        yield server


def policy_for(name, values):
    return fair_policy([PREFIX + name], 0.5, {"group": {"field": "place", "values": values}})


def members(proxy, *names, **body):
    response = proxy.search(",".join(PREFIX + name for name in names), body)
    return response["fairness"]["groups"]["group"]["before"]


def test_a_value_means_the_same_under_any_normalizer(start_proxy):
    proxy = start_proxy({"p": policy_for("*", ["côte"])})
    assert {name: members(proxy, name) for name in MAPPINGS} == dict.fromkeys(MAPPINGS, 3)
    assert members(proxy, "folded", "exact", size=20) == 6
    assert members(proxy, "folded", _source=False) == 3


def test_a_capital_that_lowercase_changes_for_good_is_recognised(start_proxy):
    assert members(start_proxy({"p": policy_for("lower", ["KADIN İ"])}), "lower") == 1


@pytest.mark.parametrize("values", [["cote"], ["cote", "Åland"]])
def test_the_stored_form_finds_every_spelling(start_proxy, values):
    proxy = start_proxy({"p": policy_for("*", values)})
    assert members(proxy, "folded") == members(proxy, "unsourced") == 4


@pytest.mark.parametrize("status", [403, 429])
def test_a_mapping_that_cannot_be_seen_changes_no_group(start_proxy, gateway, status):
    gateway.status = status
    proxy = start_proxy({"p": policy_for("*", ["Côte"])}, upstream=gateway.url)
    assert members(proxy, "folded") == members(proxy, "exact") == 3
    assert gateway.questions


def test_values_without_accents_need_no_question(start_proxy, gateway):
    policy = policy_for("folded", ["Paris", "non-binary", "女性"])
    assert members(start_proxy({"p": policy}, upstream=gateway.url), "folded") == 2
    assert not gateway.questions


@pytest.mark.parametrize(
    ("name", "finding"),
    [
        ("exact", "is read from doc values"),
        ("folded", "is also read from `_source`"),
        ("unsourced", "that a normalizer rewrites matches no hit"),
    ],
)
def test_check_says_how_the_field_is_read(cluster_url, tmp_path, name, finding):
    path = tmp_path / "policy.yml"
    policies = {"p": policy_for(name, ["Côte"])}
    path.write_text(yaml.safe_dump({"upstream": cluster_url, "policies": policies}))
    assert finding in CliRunner().invoke(app, ["check", "--config", str(path)]).output
