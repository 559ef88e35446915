"""From generated judgements, through `esfair train`, to searches on a real cluster."""

import json
import subprocess
import sys

import pytest

from integration.support.people import PEOPLE, WOMEN, by_merit, is_woman
from integration.support.web import hits, ids

QUERY = {"query": by_merit({"match_all": {}}), "sort": ["_score", "number"]}
DOCUMENTS = [
    {key: value for key, value in person.items() if key != "age" or person["number"] % 9}
    for person in PEOPLE
]


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deltr")
    rows = (person | {"rating": person["merit"] + person["age"] / 50} for person in PEOPLE)
    (folder / "judged.ndjson").write_text("\n".join(map(json.dumps, rows)))
    command = (
        "-m esfair train judged.ndjson --label rating --query city --feature merit=_score,age "
        "--field gender --protected f --group women --gamma 10 --output model.json"
    )
    subprocess.run([sys.executable, *command.split()], cwd=folder, check=True, timeout=120)
    return folder / "model.json"


@pytest.fixture(scope="module")
def proxy(make_index, start_proxy, model_path):
    make_index("t-deltr-people", DOCUMENTS, shards=2)
    make_index("t-deltr-several", [person | {"age": [30, 31]} for person in PEOPLE[:20]])
    make_index("t-deltr-absent", DOCUMENTS[::9])
    rescorer = {"type": "deltr", "model": str(model_path)}
    policy = {"indices": ["t-deltr-*"], "groups": WOMEN, "rescorer": rescorer}
    return start_proxy({"learned": policy | {"diagnostics": "full"}})


@pytest.fixture(scope="module")
def expected(proxy, cluster, model_path):
    model = json.loads(model_path.read_text())
    score, age = model["features"]

    def total(hit):
        years = hit["_source"].get("age", age["missing"])
        lift = model["group"]["weight"] * is_woman(hit)
        return score["weight"] * hit["_score"] + age["weight"] * years + lift

    plain = hits(cluster.search("t-deltr-people", QUERY | {"size": 120}))
    top = sorted(plain[:100], key=total, reverse=True)[:20]
    return [hit["_id"] for hit in top + [hit for hit in plain if hit not in top]]


@pytest.mark.parametrize("source", [True, False, ["city"]])
def test_pages_are_slices_of_the_models_order(proxy, expected, source):
    pages = [
        proxy.search("t-deltr-people", QUERY | {"from": start, "size": 15, "_source": source})
        for start in range(0, 120, 15)
    ]
    assert [id_ for page in pages for id_ in ids(page)] == expected
    shown = {field for page in pages for hit in hits(page) for field in hit.get("_source", {})}
    assert source is True or shown <= {"city"}


def test_the_response_reports_what_was_measured(proxy):
    response = proxy.search("t-deltr-people", QUERY | {"size": 20})
    report = response["fairness"]
    women = report["groups"]["women"]
    assert (report["rescorer"], report["outcome"]) == ("deltr", "reordered")
    assert women["before"] < women["after"] == sum(map(is_woman, hits(response)))
    assert women["exposure_ratio_before"] < women["exposure_ratio_after"]


@pytest.mark.parametrize(
    ("index", "reason"),
    [("t-deltr-several", "unusable_field"), ("t-deltr-absent", "missing_field")],
)
def test_unusable_fields_give_the_plain_page_and_say_why(proxy, cluster, index, reason):
    response = proxy.search(index, QUERY)
    assert (response["fairness"]["outcome"], response["fairness"]["reason"]) == ("failed", reason)
    assert ids(response) == ids(cluster.search(index, QUERY))


@pytest.mark.parametrize("source", [True, False])
def test_a_lone_hit_without_the_field_is_no_failure(proxy, source):
    body = {"query": by_merit({"term": {"number": 9}}), "_source": source}
    response = proxy.search("t-deltr-absent", body)
    assert (len(hits(response)), response["fairness"]["outcome"]) == (1, "unchanged")
