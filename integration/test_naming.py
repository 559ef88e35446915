"""However a search names its indices, the same policy finds it."""

import time
from urllib.parse import quote

import pytest

from integration.support.observing import eventually
from integration.support.oracle import expected_response
from integration.support.people import MAPPINGS, PEOPLE, by_merit, fair_policy, is_woman
from integration.support.servers import forward_to, http_server
from integration.support.web import comparable, hits, ids

QUERY = {"query": by_merit()}


@pytest.fixture(scope="module")
def proxy(make_index, start_proxy, cluster):
    make_index("t-people-1", aliases=["t-people", "T-Upper", "t-unnamed", "t-second"], shards=2)
    make_index("t-other")
    make_index("t-tenants", aliases=["t-everyone"])
    for city in ("Oslo", "Lima"):
        cluster.ok(
            "PUT", f"/t-tenants/_alias/t-{city.lower()}", {"filter": {"term": {"city": city}}}
        )
    return start_proxy(
        {
            "people": fair_policy(["t-people", "t-joined-*", "-t-joined-not"]),
            "second": fair_policy(["t-second"], 0.8),
            "oslo": fair_policy(["t-oslo"]),
            "moving": fair_policy(["t-moving"]),
        }
    )


@pytest.fixture(scope="module")
def fair_ids(proxy, cluster):
    return ids(expected_response(cluster, "t-people-1", QUERY, is_woman, 0.5))


def policy_of(reply):
    assert reply.status == 200, reply.data
    return reply.json.get("fairness", {}).get("policy")


@pytest.mark.parametrize(
    "target",
    [
        "/t-people/_search",
        "/t-people-1/_search",
        "/t-unnamed/_search",
        "/T-Upper/_search",
        "/t-peo*/_search",
        "/t-peo%2A/_search",
        "/t%2Dpeople/_search",
        "/t-people%2Ct-people-1/_search",
        "/t-people,/_search",
        "/t-people*,t-other*,-t-other/_search",
        "/t-people,t-absent/_search?ignore_unavailable=true",
        "/%3Ct-people-1%3E/_search",
        "/t-people/_search/",
        "/t-people/_search//",
        "/_search?index=t-people",
        "/t-people/_search?index=t-other",
    ],
)
def test_each_name_for_the_index_gets_the_fair_order(proxy, cluster, fair_ids, target):
    if cluster.send("POST", target, QUERY).status != 200:
        pytest.skip("this cluster does not accept the form")
    assert ids(proxy.ok("POST", target, QUERY)) == fair_ids


@pytest.mark.parametrize("target", ["/_search", "/_all/_search", "/*/_search", "/t-*/_search"])
def test_a_search_of_everything_counts_only_covered_hits_as_members(proxy, cluster, target):
    both = {"terms": {"_index": ["t-people-1", "t-other"]}}
    body = {"query": by_merit({"bool": {"must": {"match_all": {}}, "filter": both}}), "size": 20}

    def is_covered_woman(hit):
        return hit["_index"] == "t-people-1" and is_woman(hit)

    expected = expected_response(cluster, "t-*", body, is_covered_woman, 0.5)
    assert hits(proxy.ok("POST", target, body)) == hits(expected)


@pytest.mark.parametrize(
    "target",
    [
        "/t-other/_search",
        "/t-other*,t-people-*,-t-people-1/_search",
        "/t-nothing*/_search",
        "/t-absent/_search",
        "/t-other/_search?index=t-people",
        "//t-people/_search",
        "/t-people//_search",
        "/t-people/%5Fsearch",
        "/t-other/../t-people/_search",
        "/t-people/_search?q=%zz",
    ],
)
def test_what_reaches_no_covered_index_is_left_to_the_cluster(proxy, cluster, target):
    direct, proxied = (web.send("POST", target, QUERY) for web in (cluster, proxy))
    assert (proxied.status, proxied.outcome) == (direct.status, None)
    assert comparable(proxied.json) == comparable(direct.json)


def test_a_document_called_search_can_be_stored(proxy):
    assert proxy.ok("POST", "/t-other/_doc/_search", {"size": 3})["_id"] == "_search"
    assert proxy.ok("DELETE", "/t-other/_doc/_search")["result"] == "deleted"


def test_the_policy_that_names_the_target_wins_and_otherwise_the_first(proxy):
    found = [
        policy_of(proxy.send("GET", f"/{name}/_search")) for name in ("t-second", "t-people-1")
    ]
    assert found == ["second", "people"]


def test_a_policys_patterns_and_exclusions_cover_indices_made_later(proxy, make_index):
    for name, policy in (("t-joined-new", "people"), ("t-joined-not", None)):
        make_index(name, PEOPLE[:20])
        assert policy_of(proxy.send("GET", f"/{name}/_search")) == policy


def test_date_math(proxy, cluster, make_index):
    name = make_index(f"t-joined-{time.gmtime().tm_year}")
    target = quote("<t-joined-{now/y{yyyy}}>", safe="")
    assert ids(proxy.search(target, QUERY)) == ids(
        expected_response(cluster, name, QUERY, is_woman, 0.5)
    )


@pytest.mark.parametrize("may_list_aliases", [True, False])
def test_a_filtered_alias_covers_itself_and_its_index_only(
    proxy, cluster, start_proxy, may_list_aliases
):
    forward = forward_to(cluster.url)

    def gateway(request, handler):
        is_read = request.target.partition("?")[0].endswith(("_search", "_count", "_field_caps"))
        return forward(request, handler) if is_read or may_list_aliases else handler.reply(403)

    with http_server(gateway) as upstream:
        policies = {"oslo": fair_policy(["t-oslo"]), "people": fair_policy(["t-people"])}
        proxy = start_proxy(policies, upstream.url)
        expected = {"t-oslo": "oslo", "t-osl*": "oslo", "t-tenants": "oslo", "t-unnamed": "people"}
        expected |= {"t-lima": None, "t-everyone": None}
        assert {
            name: policy_of(proxy.send("GET", f"/{name}/_search")) for name in expected
        } == expected


def test_an_alias_can_move_while_serving(proxy, cluster, make_index):
    make_index("t-old", aliases=["t-moving"])
    make_index("t-new", mappings={})  # where gender is text, and needs another way of reading

    def move(web, source, destination):
        remove = {"remove": {"index": source, "alias": "t-moving"}}
        add = {"add": {"index": destination, "alias": "t-moving"}}
        web.ok("POST", "/_aliases", {"actions": [remove, add]})

    def covered():
        return [n for n in ("t-old", "t-new") if policy_of(proxy.send("GET", f"/{n}/_search"))]

    expected = ids(expected_response(cluster, "t-old", QUERY, is_woman, 0.5))
    assert (ids(proxy.search("t-moving", QUERY)), covered()) == (expected, ["t-old"])
    move(cluster, "t-old", "t-new")
    assert ids(proxy.search("t-moving", QUERY)) == expected
    assert eventually(lambda: covered() == ["t-new"])
    move(proxy, "t-new", "t-old")
    assert (covered(), ids(proxy.search("t-moving", QUERY))) == (["t-old"], expected)


def test_an_index_rebuilt_with_another_mapping_is_read_anew(cluster, make_index, start_proxy):
    proxy = start_proxy({"rebuilt": fair_policy(["t-rebuilt"])})
    for mappings in ({}, MAPPINGS, {}):
        cluster.send("DELETE", "/t-rebuilt")
        make_index("t-rebuilt", mappings=mappings)
        expected = expected_response(cluster, "t-rebuilt", QUERY, is_woman, 0.5)
        assert comparable(proxy.search("t-rebuilt", QUERY)) == expected


@pytest.mark.parametrize("share", [0.5, "matching"])
def test_indices_that_map_the_field_differently(cluster, make_index, start_proxy, share):
    prefix = f"t-mixed-{share}"
    make_index(f"{prefix}-keyword", PEOPLE[:300])
    make_index(f"{prefix}-text", PEOPLE[300:], {})
    body = QUERY | {"_source": ["city"], "size": 20}
    response = start_proxy({"mixed": fair_policy([f"{prefix}-*"], share)}).search(
        f"{prefix}-*", body
    )
    target = (
        round(sum(p.get("gender") == "f" for p in PEOPLE) / 600, 2)
        if share == "matching"
        else share
    )
    assert response["fairness"]["groups"]["women"]["target"] == target
    assert comparable(response) == expected_response(cluster, f"{prefix}-*", body, is_woman, target)


def test_a_data_stream(cluster, start_proxy):
    template = {
        "index_patterns": ["t-stream"],
        "data_stream": {},
        "template": {"mappings": MAPPINGS},
    }
    cluster.ok("PUT", "/_index_template/t-stream", template)
    try:
        proxy = start_proxy({"stream": fair_policy(["t-stream"])})
        for part in (PEOPLE[:300], PEOPLE[300:]):
            lines = [
                line
                for person in map(dict, part)
                for line in ({"create": {"_id": person.pop("_id")}}, person | {"@timestamp": 1})
            ]
            assert not cluster.ok("POST", "/t-stream/_bulk?refresh", lines)["errors"]
            expected = expected_response(cluster, "t-stream", QUERY, is_woman, 0.5)
            assert hits(proxy.search("t-stream", QUERY)) == hits(expected)
            assert hits(proxy.search(".ds-t-stream-*", QUERY)) == hits(expected)
            cluster.ok("POST", "/t-stream/_rollover")
    finally:
        cluster.send("DELETE", "/_data_stream/t-stream")
        cluster.send("DELETE", "/_index_template/t-stream")


def test_a_remote_cluster(proxy, cluster, start_proxy, fair_ids):
    node = next(iter(cluster.ok("GET", "/_nodes/transport")["nodes"].values()))

    def connect(seeds):
        cluster.ok("PUT", "/_cluster/settings", {"persistent": {"cluster.remote.far.seeds": seeds}})

    connect([node["transport"]["publish_address"]])
    try:
        remote = start_proxy({"far": fair_policy(["far:t-people"])})
        for target in ("far:t-people", "far%3At-people-1", "f*:t-peo*"):
            for shown in ({}, {"fields": ["*"]}):
                assert ids(remote.search(target, QUERY | shown)) == fair_ids
        assert policy_of(remote.send("GET", "/t-people/_search")) is None
        assert policy_of(proxy.send("GET", "/far:t-people/_search")) is None
    finally:
        connect(None)


def test_one_callers_view_is_never_used_for_another(proxy, cluster, start_proxy):
    forward = forward_to(cluster.url)

    def hide_gender_from_guests(request, handler):
        if request.headers["X-Gateway-User"] == "guest":
            request.target = request.target.replace("gender", "hidden")
        forward(request, handler)

    with http_server(hide_gender_from_guests) as upstream:
        proxy = start_proxy({"people": fair_policy(["t-people"])}, upstream.url)
        users = ["staff", "guest", "staff", "guest"]
        replies = [
            proxy.send("POST", "/t-people/_search", QUERY, {"X-Gateway-User": u}) for u in users
        ]
        assert all(request.headers["X-Gateway-User"] for request in upstream.requests)
    assert [reply.outcome for reply in replies] == ["reordered", "failed"] * 2


def test_a_search_is_marked_when_the_cluster_will_not_resolve_it(proxy, cluster, start_proxy):
    forward = forward_to(cluster.url)

    def refuse_lookups(request, handler):
        return handler.reply(403) if "_field_caps" in request.target else forward(request, handler)

    with http_server(refuse_lookups) as upstream:
        response = start_proxy({"p": fair_policy(["t-people"])}, upstream.url).search("t-people")
    assert response["fairness"]["reason"] == "unresolved_indices"


def test_a_refused_look_up_is_marked_even_without_a_likely_policy(proxy, cluster, start_proxy):
    forward = forward_to(cluster.url)

    def refuse_lookups(request, handler):
        return handler.reply(403) if "_field_caps" in request.target else forward(request, handler)

    with http_server(refuse_lookups) as upstream:
        proxy = start_proxy({"p": fair_policy(["t-people"])}, upstream.url)
        marked, absent = (proxy.send("GET", f"/{n}/_search") for n in ("t-unnamed", "t-absent"))
    assert (marked.headers["X-Esfair-Reason"], absent.outcome) == ("unresolved_indices", None)


def test_more_indices_than_fit_in_a_url(proxy, cluster, make_index):
    parts = [PEOPLE[n::18] for n in range(18)]
    names = [make_index(f"t-joined-long-{n}-{'x' * 225}", part) for n, part in enumerate(parts)]
    [response] = proxy.ok("POST", "/_msearch", [{"index": names}, QUERY])["responses"]
    expected = expected_response(cluster, "t-joined-long-*", QUERY, is_woman, 0.5)
    assert (ids(response), response["fairness"]["outcome"]) == (ids(expected), "reordered")


def test_an_index_made_by_a_write_is_covered_at_once(proxy, cluster):
    assert policy_of(proxy.send("GET", "/t-joined-auto*/_search")) is None
    try:
        cluster.ok("POST", "/t-joined-auto/_doc?refresh", {"gender": "f"})
        assert policy_of(proxy.send("GET", "/t-joined-auto*/_search")) == "people"
    finally:
        cluster.send("DELETE", "/t-joined-auto")
