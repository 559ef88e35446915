"""However a request is written, esfair reads it as the cluster does."""

import gzip
import json
import random
import zlib
from urllib.parse import quote

import pytest
import yaml

from integration.support.oracle import expected_response, fair_hits
from integration.support.people import by_merit, exposure_policy, fair_policy, is_woman
from integration.support.web import comparable, hits, ids

QUERY = {"query": by_merit()}
TEXT = json.dumps(QUERY)
YAML = {"Content-Type": "application/yaml"}
TEMPLATE = {"source": TEXT[:-1] + ', "from": {{start}}, "size": {{size}}}'}
CBOR_SIZE_3 = b"\xa1\x64size\x03"


@pytest.fixture(scope="module")
def proxy(make_index, start_proxy):
    make_index("t-people", aliases=["t-strict", "t-exposure"], shards=2)
    make_index("t-other")
    return start_proxy(
        {
            "people": fair_policy(["t-people"]),
            "strict": fair_policy(["t-strict"], on_unsupported="reject"),
            "exposure": exposure_policy(["t-exposure"]),
        }
    )


@pytest.fixture(scope="module")
def fair_ids(proxy, cluster):
    return ids(expected_response(cluster, "t-people", QUERY | {"size": 150}, is_woman, 0.5))


SAME_SEARCH = {
    "gzip": ("", gzip.compress(TEXT.encode()), {"Content-Encoding": "gzip"}),
    "deflate": ("", zlib.compress(TEXT.encode()), {"Content-Encoding": "deflate"}),
    "comments": ("", f'/* "size": 1 */ {TEXT[:-1]} // }}\n, "stats": ["http://a/*"]}}', {}),
    "bom": ("", TEXT.encode("utf-8-sig"), {}),
    "utf-16": ("", TEXT.encode("utf-16"), {}),
    "indented": ("", json.dumps(QUERY, indent=2, sort_keys=True), {}),
    "yaml": ("?format=json", yaml.safe_dump(QUERY), YAML),
    "source": (f"?source={quote(TEXT)}&source_content_type=application/json", None, {}),
    "accepts gzip": ("", TEXT, {"Accept-Encoding": "gzip"}),
    "chunked": ("", (TEXT[:9].encode(), TEXT[9:].encode()), {}),
}


@pytest.mark.parametrize("form", SAME_SEARCH)
@pytest.mark.parametrize("method", ["GET", "POST"])
@pytest.mark.parametrize("index", ["t-people", "t-exposure"])
def test_each_spelling_of_a_body_gets_the_same_order(proxy, index, method, form):
    params, body, headers = SAME_SEARCH[form]
    viewer = {"X-Esfair-Viewer": "viewer"}
    response = proxy.ok(method, f"/{index}/_search{params}", body, headers | viewer)
    plainly = proxy.search(index, QUERY, headers=viewer)
    assert (hits(response), response["fairness"]) == (hits(plainly), plainly["fairness"])
    assert response["fairness"]["outcome"] == "reordered"


def test_a_query_in_the_url(proxy, cluster):
    params = "?q=skills:(sql+OR+law)%20gender:m%5E0.3&default_operator=or"
    expected = expected_response(cluster, "t-people", {}, is_woman, 0.5, params=params)
    response = proxy.ok("GET", f"/t-people/_search{params}")
    assert (comparable(response), response["fairness"]["outcome"]) == (expected, "reordered")


def test_a_long_query_in_the_url_does_not_grow(proxy):
    response = proxy.ok("GET", f"/t-people/_search?q=skills:sql{'+' * 3000}")
    assert response["fairness"]["outcome"] in ("reordered", "unchanged")


COUNTS = ["3", "12", "0", '"7"', "3.9", '"3.9"', "1e1", '"+4"', '" 4"', "-1", "-0", "null", "true"]
COUNTS += ['"x"', '""', "[3]", "2147483648", '"1_0"', '"٣"', '"4f"', "0.5", '"1e1"', '".5e1"']
URL_COUNTS = [
    "3",
    "12",
    "0",
    "%35",
    "%2B4",
    "+4",
    "3.9",
    "-1",
    "-0",
    "",
    "x",
    "007",
    "%D9%A3",
    "1e1",
]
SORTS = ['"_score"', '["_score"]', '{"_score": "DESC"}', '[{"_score": {}}]', "[]", '"number"', "{}"]
SORTS += [
    '[{"_score": {"order": "asc"}}]',
    '[{}, "number"]',
    '{"_score": "desc", "_doc": "asc"}',
    "3",
]
URL_SORTS = [
    "_score",
    "_score:desc",
    "_score:asc",
    "number:desc",
    "number:DESC",
    "",
    "_score,number",
]


def random_request(draw):
    members = [f'"query": {json.dumps(by_merit())}']
    members += [
        f'"{draw.choice(["from", "size"])}": {draw.choice(COUNTS)}'
        for _ in range(draw.randrange(3))
    ]
    members += [f'"sort": {draw.choice(SORTS)}'] * (draw.random() < 0.25)
    names = ["from", "size", "size", "%73ize", "=size", "Size"]
    pairs = [
        f"{draw.choice(names)}={draw.choice(URL_COUNTS)}" for _ in range(draw.choice([0, 0, 1, 2]))
    ]
    pairs += [f"sort={draw.choice(URL_SORTS)}"] * (draw.random() < 0.2)
    pairs += draw.sample(
        ["", "pretty", "pretty=false", "pretty=1", "human", "size", "#size=2"], draw.randrange(2)
    )
    draw.shuffle(pairs)
    query = "".join(pair + draw.choice("&;") for pair in pairs)[:-1]
    return f"/t-people/_search?{query}", "{" + ", ".join(draw.sample(members, len(members))) + "}"


def test_paging_and_sorting_are_read_as_the_cluster_reads_them(proxy, cluster, fair_ids):
    """The cluster's own page shows what it took `from`, `size` and `sort` to be."""
    plain_ids = ids(cluster.search("t-people", QUERY | {"size": 150}))
    draw, reordered = random.Random(3), 0
    for _ in range(1200):
        target, body = random_request(draw)
        direct, proxied = (web.send("POST", target, body) for web in (cluster, proxy))
        assert proxied.status == direct.status, (target, body)
        if direct.status != 200:
            assert proxied.data == direct.data, (target, body)
            continue
        page = ids(direct.json)
        start = plain_ids.index(page[0]) if page and page[0] in plain_ids else 0
        if page and page == plain_ids[start : start + len(page)] and hits(direct.json)[0]["_score"]:
            is_unusual = proxied.json["fairness"].get("reason") == "unreadable_request"
            expected = page if is_unusual else fair_ids[start : start + len(page)]
            assert ids(proxied.json) == expected, (target, body)
            assert not is_unusual or any(
                odd in body + target for odd in ("٣", "%D9", "4f", ".5e", '" 4', "-0")
            )
            reordered += proxied.outcome == "reordered"
        else:
            assert (ids(proxied.json), proxied.outcome) == (page, "skipped"), (target, body)
    assert reordered > 150


@pytest.mark.parametrize(
    "scalar", ["'no'", "n", "2024-01-01", "1.10", "'007'", "~x", "True", "1.2.3", "1:30"]
)
def test_yaml_scalars_mean_what_they_mean_to_the_cluster(proxy, cluster, scalar):
    body = f"aggs:\n  a:\n    max: {{field: age}}\n    meta:\n      v: {scalar}\n"
    direct, proxied = (
        web.send("POST", "/t-people/_search?format=json", body, YAML) for web in (cluster, proxy)
    )
    assert proxied.outcome in ("reordered", "unchanged")
    assert proxied.json["aggregations"] == direct.json["aggregations"]


@pytest.mark.parametrize(
    ("params", "body", "headers"),
    [
        ("?format=yaml", TEXT, {}),
        ("", TEXT, {"Accept": "application/yaml"}),
        ("", yaml.safe_dump(QUERY), YAML),
    ],
)
def test_a_response_in_yaml(proxy, cluster, params, body, headers):
    direct, proxied = (
        w.send("POST", f"/t-people/_search{params}", body, headers) for w in (cluster, proxy)
    )
    assert proxied.headers["Content-Type"] == direct.headers["Content-Type"]
    response = yaml.safe_load(proxied.data)
    assert comparable(response) == expected_response(cluster, "t-people", QUERY, is_woman, 0.5)
    assert response["fairness"]["outcome"] == "reordered"


@pytest.mark.parametrize(
    ("target", "body", "headers", "reason"),
    [
        ("_search", CBOR_SIZE_3, {"Content-Type": "application/cbor"}, "binary_format"),
        ("_search?format=json", CBOR_SIZE_3, {"Content-Type": "application/cbor"}, "binary_format"),
        (
            "_search",
            b":)\n\x00\xfa\x83size\xc6\xfb",
            {"Content-Type": "application/smile"},
            "binary_format",
        ),
        ("_search?format=cbor", TEXT, {}, "binary_format"),
        ("_search", TEXT, {"Accept": "application/smile"}, "binary_format"),
        ("_msearch?format=smile", f"{{}}\n{TEXT}\n", {}, "binary_format"),
        ("_search?format=json", "size: 0x10", YAML, "unreadable_request"),
        ("_search?format=json", "query: {term: {city: no}}", YAML, "unreadable_request"),
    ],
)
def test_what_esfair_cannot_read_is_marked_or_refused(proxy, target, body, headers, reason):
    passed, refused = (
        proxy.send("POST", f"/{i}/{target}", body, headers) for i in ("t-people", "t-strict")
    )
    assert (passed.status, passed.outcome, passed.headers["X-Esfair-Reason"]) == (
        200,
        "skipped",
        reason,
    )
    assert (refused.status, refused.json["error"]["type"]) == (400, f"esfair_{reason}")
    assert proxy.send("POST", f"/t-other/{target}", body, headers).outcome is None


def test_pretty(proxy, fair_ids):
    reply = proxy.send("POST", "/t-people/_search?pretty", QUERY)
    assert (reply.data[:5], reply.data[-3:]) == (b'{\n  "', b"\n}\n")
    assert ids(reply.json) == fair_ids[:10]


def test_large_responses_are_compressed_for_clients_that_accept_it(proxy):
    reply = proxy.send("POST", "/t-people/_search", {"size": 500}, {"Accept-Encoding": "gzip"})
    assert len(hits(json.loads(gzip.decompress(reply.data)))) == 500


FILTERS = ["hits.hits._id", "hits.total", "hits.hits._source.city", "-hits.hits._source", "**._id"]
FILTERS += ["hits.*.value", "-_shards", "hits.hits.fields", "hits.hits._s*e", "aggregations.**.key"]
FILTERS += [
    "**.title",
    "-**.title",
    "hits.hits._source.gender",
    "-hits.hits._source.j*",
    "nothing",
    "_shards.**",
]
FILTERS += [
    "-hits.hits._score",
    "*.hits._source.jobs",
    "-aggregations.none",
    "aggregations",
    "-hits.*",
]


FILTERS += ["hits."]


def test_filter_path_is_applied_as_the_cluster_applies_it(proxy, cluster):
    none = {"terms": {"field": "city", "include": "Atlantis"}}
    aggs = {"cities": {"terms": {"field": "city"}}, "none": none}
    body = {"query": {"term": {"gender": "f"}}, "aggs": aggs, "size": 4}  # nothing has to move
    draw = random.Random(4)
    for _ in range(200):
        target = "/t-people/_search?filter_path=" + ",".join(
            draw.sample(FILTERS, draw.randint(1, 3))
        )
        direct, proxied = (web.send("POST", target, body) for web in (cluster, proxy))
        assert proxied.outcome == "unchanged"
        assert comparable(proxied.json) == comparable(json.loads(direct.data or "{}")), target


def test_filter_path_keeps_the_fair_order_and_can_pick_the_annotation(proxy, fair_ids):
    response = proxy.search("t-people", QUERY, "?filter_path=hits.hits._id,fairness.outcome")
    page = [{"_id": hit_id} for hit_id in fair_ids[:10]]
    assert response == {"hits": {"hits": page}, "fairness": {"outcome": "reordered"}}
    batch = proxy.ok("POST", "/t-people/_msearch?filter_path=**._id", [{}, QUERY])
    assert batch == {"responses": [{"hits": {"hits": page}}]}


@pytest.mark.parametrize(
    "params", ["", "?size=3&sort=number&_source=false", "?rest_total_hits_as_int&typed_keys"]
)
@pytest.mark.parametrize("flags", [{}, {"explain": True}])
def test_a_search_template(proxy, cluster, params, flags):
    def request(web, start, size):
        body = TEMPLATE | flags | {"params": {"start": start, "size": size}}
        return web.ok("POST", f"/t-people/_search/template{params}", body)

    expected = comparable(request(cluster, 4, 9))
    expected["hits"]["hits"] = fair_hits(hits(request(cluster, 0, 100)), is_woman, 0.5)[4:13]
    assert comparable(request(proxy, 4, 9)) == expected


def test_stored_templates_in_a_batch(proxy, cluster, fair_ids):
    cluster.ok("PUT", "/_scripts/t-page", {"script": {"lang": "mustache", **TEMPLATE}})
    try:
        first, second = ({"id": "t-page", "params": {"start": n, "size": 10}} for n in (0, 10))
        lines = [{}, first, {"index": "t-other"}, first, {}, second, {}, {"id": "t-absent"}]
        direct, proxied = (
            w.ok("POST", "/t-people/_msearch/template", lines)["responses"]
            for w in (cluster, proxy)
        )
    finally:
        cluster.ok("DELETE", "/_scripts/t-page")
    assert ids(proxied[0]) + ids(proxied[2]) == fair_ids[:20]
    assert comparable(proxied[0]).keys() == comparable(direct[0]).keys()
    assert (comparable(proxied[1]), proxied[3]) == (comparable(direct[1]), direct[3])


def test_a_broken_template_gets_the_clusters_error(proxy, cluster):
    for body in ({"source": "{{#open}"}, {"source": '{"size": {{n}}}', "params": {"n": -1}}):
        direct, proxied = (
            w.send("POST", "/t-people/_search/template", body) for w in (cluster, proxy)
        )
        assert (proxied.status, proxied.data) == (direct.status, direct.data)
        assert direct.status >= 400


@pytest.mark.parametrize("is_compressed", [False, True])
def test_a_body_past_the_limit_is_refused(proxy, is_compressed):
    body = b"{" + b" " * (16 << 20) + b"}"
    sent = (gzip.compress(body), {"Content-Encoding": "gzip"}) if is_compressed else (body, {})
    reply = proxy.send("POST", "/t-people/_search", *sent)
    assert (reply.status, reply.json["error"]["type"]) == (413, "esfair_body_too_large")
    assert proxy.send("POST", "/t-other/_search", *sent).status == 200
