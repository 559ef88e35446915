"""The decision log of a running proxy, held against the documents and the pages served."""

import json
import math
import os
import signal
import stat
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import msgspec
import psutil
import pytest
from typer.testing import CliRunner

from esfair.cli import app
from esfair.evidence.log.hashing import Hasher
from esfair.evidence.log.replay import ReplayError, masked_seed, replayed_page
from esfair.evidence.record import Record
from esfair.policy.loader import build_policy
from esfair.search import codec
from esfair.search.request import Search, digest
from integration.support.observing import eventually, metric
from integration.support.people import MAPPINGS, PEOPLE, by_merit, exposure_policy, fair_policy
from integration.support.servers import forward_to, http_server
from integration.support.web import Web, hits, ids

INDEX = "t-log-people"
KEY = "a key that only these tests use"
GROUPS = {
    "women": {"field": "gender", "values": ["F"]},
    "young": {"field": "age", "lt": 30},
    "young_women": {"all": ["women", "young"]},
}
RESCORERS = {
    "fair": {"type": "fair", "shares": {"women": 0.5}},
    "matching": {"type": "fair", "shares": {"women": "matching", "young": "matching"}},
    "exposure": {"type": "exposure", "constraint": "demographic_parity", "groups": ["women"]},
    "bounds": {"type": "bounds", "min_shares": {"women": 0.5}, "max_shares": {"young": 0.2}},
    "mmr": {"type": "mmr", "field": "city"},
    "amortized": {"type": "amortized"},
}
POLICIES = {
    name: {"indices": [f"t-log-{name}"], "groups": GROUPS, "rescorer": rescorer, "window": 50}
    for name, rescorer in RESCORERS.items()
}
POLICIES["shadow"] = POLICIES["fair"] | {"indices": ["t-log-shadow"], "mode": "shadow"}
NURSES = by_merit({"match": {"skills": "nursing"}})


def memberships(person):
    woman = person["gender"] == "f" if "gender" in person else None
    young = person["age"] < 30
    return {"women": woman, "young": young, "young_women": young and woman}


def read(*paths):
    lines = [line for path in paths for line in path.read_bytes().splitlines()]
    return [msgspec.json.decode(line, type=Record) for line in lines]


def stop(proxy):
    os.kill(proxy.process.pid, signal.SIGTERM)
    assert eventually(lambda: psutil.Process(proxy.process.pid).status() == psutil.STATUS_ZOMBIE)


@pytest.fixture(scope="module", autouse=True)
def _people(make_index):
    make_index(INDEX, aliases=[f"t-log-{name}" for name in POLICIES])


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("log") / "decisions.ndjson"


@pytest.fixture(scope="module")
def proxy(start_proxy, log):
    return start_proxy(POLICIES, decision_log={"path": str(log)})


@pytest.fixture
def logged(proxy, log):
    """Makes searches, and gives each response with its record."""

    def run(name, *bodies, viewer="viewer-of-nurses"):
        earlier = len(read(log))
        headers = {"X-Esfair-Viewer": viewer}
        responses = [proxy.search(f"t-log-{name}", body, headers=headers) for body in bodies]
        assert eventually(lambda: log.read_bytes().count(b"\n") == earlier + len(bodies))
        return list(zip(responses, read(log)[earlier:], strict=True))

    return run


@pytest.mark.parametrize("name", ["fair", "exposure"])
def test_counts_are_those_of_the_documents_and_pages(logged, log, cluster, name):
    body = {"query": NURSES, "post_filter": {"term": {"city": "Oslo"}}, "from": 5, "size": 20}
    [(response, record)] = logged(name, body)
    pool = [memberships(p) for p in PEOPLE if "nursing" in p["skills"] and p["city"] == "Oslo"]
    assert (record.total, record.start, record.shown) == (len(pool), 5, 20)
    assert record.revision == response["fairness"]["revision"]
    assert record.outcome == response["fairness"]["outcome"] == "reordered"
    assert [group.name for group in record.groups] == list(GROUPS)
    weights = [1 / math.log2(1 + place) if place <= 20 else 0 for place in range(6, 26)]
    assert record.attention == pytest.approx(sum(weights))
    for group in record.groups:
        among = [person[group.name] for person in pool]
        assert (group.matches, group.unknown_matches) == (among.count(True), among.count(None))
        for order, page in (("before", cluster.search(INDEX, body)), ("after", response)):
            shown = [memberships(hit["_source"])[group.name] for hit in hits(page)]
            for prefix, kind in (("", True), ("unknown_", None)):
                paid = sum(w for w, member in zip(weights, shown, strict=True) if member is kind)
                assert getattr(group, prefix + order) == shown.count(kind)
                assert getattr(group, f"{prefix}attention_{order}") == pytest.approx(paid, abs=1e-6)
    assert record.groups[0].unknown_matches > 0
    hasher = Hasher(log.with_suffix(".ndjson.key").read_text().strip())
    assert record.replay.ids.split() == [hasher(b"id", f'"{n}"'.encode()) for n in ids(response)]


@pytest.mark.parametrize("name", ["fair", "matching", "exposure", "bounds"])
def test_replaying_a_record_gives_the_page_served(logged, cluster, name, log):
    hasher = Hasher(log.with_suffix(".ndjson.key").read_text().strip())
    policy = build_policy(name, POLICIES[name])
    queries = [NURSES, by_merit(), {"match": {"skills": "law"}}, {"term": {"team": "team-7"}}]
    pages = [(0, 3), (0, 10), (10, 10), (15, 30), (45, 10)]
    bodies = [{"query": q, "from": start, "size": size} for q in queries for start, size in pages]
    results = [result for viewer in "ab" for result in logged(name, *bodies, viewer=viewer)]
    for body, (response, record) in zip(bodies * 2, results, strict=True):
        plain = ids(cluster.search(INDEX, {"query": body["query"], "size": 60}))
        assert [plain[position] for position in replayed_page(record, policy, hasher)] == ids(
            response
        )
    assert "reordered" in {record.outcome for _, record in results}


def test_a_seed_in_the_log_confirms_no_guess_without_the_key(logged, log):
    [(_, record)] = logged("exposure", {"query": NURSES}, viewer="a")
    query = Search({}, {"query": codec.raw(NURSES)}).canonical_query()
    guess = int.from_bytes(digest(digest(b"exposure", query), b"viewer", b"a"))
    hasher = Hasher(log.with_suffix(".ndjson.key").read_text().strip())
    assert int(record.seed) != guess == masked_seed(int(record.seed), record, hasher)
    with pytest.raises(ReplayError, match="key"):
        replayed_page(record, build_policy("exposure", POLICIES["exposure"]))


@pytest.mark.parametrize("name", ["mmr", "amortized"])
def test_fields_and_ledgers_cannot_be_replayed_but_the_order_is_kept(logged, cluster, name):
    [(response, record)] = logged(name, {"query": NURSES})
    plain = ids(cluster.search(INDEX, {"query": NURSES, "size": 50}))
    assert [plain[int(position)] for position in record.replay.page.split()] == ids(response)
    with pytest.raises(ReplayError, match="records do not hold"):
        replayed_page(record, build_policy(name, POLICIES[name]))
    with pytest.raises(ReplayError, match="revision"):
        replayed_page(record, build_policy(name, POLICIES["fair"]))


def test_shadowed_and_skipped_searches_are_recorded(logged):
    [(_, enforced)] = logged("fair", {"query": NURSES})
    (_, shadowed), (_, skipped) = logged("shadow", {"query": NURSES}, {"sort": "age"})
    assert (shadowed.outcome, shadowed.enforced) == ("shadowed", False)
    assert shadowed.groups == enforced.groups
    assert (skipped.outcome, skipped.reason, skipped.groups) == ("skipped", "field_sort", [])


def test_logging_changes_no_response(start_proxy, tmp_path):
    proxy = start_proxy(POLICIES, decision_log={"path": str(tmp_path / "log.ndjson")})
    silent = start_proxy(POLICIES)
    bodies = [
        {"query": NURSES},
        {"query": NURSES, "aggs": {"cities": {"terms": {"field": "city"}}}, "track_total_hits": 5},
        {"query": NURSES, "track_total_hits": False, "collapse": {"field": "team"}},
        {"query": {"term": {"team": "team-7"}}},
        {"query": {"match_none": {}}},
        {"query": NURSES, "terminate_after": 30},
        {"query": NURSES, "min_score": 3},
        {"query": NURSES, "aggs": {}},
        {"query": NURSES, "aggs": None},
        {"query": {"no_such_query": {}}},
    ]
    for name in ("fair", "matching", "exposure", "shadow"):
        for body in bodies:
            target = f"/t-log-{name}/_search?typed_keys&preference=me"
            ours, theirs = (web.send("POST", target, body).json for web in (proxy, silent))
            assert ours | {"took": 0} == theirs | {"took": 0}, (name, body)


def test_a_restart_keeps_the_key_which_the_log_never_shows(logged, log, start_proxy):
    (_, first), (_, other) = logged("fair", {"query": NURSES}, {"query": by_merit()})
    text, key = log.read_text(), log.with_suffix(".ndjson.key")
    assert not [word for word in ("nursing", "viewer-of", key.read_text().strip()) if word in text]
    assert stat.S_IMODE(key.stat().st_mode) == 0o600

    again = start_proxy(POLICIES, decision_log={"path": str(log), "query_text": True})
    again.search("t-log-fair", {"query": NURSES, "from": 10}, "?preference=viewer-of-nurses")
    stop(again)
    later = read(log)[-1]
    assert (later.query, later.viewer) == (first.query, first.viewer)
    assert later.query != other.query
    assert json.loads(later.query_text) == NURSES


def test_a_group_that_cannot_be_counted_is_null(make_index, start_proxy, tmp_path):
    unsearchable = {"type": "keyword", "index": False, "doc_values": False}
    fields = MAPPINGS["properties"] | {"gender": {"type": "text"}, "team": unsearchable}
    people = [person | {"city": ""} if person["number"] < 7 else person for person in PEOPLE]
    index = make_index("t-log-awkward", people, {"properties": fields})
    groups = GROUPS | {
        "team": {"field": "team", "values": ["team-1"]},
        "oslo": {"field": "city", "values": ["oslo"]},
    }
    log = tmp_path / "log.ndjson"
    proxy = start_proxy({"p": fair_policy([index], 0.5, groups)}, decision_log={"path": str(log)})
    assert proxy.search(index, {"query": by_merit()})["fairness"]["outcome"] == "reordered"
    stop(proxy)
    [record] = read(log)
    assert {group.name: (group.matches, group.unknown_matches) for group in record.groups} == {
        "women": (None, None),
        "young": (sum(person["age"] < 30 for person in people), 0),
        "young_women": (None, None),
        "team": (None, None),
        "oslo": (sum(person["city"] == "Oslo" for person in people), 7),
    }


@pytest.mark.parametrize("share", [0.5, "matching"])
def test_a_count_that_the_cluster_refuses_fails_no_search(start_proxy, tmp_path, share):
    groups = GROUPS | {"too_large": {"field": "age", "gt": 1e12}}  # for an integer field
    log = tmp_path / "log.ndjson"
    proxy = start_proxy({"p": fair_policy([INDEX], share, groups)}, decision_log={"path": str(log)})
    assert proxy.search(INDEX, {"query": by_merit()})["fairness"]["outcome"] == "reordered"
    stop(proxy)
    assert {group.matches for group in read(log)[0].groups} == {None}


def test_workers_share_a_rotating_log_and_flush_it_when_stopped(start_proxy, tmp_path):
    log = tmp_path / "new folder" / "log.ndjson"
    settings = {"path": str(log), "max_size": "8KiB"}
    proxy = start_proxy({"p": exposure_policy([INDEX])}, workers=3, decision_log=settings)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: proxy.search(INDEX, {}, f"?preference=v{n}"), range(120)))
    stop(proxy)
    files = list(log.parent.glob("*.ndjson"))
    records = read(*files)
    assert len(files) > 2
    assert len({record.viewer for record in records}) == len(records) == 120
    assert len({record.query for record in records}) == 1
    report = CliRunner().invoke(app, ["report", str(log), "--format", "json"])
    assert json.loads(report.stdout)["searches"] == 120


def test_an_index_gets_each_record_once_through_lost_answers(start_proxy, cluster, request):
    request.addfinalizer(lambda: cluster.send("DELETE", "/t-log-records"))
    forward, faults = forward_to(cluster.url), ["lost answer", "refusal", "lost answer"]

    def respond(sent, handler):
        if "_bulk" not in sent.target or not faults:
            return forward(sent, handler)
        if faults.pop() == "lost answer":
            Web(cluster.url).ok("POST", sent.target, sent.body)
        return handler.reply(503)

    settings = {"index": "t-log-records", "key": KEY, "authorization": "ApiKey for-the-log"}
    with http_server(respond) as upstream:
        proxy = start_proxy(
            {"p": fair_policy([INDEX])}, upstream.url, admin=0, decision_log=settings
        )
        for _ in range(12):
            assert proxy.search(INDEX, {"query": NURSES})["fairness"]["outcome"] == "reordered"
        assert eventually(lambda: metric(proxy, "decision_records_total", result="written") == 12)
    assert metric(proxy, "decision_records_total", result="delayed") > 0
    assert metric(proxy, "decision_records_total", result="dropped") == 0
    for sent in upstream.requests:
        assert ("Authorization" in sent.headers) == sent.target.startswith("/t-log-records")
        assert KEY.encode() not in sent.body
    assert "for-the-log" not in proxy.process.log.read_text()

    cluster.ok("POST", "/t-log-records/_refresh")
    config = proxy.process.config.with_name("reader.yml")
    config.write_text(proxy.process.config.read_text().replace(upstream.url, cluster.url))
    command = ["report", "--config", str(config), "--format", "json"]
    assert json.loads(CliRunner().invoke(app, command).stdout)["searches"] == 12
    assert (
        json.loads(CliRunner().invoke(app, [*command, "--until", "2001-01"]).stdout)["searches"]
        == 0
    )
    cluster.ok("DELETE", "/t-log-records")
    missing = CliRunner().invoke(app, command)
    assert (missing.exit_code, "no such index" in missing.stderr) == (1, True)


@pytest.mark.parametrize("detects_dates", [True, False])
def test_a_data_stream_takes_records(start_proxy, cluster, request, detects_dates):
    name = "t-log-stream"
    template = {"mappings": {"date_detection": detects_dates}}
    if not detects_dates:  # as in Elasticsearch's own template for logs
        strings = {"match_mapping_type": "string", "mapping": {"type": "keyword"}}
        template["mappings"]["dynamic_templates"] = [{"strings": strings}]
    definition = {"index_patterns": [name], "data_stream": {}, "template": template}
    cluster.ok("PUT", f"/_index_template/{name}", definition)
    request.addfinalizer(lambda: cluster.send("DELETE", f"/_index_template/{name}"))
    request.addfinalizer(lambda: cluster.send("DELETE", f"/_data_stream/{name}"))
    proxy = start_proxy({"p": fair_policy([INDEX])}, decision_log={"index": name, "key": KEY})
    proxy.search(INDEX, {"query": NURSES})
    stop(proxy)
    cluster.ok("POST", f"/{name}/_refresh")
    [hit] = hits(cluster.search(name))
    at = datetime.fromisoformat(hit["_source"]["time"]).astimezone(timezone(timedelta(hours=-9)))
    span = ["--since", at.isoformat(), "--until", (at + timedelta(microseconds=1)).isoformat()]
    command = ["report", "--config", str(proxy.process.config), "--format", "json", *span]
    assert json.loads(CliRunner().invoke(app, command).stdout)["searches"] == 1


def test_records_wait_for_a_closed_index_and_a_refusal_is_named(start_proxy, make_index, cluster):
    name = make_index("t-log-closed", [{}], {"properties": {"reason": {"type": "long"}}})
    cluster.ok("POST", f"/{name}/_close")
    settings = {"index": name, "key": KEY}
    proxy = start_proxy({"p": fair_policy([INDEX])}, admin=0, decision_log=settings)
    proxy.search(INDEX, {"query": NURSES})
    assert eventually(lambda: "index_closed_exception" in proxy.process.log.read_text())
    cluster.ok("POST", f"/{name}/_open")
    proxy.search(INDEX, {"sort": "age"})  # its reason is no number
    assert eventually(lambda: metric(proxy, "decision_records_total", result="dropped") == 1)
    assert metric(proxy, "decision_records_total", result="written") == 1
    assert "parsing_exception" in proxy.process.log.read_text()
