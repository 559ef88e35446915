"""The attribute is read however it is mapped, and a hit shows only what its client asked for."""

import pytest

from integration.support.oracle import expected_response
from integration.support.people import MAPPINGS, PEOPLE, by_merit, fair_policy, is_woman
from integration.support.web import comparable, hits, ids

KEYWORD = {"type": "keyword"}
NO_DOC_VALUES = {**KEYWORD, "doc_values": False}
FOLDED = {**KEYWORD, "normalizer": "folding"}
FOLDING = {"analysis": {"normalizer": {"folding": {"filter": ["lowercase", "asciifolding"]}}}}
# The same attribute, written and mapped in each way: field, mapping, woman, man, the group.
FORMS = {
    "keyword": ("gender", KEYWORD, "f", "m", {"values": ["f"]}),
    "cased": ("cased", KEYWORD, "FÉMININ", "Masculin", {"values": ["féminin"]}),
    "multi": ("multi", KEYWORD, ["x", "F"], ["x", "m"], {"values": ["f"]}),
    "boolean": ("flag", {"type": "boolean"}, True, False, {"values": ["true"]}),
    "long": ("code", {"type": "long"}, 2**60 + 1, 2**60, {"values": [str(2**60 + 1)]}),
    "range": ("years", {"type": "integer"}, 24, 25, {"lt": 25}),
    "float": ("ratio", {"type": "float"}, 0.1, 0.2, {"lte": 0.1}),
    "half": ("half", {"type": "half_float"}, 0.3, 0.4, {"lte": 0.3}),
    "scaled": ("cost", {"type": "scaled_float", "scaling_factor": 100}, 0.35, 0.36, {"lte": 0.35}),
    "ip": ("address", {"type": "ip"}, "fe80::a", "fe80::b", {"values": ["fe80::a"]}),
    "dynamic": ("dynamic", None, "Trans Female", "Female Ally", {"values": ["trans female"]}),
    "no-doc-values": ("nodv", NO_DOC_VALUES, "f", "m", {"values": ["f"]}),
    "text": ("prose", {"type": "text"}, "f", "f m", {"values": ["f"]}),
    "fielddata": ("words", {"type": "text", "fielddata": True}, "f", "f m", {"values": ["f"]}),
    "not-in-source": ("secret", KEYWORD, "f", "m", {"values": ["f"]}),
    "object": ("person.sex", None, {"sex": "f"}, {"sex": "m"}, {"values": ["f"]}),
    "dotted-key": ("flat.sex", {"type": "text"}, "f", "m", {"values": ["f"]}),
    "nested": ("facts.sex", "nested", [{"sex": "f"}], [{"sex": "m"}], {"values": ["f"]}),
    "flat-object": (
        "bag.sex",
        {"type": "flat_object"},
        {"sex": "F"},
        {"sex": "m"},
        {"values": "f"},
    ),
    "sub-field": (
        "sub.raw",
        {**KEYWORD, "fields": {"raw": NO_DOC_VALUES}},
        "f",
        "m",
        {"values": "f"},
    ),
    "wildcard": ("wild", {"type": "wildcard"}, "Female", "Male", {"values": ["female"]}),
    "unindexed": ("unindexed", {**KEYWORD, "index": False}, "F", "m", {"values": ["f"]}),
    "folded": ("folded", FOLDED, "Féminin", "Masculin", {"values": ["Féminin"]}),
    "folded-multi": ("tags", FOLDED, ["a", "Kønn ø"], ["a", "z"], {"values": ["kønn ø"]}),
}
UNCOUNTABLE = {"text", "fielddata", "dotted-key"}


def key_in_source(form):
    field = FORMS[form][0]
    return (
        field.split(".")[0] if form in ("object", "nested", "flat-object", "sub-field") else field
    )


def requests_for(field):
    return [
        {},
        {"_source": False},
        {"_source": ["city"]},
        {"_source": {"excludes": [field]}},
        {"_source": False, "fields": ["*"]},
        {"fields": [field]},
        {"fields": ["city"], "docvalue_fields": ["age"]},
        {"stored_fields": ["*"]},
        {"stored_fields": []},
        {"script_fields": {field: {"script": "1"}}},
        {"script_fields": {"double": {"script": "doc.age.value * 2"}}},
        {"from": 15, "size": 10, "_source": ["age"], "version": True},
    ]


@pytest.fixture(scope="module")
def proxy(make_index, start_proxy):
    properties = dict(MAPPINGS["properties"])
    for form, (_, mapping, *_) in FORMS.items():
        nested = {"type": "nested", "properties": {"sex": KEYWORD}}
        if mapping:
            properties[key_in_source(form)] = nested if mapping == "nested" else mapping
    documents = [
        person
        | {
            key_in_source(form): woman if person["gender"] == "f" else man
            for form, (_, _, woman, man, _) in FORMS.items()
        }
        if "gender" in person
        else person
        for person in PEOPLE
    ]
    policies = {}
    for form, (field, *_, test) in FORMS.items():
        groups = {"women": {"field": field, **test}}
        policies[form] = fair_policy([f"t-{form}"], 0.5, groups)
        policies[f"matching-{form}"] = fair_policy([f"t-matching-{form}"], "matching", groups)
    mappings = {"_source": {"excludes": ["secret"]}, "properties": properties}
    aliases = [f"t-{name}" for name in policies]
    make_index("t-forms", documents, mappings, aliases, shards=2, settings=FOLDING)
    return start_proxy(policies)


@pytest.mark.parametrize("form", FORMS)
def test_hits_are_the_clusters_own_in_the_fair_order(proxy, cluster, form):
    for shown in requests_for(FORMS[form][0]):
        body = {"query": by_merit(), **shown}
        response = proxy.search(f"t-{form}", body)
        assert response["fairness"]["outcome"] == "reordered", (shown, response["fairness"])
        assert comparable(response) == expected_response(cluster, "t-forms", body, is_woman, 0.5)


@pytest.mark.parametrize(
    "shown",
    [
        {"docvalue_fields": ["gender"]},
        {"docvalue_fields": ["gend*", "age"]},
        {"docvalue_fields": [{"field": "gender"}], "fields": ["gender"]},
    ],
)
def test_doc_values_that_the_client_asks_for_are_not_doubled(proxy, cluster, shown):
    body = {"query": by_merit(), **shown}
    expected = expected_response(cluster, "t-forms", body, is_woman, 0.5)
    assert comparable(proxy.search("t-keyword", body)) == expected


@pytest.mark.parametrize(
    "params",
    ["?_source=false", "?_source_includes=city", "?docvalue_fields=gender", "?stored_fields=*"],
)
@pytest.mark.parametrize("form", ["keyword", "text"])
def test_the_url_can_choose_the_fields_too(proxy, cluster, form, params):
    body = {"query": by_merit()}
    expected = expected_response(cluster, "t-forms", body, is_woman, 0.5, params=params)
    assert comparable(proxy.search(f"t-{form}", body, params)) == expected


def test_hits_without_ids_are_reordered_where_doc_values_allow(proxy):
    body = {"query": by_merit(), "stored_fields": "_none_", "docvalue_fields": ["number"]}
    served = [hit["fields"] for hit in hits(proxy.search("t-keyword", body))]
    fair_ids = ids(proxy.search("t-keyword", {"query": by_merit()}))
    assert served == [{"number": [int(hit_id)]} for hit_id in fair_ids]
    assert proxy.search("t-text", body)["fairness"]["reason"] == "attribute_hidden"


@pytest.mark.parametrize("form", sorted(FORMS.keys() - UNCOUNTABLE))
def test_a_matching_share_is_that_of_the_query_and_post_filter(proxy, cluster, form):
    pool = [p for p in PEOPLE if "sql" in p["skills"] and p["city"] == "Lima"]
    share = round(sum(p.get("gender") == "f" for p in pool) / len(pool), 2)
    body = {"query": by_merit({"match": {"skills": "sql"}}), "size": 20}
    body["post_filter"] = {"term": {"city": "Lima"}}
    for extra, params in [({}, ""), ({"aggs": {"age": {"max": {"field": "age"}}}}, "?typed_keys")]:
        response = proxy.search(f"t-matching-{form}", body | extra, params)
        assert response["fairness"]["groups"]["women"]["target"] == share
        assert comparable(response) == expected_response(
            cluster, "t-forms", body | extra, is_woman, share, params=params
        )


@pytest.mark.parametrize("form", sorted(UNCOUNTABLE))
def test_a_matching_share_of_analysed_text_fails_with_the_reason(proxy, form):
    fairness = proxy.search(f"t-matching-{form}", {"query": by_merit()})["fairness"]
    assert (fairness["outcome"], fairness["reason"]) == ("failed", "unusable_field")


def test_an_alias_of_a_field_without_doc_values_fails_with_the_reason(make_index, start_proxy):
    properties = {"sex": NO_DOC_VALUES, "gender": {"type": "alias", "path": "sex"}}
    index = make_index(
        "t-field-alias", [{"sex": sex} for sex in "mmmmf"], {"properties": properties}
    )
    fairness = start_proxy({"p": fair_policy([index])}).search(index, {})["fairness"]
    assert (fairness["outcome"], fairness["reason"]) == ("failed", "unusable_field")


def test_a_parent_that_is_a_keyword_elsewhere_is_not_read(make_index, start_proxy):
    nested = {"type": "nested", "properties": {"sex": KEYWORD}}
    make_index("t-parent-old", [{"facts": "f"}], {"properties": {"facts": KEYWORD}})
    documents = [{"facts": {"sex": sex}} for sex in "ffmmmmmmm"]
    make_index("t-parent-new", documents, {"properties": {"facts": nested}})
    groups = {"women": {"field": "facts.sex", "values": ["f"]}}
    proxy = start_proxy({"p": fair_policy(["t-parent-*"], groups=groups)})
    women = proxy.search("t-parent-*", {})["fairness"]["groups"]["women"]
    assert (women["before"], women["unknown"]) == (2, 1)


def test_a_document_with_half_an_emoji_is_served_as_it_was_stored(make_index, start_proxy, cluster):
    documents = [f'{{"gender": "{"mf"[n >= 12]}", "bio": "cut \\ud83d"}}' for n in range(20)]
    make_index("t-emoji", [])
    cluster.ok(
        "POST", "/t-emoji/_bulk?refresh", "".join(f'{{"index":{{}}}}\n{d}\n' for d in documents)
    )
    proxy = start_proxy({"emoji": fair_policy(["t-emoji"])})
    for params in ("", "?pretty", "?filter_path=hits.hits._source"):
        reply = proxy.send("GET", f"/t-emoji/_search{params}")
        assert reply.outcome == "reordered"
        assert {hit["_source"]["bio"] for hit in hits(reply.json)} == {"cut \ud83d"}


def test_a_constant_keyword_is_read_as_written_or_fails_with_the_reason(make_index, start_proxy):
    def index_of(gender, name, is_written):
        constant = {"type": "constant_keyword", "value": gender}
        people = [person for person in PEOPLE if person.get("gender") == gender]
        people = [p if is_written else {"merit": p["merit"]} for p in people]
        return make_index(
            name, people, {"properties": MAPPINGS["properties"] | {"gender": constant}}
        )

    written = ",".join(index_of(gender, f"t-constant-{gender}", True) for gender in "fm")
    implied = index_of("f", "t-constant-implied", False)
    proxy = start_proxy({"p": fair_policy(["t-constant-*"])})
    response = proxy.search(written, {"query": by_merit()})
    assert response["fairness"]["outcome"] == "reordered"
    assert (
        response["fairness"]["groups"]["women"]["after"] == sum(map(is_woman, hits(response))) > 0
    )
    assert proxy.search(implied, {"query": by_merit()})["fairness"]["reason"] == "unusable_field"
