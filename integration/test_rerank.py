"""`esfair rerank` on a response saved from the cluster gives the order that the proxy serves."""

import csv
import io
import json
import random
from pathlib import Path

import pytest
from typer.testing import CliRunner

from esfair.cli import app
from integration.support.people import MAPPINGS, PEOPLE, WOMEN, by_merit
from integration.support.web import ids

GROUPS = WOMEN | {"young": {"field": "age", "lt": 30}, "both": {"all": ["women", "young"]}}
MODEL = Path(__file__).parents[1] / "config" / "deltr-model.json"
RESCORERS = {
    "fair": {"type": "fair", "shares": {"women": 0.5}},
    "matching": {"type": "fair", "shares": {"women": "matching"}},
    "several": {"type": "fair", "shares": {"both": 0.2, "women": 0.4}},
    "bounds": {"type": "bounds", "min_shares": {"women": 0.5}, "max_shares": {"young": 0.2}},
    "text": {"type": "mmr", "field": "skills", "lambda": 0.4},
    "vector": {"type": "mmr", "field": "taste", "lambda": 0.4},
    "deltr": {"type": "deltr", "model": str(MODEL)},
    "exposure": {"type": "exposure", "constraint": "demographic_parity", "groups": ["women"]},
}
POLICIES = {
    f"t-rerank-{name}": {
        "groups": GROUPS,
        "rescorer": rescorer,
        "k": 25,
        "window": 150,
        "attention": [1 / place for place in range(1, 26)],
    }
    for name, rescorer in RESCORERS.items()
}
SEARCH = {"query": by_merit(), "size": len(PEOPLE)}


@pytest.fixture(scope="module")
def proxy(make_index, start_proxy):
    draw = random.Random(0)
    people = [
        person
        | {"taste": [draw.gauss(0, 1) for _ in range(4)], "skill": draw.uniform(40, 100)}
        | ({"years_unbroken": draw.randrange(20)} if person["number"] % 7 else {})
        for person in PEOPLE
    ]
    mappings = {"properties": MAPPINGS["properties"] | {"taste": {"type": "float"}}}
    make_index("t-rerank-people", people, mappings, aliases=POLICIES)
    return start_proxy(POLICIES)


@pytest.fixture
def rerank(proxy, cluster, tmp_path):
    def rerank(name, body, seed=0):
        saved, config = tmp_path / "response.json", tmp_path / "policy.yml"
        saved.write_bytes(cluster.send("POST", f"/{name}/_search", body).data)
        config.write_text(json.dumps({"upstream": cluster.url, "policies": POLICIES}))
        options = [f"--config={config}", f"--policy={name}", f"--seed={seed}"]
        result = CliRunner().invoke(app, ["rerank", str(saved), *options], catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        return [row["_id"] for row in csv.DictReader(io.StringIO(result.stdout))], result.stderr

    return rerank


@pytest.mark.parametrize("name", [name for name in POLICIES if "exposure" not in name])
def test_the_order_and_the_figures_are_the_proxys(proxy, rerank, name):
    served = proxy.search(name, SEARCH)
    order, summary = rerank(name, SEARCH)
    report = served["fairness"]
    assert report["outcome"] == "reordered"
    assert order == ids(served)
    assert f"{report['ndcg']:.2f}" == f"{float(summary.split()[-1]):.2f}"
    for group, counts in report["groups"].items():
        line = f"{group}: {counts['before']} of the top 25 places before, {counts['after']} after"
        assert line in summary


def test_attributes_may_come_from_fields(proxy, rerank):
    body = SEARCH | {"_source": False, "docvalue_fields": ["gender"], "fields": ["age"]}
    assert rerank("t-rerank-bounds", body)[0] == ids(proxy.search("t-rerank-bounds", body))


def test_a_random_rescorer_draws_from_the_same_orders(proxy, rerank):
    name, body = "t-rerank-exposure", SEARCH | {"size": 150, "_source": ["gender", "age"]}
    served = {
        tuple(ids(proxy.search(name, body, headers={"X-Esfair-Viewer": str(viewer)})))
        for viewer in range(30)
    }
    assert {tuple(rerank(name, body, seed)[0]) for seed in range(30)} == served
