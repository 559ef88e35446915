"""`esfair init` against a real cluster. Expected shares come from the documents themselves."""

import base64
import gzip
import json

import pytest
from typer.testing import CliRunner

from esfair.cli import app
from esfair.cli.config_file import load_config
from integration.support.people import PEOPLE
from integration.support.servers import forward_to, http_server

MAIN, ODD, GOODS, EMPTY = (f"t-init-{name}" for name in ("people", "odd", "goods", "empty"))
ODD_FIELD = "race #${HOME}"
ODD_VALUES = ['\x1b[2J"\\\n\x85\u2028\u202e}]', "${HOME}", "$${x", "null", "a, b", "Māori 😀"]


@pytest.fixture(scope="module", autouse=True)
def indices(make_index):
    make_index(MAIN, shards=2)
    make_index(
        ODD,
        [{ODD_FIELD: value, "sex\nworkers: 9": value} for value in ["most"] * 3 + ODD_VALUES],
        {},
    )
    goods = [
        {
            "sku": f"s{n}",
            "used": n < 10,
            "page_views": n,
            "note": "new",
            "seller": {"kind": "ab"[n % 2]},
        }
        for n in range(40)
    ]
    make_index(
        GOODS, goods, {"properties": {"note": {"type": "text"}, "seller": {"type": "nested"}}}
    )
    make_index(EMPTY, [])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "policy.yml"


def run(*arguments, **env):
    env = {"ESFAIR_AUTHORIZATION": None, "ESFAIR_PASSWORD": None, **env}
    return CliRunner().invoke(app, list(map(str, arguments)), env=env, catch_exceptions=False)


@pytest.fixture
def init(cluster_url, path):
    def init(*arguments, upstream=cluster_url, **env):
        return run("init", *arguments, "--upstream", upstream, "--output", path, **env)

    return init


def checked_group(path):
    assert run("check", "--config", path).exit_code == 0
    [policy] = load_config(path).policies.values()
    assert (policy.mode, policy.rescorer.shares) == ("shadow", {"protected": "matching"})
    return policy.groups["protected"].model_dump(exclude_none=True)


def share(documents, test):
    return f"{sum(map(test, documents)) / len(documents):.1%}"


def test_a_guess_says_so_and_lists_the_candidates(init, path):
    result = init(MAIN)
    assert checked_group(path) == {"field": "gender", "values": ("f",)}
    for text in (result.stderr, path.read_text()):
        assert "GUESS from field names and counts" in text
        assert '"f" ' + share(PEOPLE, lambda p: p.get("gender") == "f") in text
        assert '">=40" ' + share(PEOPLE, lambda p: p["age"] >= 40) in text
        assert '"Oslo" ' + share(PEOPLE, lambda p: p["city"] == "Oslo") in text
        assert '"team"' not in text


def test_pantheon_with_dynamic_mappings(shared_data, make_index, cluster_url, path):
    with gzip.open(shared_data / "pantheon.ndjson.gz") as lines:
        people = list(map(json.loads, lines))
    result = run("init", make_index("t-init-pantheon", people, {}), "--upstream", cluster_url)
    path.write_text(result.stdout)
    assert checked_group(path) == {"field": "gender", "values": ("female",)}
    assert '"female" ' + share(people, lambda p: p["gender"] == "female") in result.stdout


@pytest.mark.parametrize(
    ("index", "field", "values", "group"),
    [
        (MAIN, "city", ["Lima", "Pune"], {"values": ("Lima", "Pune")}),
        (MAIN, "age", [">=18", "<25"], {"gte": 18, "lt": 25}),
        (MAIN, "age", [], {"gte": 40}),
        (GOODS, "used", [], {"values": ("true",)}),
        (GOODS, "seller.kind", ["a"], {"values": ("a",)}),
    ],
)
def test_only_what_the_user_left_open_is_a_guess(init, path, index, field, values, group):
    init(index, "--field", field, *(f"--protected={value}" for value in values))
    assert checked_group(path) == {"field": field, **group}
    assert ("GUESS" in path.read_text()) == (not values)


def test_the_group_can_be_named(init, path):
    refused = init(MAIN, "--group", "hits")
    assert (refused.exit_code, refused.stderr.startswith("--group")) == (2, True), refused.stderr
    init(MAIN, "--group", "women")
    [policy] = load_config(path).policies.values()
    assert (list(policy.groups), policy.rescorer.shares) == (["women"], {"women": "matching"})


def test_a_w_means_women_only_in_a_field_about_gender(init, make_index, path):
    init(make_index("t-init-race", [{"race": race} for race in "WWWB"], {}))
    assert checked_group(path) == {"field": "race", "values": ("B",)}


def test_values_and_names_from_the_cluster_stay_text(init, path):
    result = init(ODD)
    group = checked_group(path)
    assert (group["field"], set(group["values"])) == (ODD_FIELD, set(ODD_VALUES) - {"null"})
    assert load_config(path).workers == 1
    assert (result.output + path.read_text()).replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("arguments", "status", "phrases"),
    [
        ([GOODS], 1, ["No field's name", '"false" 75.0%, "true" 25.0%', '"page_views"']),
        ([GOODS, "--field", "sku"], 1, ["suggest no group"]),
        ([GOODS, "--field", "note", "--protected", "new"], 1, ["cannot be `matching`"]),
        ([MAIN, "--field", "gendr"], 1, ["did you mean 'gender'"]),
        ([MAIN, "--field", "gender", "--protected", "x"], 1, ["matches no document"]),
        ([MAIN, "--field", "gender", "--protected", " "], 1, ["is blank"]),
        (["t-init-peple"], 1, [f"did you mean '{MAIN}'"]),
        ([EMPTY], 1, ["no documents"]),
        ([MAIN, "--ca-file", "missing.pem"], 2, ["missing.pem"]),
        ([MAIN, "--protected", "f"], 2, ["needs --field"]),
        (["t-init-a b"], 2, ["INDEX", "without spaces"]),
    ],
)
def test_it_stops_with_the_cause_and_writes_nothing(init, path, arguments, status, phrases):
    result = init(*arguments)
    assert (result.exit_code, path.exists()) == (status, False)
    assert [phrase for phrase in phrases if phrase not in result.stderr] == []


def test_it_never_overwrites(init, path):
    path.write_text("mine")
    assert (init(MAIN).exit_code, path.read_text()) == (2, "mine")


def test_the_privilege_to_read_is_enough(init, path, cluster_url):
    token = base64.b64encode(b"reader:sesame").decode()
    forward = forward_to(cluster_url)

    def gateway(request, handler):
        if request.headers.get("Authorization") != f"Basic {token}":
            handler.reply(401, b"{}", [])
        elif request.target.partition("?")[0].endswith(("/_search", "/_field_caps")):
            forward(request, handler)
        else:
            handler.reply(403, b"{}", [])

    with http_server(gateway) as server:
        assert "needs credentials" in init(MAIN, upstream=server.url).stderr
        result = init(MAIN, "--user", "reader", upstream=server.url, ESFAIR_PASSWORD="sesame")
    assert result.exit_code == 0
    assert not [word for word in (token, "sesame") if word in result.output + path.read_text()]
