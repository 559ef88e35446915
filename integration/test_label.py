"""A comparison shows what the proxy serves, and a search's label measures both of its orders."""

import json
from itertools import accumulate

import pytest

from esfair.evidence.comparison import ClusterError, NotReorderedError
from esfair.evidence.explain.pair import explain_pair
from esfair.evidence.label.label import label_of_search
from esfair.evidence.pages import render_page
from integration.support.comparing import compared, run_command
from integration.support.people import WOMEN, by_merit, fair_policy, is_woman
from integration.support.web import hits, ids

INDEX = "t-label-people"
QUERY = {"query": by_merit({"match": {"skills": "python java"}})}
GROUPS = WOMEN | {"young": {"field": "age", "lt": 30}}
RESCORERS = {
    "t-label-fair": {"type": "fair", "shares": {"women": 0.6}},
    "t-label-matching": {"type": "fair", "shares": {"women": "matching"}, "alpha": 0.5},
    "t-label-joint": {"type": "fair", "shares": {"women": 0.5, "young": 0.3}},
    "t-label-bounds": {"type": "bounds", "min_shares": {"women": 0.5}},
    "t-label-impact": {"type": "bounds", "impact_ratio": 1},
    "t-label-exposure": {"type": "exposure", "constraint": "demographic_parity", "min_ratio": 1.5},
    "t-label-mmr": {"type": "mmr", "field": "skills"},
}


def policy_for(alias):
    return {"indices": [alias], "groups": GROUPS, "rescorer": RESCORERS[alias]}


@pytest.fixture(scope="module", autouse=True)
def people(make_index):
    make_index(INDEX, aliases=RESCORERS)


@pytest.mark.parametrize("alias", RESCORERS)
def test_the_comparison_is_what_the_proxy_serves(cluster, start_proxy, alias):
    proxy = start_proxy({"p": policy_for(alias)})
    served = proxy.search(alias, QUERY | {"size": 30}, headers={"X-Esfair-Viewer": "v"})
    body = QUERY | {"from": 5, "size": 2}
    result = compared(cluster.url, policy_for(alias), alias, body, viewer="v", explain=True)
    plain = hits(cluster.search(alias, QUERY | {"size": 100}))
    assert [(hit.id, hit.score) for hit in result.hits] == [(h["_id"], h["_score"]) for h in plain]
    assert [result.hits[position].id for position in result.order[:30]] == ids(served)
    assert [bool(member) for member in result.memberships["women"]] == list(map(is_woman, plain))
    assert result.annotation["revision"] == served["fairness"]["revision"]
    for group, minimums in result.minimums.items():
        assert minimums[-1] == served["fairness"]["groups"][group]["required"]
        counts = accumulate(bool(result.memberships[group][p]) for p in result.order)
        assert all(count >= least for count, least in zip(counts, minimums, strict=False))
    assert [order.name for order in label_of_search(result).orders] == ["plain", "reordered"]
    lifted = next(position for place, position in enumerate(result.order) if position > place)
    explanation = explain_pair(result, lifted, result.order.index(lifted))
    assert explanation.decided_by == "rule"
    assert "It passed" in explanation.upper.move


def test_a_shadow_policy_is_shown_as_if_enforced(cluster):
    policy = fair_policy([INDEX], 0.6, mode="shadow", diagnostics="none")
    assert compared(cluster.url, policy, INDEX, QUERY).annotation["outcome"] == "reordered"


def test_a_policy_with_a_ledger_shows_its_first_round_every_time(cluster):
    policy = {"indices": [INDEX], "groups": WOMEN, "rescorer": {"type": "amortized"}}
    first, second = (compared(cluster.url, policy, INDEX, QUERY, viewer=name) for name in "ab")
    assert first.order == second.order
    assert "first round" in label_of_search(first).recipe.sentence


def test_what_cannot_be_compared_says_why(cluster):
    policy = fair_policy([INDEX], on_error="reject")
    with pytest.raises(ClusterError, match="nonsense") as refused:
        compared(cluster.url, policy, INDEX, {"query": {"nonsense": {}}})
    assert refused.value.status == 400
    with pytest.raises(NotReorderedError, match="field_sort"):
        compared(cluster.url, policy, INDEX, {"sort": ["age"]})
    with pytest.raises(NotReorderedError, match="not_covered"):
        compared(cluster.url, fair_policy(["t-label-other"]), INDEX, QUERY)
    unmapped = policy | {"groups": {"women": {"field": "sex", "values": ["f"]}}}
    with pytest.raises(NotReorderedError, match="failed: missing_field"):
        compared(cluster.url, unmapped, INDEX, QUERY)


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ({"query": {"match_none": {}}}, "matched nothing"),
        ({"query": {"ids": {"values": ["1"]}}}, "moves no hit"),
        ({"sort": ["age"], "_source": False}, "no differing scores"),
    ],
)
def test_odd_searches_get_a_label(cluster, body, text):
    policy = fair_policy([INDEX], sorted="reorder")
    label = label_of_search(compared(cluster.url, policy, INDEX, body, explain=True))
    assert text in render_page("label.html", label=label)


def test_the_command(cluster, tmp_path):
    def run(*options):
        return run_command(tmp_path, cluster.url, fair_policy([INDEX], 0.6), "label", *options)

    label = json.loads(run("--body", json.dumps(QUERY), "--format", "json").stdout)
    parts = {one["name"] for one in label["recipe"]["attributes"]}
    assert parts == {"merit", "skills:python", "skills:java"}
    assert label["ingredients"]["attributes"][0]["name"] == "merit"
    before, after = (order["fairness"][0]["tests"]["pairs_above"] for order in label["orders"])
    assert before < after
    template = json.dumps(QUERY).replace("python java", "{{query}}")
    filled = run("--body", template, "--query", "python java", "--format", "json")
    assert json.loads(filled.stdout) == label
    assert run("--body", template).exit_code == 2
    assert run("--body", json.dumps(QUERY), "--query", "sql").exit_code == 2
    page = tmp_path / "label.html"
    assert run("--query", "python", "--name", "team", "-o", str(page)).exit_code == 0
    assert "<li>team-" in page.read_text()
    missing = run("--query", "python", "--index", "t-label-absent")
    assert missing.exit_code == 1
    assert "404" in missing.stderr
