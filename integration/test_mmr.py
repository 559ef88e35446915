"""MMR reads a field that the client need not ask for, and pages like any other method."""

import random

import pytest

from esfair import MMR, rerank
from integration.support.people import MAPPINGS, PEOPLE, WOMEN, by_merit, is_woman
from integration.support.web import hits, ids

QUERY = {"query": by_merit()}
FIELDS = {"t-mmr-text": "skills", "t-mmr-vector": "taste", "t-mmr-number": "age"}


@pytest.fixture(scope="module")
def proxy(make_index, start_proxy):
    draw = random.Random(0)
    people = [person | {"taste": [draw.gauss(0, 1) for _ in range(8)]} for person in PEOPLE]
    mappings = {"properties": MAPPINGS["properties"] | {"taste": {"type": "float"}}}
    make_index("t-mmr-people", people, mappings, aliases=FIELDS)
    return start_proxy(
        {
            alias: {"groups": WOMEN, "rescorer": {"type": "mmr", "field": field, "lambda": 0.4}}
            for alias, field in FIELDS.items()
        }
    )


@pytest.mark.parametrize("index", ["t-mmr-text", "t-mmr-vector"])
@pytest.mark.parametrize("source", [True, False, ["city"]])
def test_pages_are_slices_of_the_librarys_order(proxy, cluster, index, source):
    field = FIELDS[index]
    plain = hits(cluster.search(index, QUERY | {"size": 120}))
    ranking = rerank(
        [hit["_score"] for hit in plain],
        {"women": [is_woman(hit) for hit in plain]},
        MMR(field=field, lambda_=0.4),
        window=100,
        features={field: [hit["_source"][field] for hit in plain]},
    )
    body = QUERY | {"_source": source}
    own = hits(cluster.search(index, body | {"size": 120}))
    pages = [proxy.search(index, body | {"from": start, "size": 15}) for start in range(0, 120, 15)]
    assert [hit for page in pages for hit in hits(page)] == [
        own[position] | {"_score": own[place]["_score"]}
        for place, position in enumerate(ranking.order)
    ]
    report = proxy.search(index, body | {"size": 20})["fairness"]
    assert report["outcome"] == "reordered"
    assert report["groups"]["women"]["after"] == ranking.groups["women"]["after"]


def test_an_unusable_field_gets_the_plain_page_and_a_reason(proxy, cluster):
    response = proxy.search("t-mmr-number", QUERY)
    assert ids(response) == ids(cluster.search("t-mmr-number", QUERY))
    assert (response["fairness"]["outcome"], response["fairness"]["reason"]) == (
        "failed",
        "unusable_field",
    )
