"""The pages on the `admin` address, in Chromium and over plain HTTP."""

import base64
import html
import json
import re
import shutil
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import accumulate, compress, islice
from math import log2
from urllib.parse import urlencode

import pytest
import trustme
import yaml
from playwright.sync_api import expect, sync_playwright

import esfair
from esfair.demo.candidates import candidates_scenario
from esfair.demo.proxy import local_proxy
from integration.support.observing import eventually, metric
from integration.support.people import MAPPINGS, by_merit, exposure_policy, fair_policy, is_woman
from integration.support.servers import forward_to, http_server
from integration.support.web import Web, hits, ids
from integration.test_demo import staying_up

INDEX, NOTES = "t-console-people", "t-console-notes"
ADMIN = "127.0.0.1:0"
SEARCH = json.dumps({"query": by_merit({"match": {"skills": "{{query}}"}})})
BODY = {"query": by_merit({"match": {"skills": "python"}}), "size": 20}
FORM = {"query": "python", "search": SEARCH, "shown": "number,city"}
MARKUP = '<img src=x onerror="document.title=1"></textarea><b>bold</b>'
POLICIES = {
    "people": fair_policy([INDEX], share=0.6),
    "lottery": exposure_policy([f"{INDEX}-lottery"]),
    "notes": fair_policy([NOTES], groups={"<i>women</i>": {"field": "gender", "values": ["f"]}}),
}
READER = "Basic " + base64.b64encode(b"reader:secret-password").decode()
QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
QUIET += ["--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def indices(make_index):
    make_index(INDEX, aliases=[f"{INDEX}-lottery"])
    notes = [{"title": f"{MARKUP} {n}", "gender": "fm"[n % 2], MARKUP: n} for n in range(6)]
    make_index(NOTES, notes, MAPPINGS)


@pytest.fixture(scope="module")
def proxy(indices, start_proxy):
    return start_proxy(POLICIES, admin=ADMIN)


@pytest.fixture(scope="module")
def admin(proxy):
    return Web(proxy.process.admin_url)


@pytest.fixture(scope="module")
def browser(require):
    program = require(shutil.which("chromium"), "Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        yield context.new_page()


def post(admin, headers=None, **fields):
    typed = {"Content-Type": "application/x-www-form-urlencoded"}
    return admin.send("POST", "/", urlencode(FORM | fields), typed | (headers or {}))


def text_of(reply):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", reply.data.decode())).split())


def search(page, url, policy="people", **fields):
    page.goto(url)
    page.click("summary:text('Search options')")
    page.select_option("[name=policy]", policy)
    for name, value in (FORM | fields).items():
        page.fill(f"input[name={name}], textarea[name={name}]", value)
    with page.expect_navigation():
        page.press("[name=query]", "Enter")


def column(page, side):
    return page.locator(f"ol.{side} bdi").all_text_contents()


def tab_to(page, selector):
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.locator(f"{selector}:focus-visible").count():
            return
    pytest.fail(f"the keyboard does not reach {selector}")


def test_the_orders_moves_and_counts_are_the_clusters_and_the_proxys(page, admin, proxy, cluster):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    search(page, admin.url)
    plain, fair = cluster.search(INDEX, BODY), proxy.search(INDEX, BODY)
    left, right = column(page, "plain"), column(page, "fair")
    assert left[:20] == ids(plain) != ids(fair) == right[:20]

    paths = page.locator(".moves path").evaluate_all("all => all.map(p => p.getAttribute('d'))")
    ends = [re.fullmatch(r"M0 (\d+)\.5.* (\d+)\.5", path).groups() for path in paths]
    assert sorted(
        left[int(start)] for start, end in ends if left[int(start)] == right[int(end)]
    ) == sorted(left)

    before, after = (accumulate(int(is_woman(hit)) for hit in hits(one)) for one in (plain, fair))
    rows = zip(esfair.m_table(k=20, p=0.6, alpha=0.1), before, after, strict=True)
    assert page.locator(".counts td").all_text_contents() == [str(n) for row in rows for n in row]
    expect(page.locator("#label")).to_contain_text("Stability")
    assert {url for url in requested if not url.startswith("data:")} == {f"{admin.url}/"}


def test_a_long_name_leaves_room_for_its_group(page, admin):
    search(page, admin.url)
    name = page.locator("ol.fair .name:has(.member)").first
    name.locator("bdi").evaluate("name => name.textContent = 'A long name '.repeat(9)")
    assert name.locator("> span").evaluate("groups => groups.scrollWidth <= groups.clientWidth")


def test_two_hits_are_explained_and_a_setting_tried_by_keyboard(page, admin):
    search(page, admin.url)
    live = column(page, "fair")
    for name, key in (("first", "Home"), ("second", "End")):
        tab_to(page, f"select[name={name}]")
        page.keyboard.press(key)
    tab_to(page, "button[name=explain]")
    page.keyboard.press("Enter")
    expect(page.locator("#why")).to_contain_text(f"{live[0]} (place 1) is above {live[-1]} ")

    search(page, admin.url)
    tab_to(page, "summary")
    page.keyboard.press("Enter")
    tab_to(page, "textarea[name=trial]")
    page.keyboard.type("rescorer: {type: bounds, min_shares: {women: 1}}")
    page.keyboard.press("Tab")
    tab_to(page, "button")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert all(is_woman({"_id": name}) for name in column(page, "fair")[:20])
    with page.expect_navigation():
        page.press("button:text('Back to live')", "Enter")
    assert column(page, "fair") == live


def test_documents_queries_and_names_stay_text(page, admin):
    search(page, admin.url, "notes", query=MARKUP, search="", shown="")
    assert sorted(column(page, "plain")) == [f"{MARKUP} {n}" for n in range(6)]
    expect(page.locator("[name=query]")).to_have_value(MARKUP)
    for path in (None, "/statement", "/figures"):
        if path:
            page.goto(admin.url + path)
        assert page.locator("img, b, i, script").count() == 0


@pytest.mark.parametrize(("scheme", "is_dark"), [("light", False), ("dark", True)])
def test_every_page_fits_a_phone_in_both_schemes(page, admin, proxy, scheme, is_dark):
    proxy.search(INDEX, BODY)
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme=scheme)
    search(page, admin.url)
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    for link in ("Live figures", "Statement", "Compare"):
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert (int(re.findall(r"\d+", colour)[0]) < 128) == is_dark
        with page.expect_navigation():
            page.click(f"nav >> text={link}")


def test_another_site_can_neither_post_to_nor_frame_the_page(page, admin):
    site = f"""<iframe src="{admin.url}/"></iframe>
        <form method="post" action="{admin.url}/"><button>Go</button></form>""".encode()
    html_type = [("Content-Type", "text/html")]
    with http_server(lambda _, handler: handler.reply(200, site, html_type)) as other:
        page.goto(other.url)
        assert page.frames[1].locator("form#search").count() == 0
        with page.expect_navigation() as navigation:
            page.click("button")
    assert navigation.value.status == 403
    assert admin.send("GET", "/").headers["Content-Security-Policy"] == "frame-ancestors 'none'"


def test_the_pages_own_form_names_its_origin(page, admin):
    """Over plain HTTP to another machine, that is all that tells it from another site's."""
    with page.expect_request(lambda request: request.method == "POST") as sent:
        search(page, admin.url)
    assert sent.value.all_headers()["origin"] == admin.url


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Host": "rebound.test", "Origin": "http://rebound.test"}, 403),
        ({"Host": "127.0.0.1.rebound.test", "Sec-Fetch-Site": "same-origin"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Origin": "https://gateway.test", "Sec-Fetch-Site": "same-origin"}, 200),
    ],
)
def test_the_guards_cover_the_pages_and_leave_scrapers_alone(admin, headers, status):
    assert post(admin, headers).status == status
    assert admin.send("GET", "/statement.txt?policy=people", headers=headers).status == status
    for path in ("/metrics", "/_esfair/health", "/_esfair/ready"):
        assert admin.send("GET", path, headers=headers).status == 200


def test_any_name_passes_over_tls(start_proxy, tmp_path):
    authority, file, tls = trustme.CA(), tmp_path / "admin.pem", ssl.create_default_context()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(file)
    authority.configure_trust(tls)
    url = start_proxy({}, admin={"address": ADMIN, "cert_file": str(file)}).process.admin_url
    assert "no policies" in text_of(Web(url, {"Host": "esfair.test"}, tls).send("GET", "/"))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"trial": "rescorer: {type: fair, shares: {women: 40}}"}, "0.4 means 40%"),
        ({"trial": "rescorer: {type: fair, shares: {woman: 0.4}}"}, "did you mean 'women'"),
        ({"trial": "rescorer: {type: deltr, model: policy.yml}"}, "no file can be read here"),
        ({"trial": "k: ${PATH}"}, "no variable is read here"),
        ({"trial": "{k: 101, window: 200}"}, "k: got 101, and a trial takes at most 100"),
        ({"trial": "window: 10000"}, "at most 500"),
        (
            {
                "trial": yaml.dump(
                    {"groups": {g: {"field": "age", "lt": 30} for g in ["women", *"abcdef"]}}
                )
            },
            "at most 6",
        ),
        ({"trial": "time_budget: 1h"}, "a trial changes only"),
        ({"trial": "k: ["}, "not valid YAML"),
        ({"trial": "- k"}, "keys with values"),
        ({"search": "[]"}, "not a JSON object"),
        ({"search": '{"a":' * 3000}, "not a JSON object"),
        ({"search": '{"query": {"nonsense": {}}}'}, "The cluster answered 400"),
        ({"search": '{"rescore": {"fair_rescorer": {}}}'}, "Remove fair_rescorer"),
        ({"search": '{"sort": ["age"]}'}, "field_sort"),
        ({"target": "a/b"}, "an index name without"),
        ({"target": NOTES}, "not_covered"),
        ({"policy": "gone"}, "no longer in the policy file"),
    ],
)
def test_a_mistake_is_named(admin, fields, message):
    reply = post(admin, **fields)
    assert reply.status in (400, 422)
    assert message in text_of(reply)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"query": '"} unfindable \\'}, "matched nothing"),
        ({"query": "", "search": ""}, "The top 20 of a window of 100"),
        ({"query": "", "search": '{"query": {"ids": {"values": ["1"]}}}'}, "The top 1 of"),
        ({"search": json.dumps({"query": by_merit(), "_source": False})}, "Fair order"),
        ({"search": '{"sort": ["age"]}', "trial": "sorted: reorder"}, "no score to take apart"),
        ({"policy": "lottery"}, "expected ratio"),
        ({"trial": "# k: 5"}, "The top 20 of"),
        ({"example": "Impact ratio"}, "one viewer's draw"),
        ({"trial": "rescorer: {type: mmr, field: skills}"}, "type: mmr"),
        ({"explain": "yes", "first": "gone", "second": "gone"}, "Pick two different hits"),
    ],
)
def test_other_searches_and_settings(admin, fields, words):
    reply = post(admin, **fields)
    assert reply.status == 200
    assert words in text_of(reply)


def test_the_page_leaves_no_trace_and_follows_a_reload(indices, cluster):
    policy = fair_policy([INDEX]) | {"rescorer": {"type": "amortized"}, "diagnostics": "full"}
    config = {"upstream": cluster.url, "admin": ADMIN, "policies": {"people": policy}}
    with local_proxy(config) as running:
        admin, proxy = Web(running.admin_url), Web(running.url)
        proxy.process = running
        for trial in ("", "k: 5", "rescorer: {type: fair, shares: {women: 0.9}}"):
            assert post(admin, query="python unloggable", trial=trial).status == 200
        assert metric(proxy, "searches_total") == 0
        # Only a ledger that has never been charged has no ratio of attention to relevance.
        women = proxy.search(INDEX, BODY)["fairness"]["groups"]["women"]
        assert women["attention_ratio"] is None

        policy["mode"] = "shadow"
        running.config.write_text(yaml.safe_dump(config | {"listen": ADMIN}))
        assert eventually(lambda: "in shadow mode" in text_of(post(admin)))
        assert "That is the order you see" in text_of(admin.send("GET", "/statement"))
        assert "unloggable" not in running.log.read_text()


def test_live_figures_are_summed_over_workers(indices, start_proxy, cluster):
    proxy = start_proxy({"people": POLICIES["people"]}, admin=ADMIN, workers=2)
    *_, fair = [proxy.search(INDEX, BODY) for _ in range(12)]
    proxy.search(INDEX, {"size": 0})
    text = text_of(Web(proxy.process.admin_url).send("GET", "/figures"))
    assert "reordered 12 unchanged 0 shadowed 0 skipped 1 no_hits_requested 1" in text
    weights = [1 / log2(2 + place) for place in range(20)]
    before, after = (
        sum(compress(weights, map(is_woman, hits(one)))) / sum(weights)
        for one in (cluster.search(INDEX, BODY), fair)
    )
    assert f"women is {before:.1%} in the plain order and {after:.1%} in the fair one" in text


@pytest.fixture(scope="module")
def guarded(indices, cluster_url, start_proxy):
    """The pages of a proxy whose cluster admits one reader, and not to the notes."""

    def respond(request, handler):
        if request.headers["Authorization"] != READER:
            handler.reply(401, b'{"error": "who?"}', [("WWW-Authenticate", 'Basic realm="x"')])
        elif NOTES in request.target:
            handler.reply(403, b'{"error": "not for you"}')
        else:
            gateway.is_open.wait(10)
            forward_to(cluster_url)(request, handler)

    with http_server(respond) as gateway:
        gateway.is_open = threading.Event()
        gateway.is_open.set()
        yield Web(start_proxy(POLICIES, gateway.url, admin=ADMIN).process.admin_url), gateway


def test_a_visitor_gets_only_what_the_cluster_gives_them(guarded):
    admin, gateway = guarded
    reader = {"Authorization": READER, "X-Proxy-User": "reader", "Origin": admin.url}
    gateway.requests.clear()
    assert post(admin, reader).status == 200
    sent = {(one.headers["X-Proxy-User"], one.headers["Origin"]) for one in gateway.requests}
    assert sent == {("reader", None)}
    for stranger in (post(admin), admin.send("GET", "/figures")):
        assert (stranger.status, stranger.headers["WWW-Authenticate"]) == (401, 'Basic realm="x"')
    assert post(admin, reader, policy="notes").status == 403
    assert text_of(admin.send("GET", "/figures", headers=reader)).count("status 403") == 1


def test_the_browser_answers_the_clusters_challenge(browser, guarded):
    login = {"username": "reader", "password": "secret-password"}
    with browser.new_context(http_credentials=login) as context:
        page = context.new_page()
        search(page, guarded[0].url)
        assert len(column(page, "fair")) >= 20


def test_visits_past_the_limit_are_refused_at_once(guarded):
    admin, gateway = guarded
    gateway.is_open.clear()
    with ThreadPoolExecutor(6) as pool:
        visits = [pool.submit(post, admin, {"Authorization": READER}) for _ in range(6)]
        refused = [visit.result().status for visit in islice(as_completed(visits), 2)]
        assert admin.send("GET", "/metrics").status == 200
        gateway.is_open.set()
    assert refused == [429, 429]
    assert [visit.result().status for visit in visits].count(200) == 4


def test_the_demo_links_to_its_own_search(page, cluster_url):
    index = "t-console-candidates"
    with staying_up("--upstream", cluster_url, "--index", index) as (demo, printed):
        try:
            page.goto(re.search(r"http://localhost:\d+/", printed)[0])
            with page.expect_navigation():
                page.press("[name=query]", "Enter")
            proxy = Web(re.search(r"curl .*?(http://[\d.:]+)", printed)[1])
            served = hits(proxy.search(index, candidates_scenario().search))
        finally:
            demo.terminate()  # so that it removes its index
            demo.wait()
    assert column(page, "fair")[:20] == [hit["_source"]["label"] for hit in served]
