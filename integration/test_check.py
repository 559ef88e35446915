"""`esfair check` against a real cluster. Expected counts come from the documents themselves."""

import base64
import os
import pty
import re
import socket
import subprocess
import sys
from contextlib import suppress

import pytest
import yaml
from typer.testing import CliRunner

from esfair.cli import app
from integration.support.people import MAPPINGS, PEOPLE, WOMEN, exposure_policy, fair_policy
from integration.support.servers import forward_to, http_server

MAIN, FORMS, BARE, LARGE = (f"t-check-{name}" for name in ("people", "forms", "bare", "large"))
WOMAN_COUNT = sum(person.get("gender") == "f" for person in PEOPLE)
UNKNOWN_COUNT = sum("gender" not in person for person in PEOPLE)
HOSTILE = "\x1b[2J[bold]x[/bold]\x9b\n"
AUTHORIZATION = "Basic " + base64.b64encode("reader:sésame".encode()).decode()


@pytest.fixture(scope="module", autouse=True)
def indices(make_index, cluster):
    make_index(MAIN, shards=2, aliases=["t-check-staff"])
    in_oslo = {"filter": {"term": {"city": "Oslo"}}}
    cluster.ok("PUT", f"/{MAIN}/_alias/t-check-oslo", in_oslo)
    make_index(BARE, [{"number": 1}], {}, settings={"max_result_window": 30})
    text = {"type": "text"}
    rows = [{"text": "m" if number % 4 else "f"} for number in range(2000)]
    make_index(LARGE, rows, {"properties": {"text": text}})
    forms = {
        "text": text,
        "secret": text,
        "unindexed": {"type": "keyword", "index": False, "doc_values": False},
        "undocvalued": {"type": "keyword", "doc_values": False},
        "facts": {"type": "nested", "properties": {"sex": {"type": "keyword"}}},
        "born": {"type": "date"},
    }
    rows = [
        dict.fromkeys(("text", "secret", "unindexed", "undocvalued", "dynamic"), sex)
        | {"facts": [{"sex": sex}], "flag": sex == "f", "odd": HOSTILE, "profile": {"origin": "x"}}
        | {"blank": sex.strip("m")}
        for sex in "fffmmmmm"
    ]
    make_index(FORMS, [*rows, {}, {}], {"_source": {"excludes": ["secret"]}, "properties": forms})


@pytest.fixture
def write(tmp_path, cluster_url):
    def write(policies, **settings):
        path = tmp_path / "policy.yml"
        config = {"upstream": cluster_url, "policies": policies, **settings}
        path.write_text(yaml.safe_dump(config, sort_keys=False))
        return str(path)

    return write


@pytest.fixture
def check(write):
    def check(policy, *options, earlier=None, env=None, **settings):
        path = write({**(earlier or {}), "main": policy}, **settings)
        env = {"ESFAIR_AUTHORIZATION": None, "ESFAIR_PASSWORD": None, **(env or {})}
        arguments = ["check", "--config", path, *options]
        return CliRunner().invoke(app, arguments, env=env, catch_exceptions=False)

    return check


@pytest.fixture
def secured(cluster_url):
    """The real cluster behind a password, with the requests that match `refused` forbidden."""
    forward = forward_to(cluster_url)

    def respond(request, handler):
        if request.headers.get("Authorization") != AUTHORIZATION:
            handler.reply(401, b"Unauthorized")
        elif re.search(server.refused, request.target):
            handler.reply(403, b'{"error": {"type": "security", "reason": "User [reader]"}}')
        else:
            forward(request, handler)

    with http_server(respond) as server:
        server.refused = "^/$|_settings|_resolve|_mapping|_alias|_cat"
        yield server


def says(result, level, *parts):
    """Whether one finding of this level holds all the parts."""
    lines = [line for line in result.output.splitlines() if line.startswith(f"  {level} ")]
    assert any(all(part in line for part in parts) for line in lines), result.output
    return True


def on(field, index=FORMS, share=0.5, **test):
    return fair_policy([index], share, {"g": {"field": field, **(test or {"values": ["F"]})}})


def test_a_sound_policy_gets_exact_counts(check):
    young = [person for person in PEOPLE if person["age"] < 25]
    groups = {**WOMEN, "young": {"field": "age", "lt": 25}, "both": {"all": ["women", "young"]}}
    result = check(fair_policy(["t-check-staff"], "matching", groups))
    assert result.exit_code == 0
    assert result.output.endswith("0 errors, 0 warnings.\n")
    assert says(result, "note", f"Covers 1 index: {MAIN}.")
    assert says(result, "note", "`gender` is read from doc values (keyword)")
    share = f"{WOMAN_COUNT} of 600 documents ({WOMAN_COUNT / 600:.1%}); {UNKNOWN_COUNT} without"
    assert says(result, "note", f"`women`: {share}")
    assert says(result, "note", f"`young` (only measured): {len(young)} of 600", "; 0 without")
    both = sum(person.get("gender") == "f" for person in young)
    undecided = sum("gender" not in person for person in young)
    assert says(result, "note", "`both`", f": {both} of 600", f"; {undecided} without")


def test_a_filtered_alias_counts_only_its_documents(check):
    in_oslo = sum(person["city"] == "Oslo" for person in PEOPLE)
    assert says(check(fair_policy(["t-check-oslo"])), "note", f"of {in_oslo} documents")


@pytest.mark.parametrize(
    ("indices", "status", "level", "words"),
    [
        (["t-check-stafff"], 1, "error", "did you mean 't-check-staff'?"),
        ([MAIN, "t-check-old-*"], 0, "warning", "`t-check-old-*` matches no index"),
        (["t-check-peo*", "-t-check-gone"], 0, "warning", "`-t-check-gone` matches no index"),
        (["t-check-peo*", f"-{MAIN}"], 1, "error", "exclusions remove all"),
        ([MAIN, BARE], 0, "warning", f"`gender` is not mapped in {BARE}."),
        ([MAIN, BARE], 0, "warning", f"is 30 in {BARE}, so the proxy shrinks the window from 100"),
    ],
)
def test_indices(check, indices, status, level, words):
    result = check(fair_policy(indices))
    assert says(result, level, words)
    assert result.exit_code == status


def test_empty_and_closed_indices(check, make_index, cluster):
    index = make_index("t-check-empty", [], MAPPINGS)
    assert says(check(fair_policy([index])), "warning", "no documents")
    cluster.ok("POST", f"/{index}/_close")
    assert says(check(fair_policy([index])), "error", "closed")


@pytest.mark.parametrize(
    ("first", "second", "level", "verdict"),
    [
        (MAIN, MAIN, "warning", "`first` wins every search there"),
        ("t-check-peo*", MAIN, "note", f"`main` wins when a search names `{MAIN}`. `first` wins"),
        (MAIN, "t-check-staff", "warning", "`main` wins when a search names `t-check-staff`."),
    ],
)
def test_overlapping_policies_name_the_winner(check, first, second, level, verdict):
    result = check(fair_policy([second]), earlier={"first": fair_policy([first])})
    assert says(result, level, f"Shares {MAIN} with the earlier policy `first`", verdict)
    assert result.exit_code == 0


@pytest.mark.parametrize(
    ("policy", "level", "how", "pool"),
    [
        (on("dynamic"), "note", "doc values (`dynamic.keyword`)", "documents"),
        (on("flag", values=["true"]), "note", "doc values (boolean)", "documents"),
        (on("undocvalued"), "warning", "`_source`, which is slower", "documents"),
        (on("facts.sex"), "warning", "it is nested", "documents"),
        (on("text"), "warning", "`_source`, which is slower", "sampled documents"),
        (on("unindexed"), "warning", "`_source`, which is slower", "sampled documents"),
    ],
)
def test_readable_fields(check, policy, level, how, pool):
    result = check(policy)
    assert says(result, level, how)
    assert says(result, "note", f"3 of 10 {pool} (30.0%); 2 without the field")
    assert result.exit_code == 0


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        (on("gendr", MAIN), "did you mean 'gender'?"),
        (on("origin"), "did you mean 'profile.origin'?"),
        (on("born", lt=5), "is of type date"),
        (on("secret"), f"kept out of `_source` in {FORMS}"),
        (on("text", share="matching"), "cannot be `matching`"),
        (on("unindexed", share="matching"), "cannot be `matching`"),
        (on("gender", MAIN, values=["woman"]), f"'f' ({WOMAN_COUNT})"),
        (on("text", values=["woman"]), "in a sample: 'm' (5), 'f' (3)."),
        (on("age", MAIN, gt=200), "matches no document"),
        (on("age", MAIN, gt=0), "holds every document,"),
        (exposure_policy([FORMS], groups=on("blank")["groups"]), "whose attribute is known"),
    ],
)
def test_policies_that_cannot_work(check, policy, words):
    result = check(policy)
    assert says(result, "error", words)
    assert result.exit_code == 1


def test_an_index_without_source(check, make_index):
    mappings = {"_source": {"enabled": False}, "properties": {"text": {"type": "text"}}}
    index = make_index("t-check-sourceless", [{"text": "f"}], mappings)
    assert says(check(on("text", index)), "error", "`text`", "`_source`")


def test_one_bad_field_does_not_hide_the_others(check):
    groups = {**WOMEN, "a": {"field": "cty", "values": ["x"]}, "b": {"field": "agge", "lt": 25}}
    result = check(fair_policy([MAIN], groups=groups))
    assert says(result, "error", "'city'")
    assert says(result, "error", "'age'")
    assert says(result, "note", f"`women`: {WOMAN_COUNT} of 600")


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        (on("gender", MAIN, values=["F", "female"]), "no document has 'female'. Most common in"),
        (on("text", LARGE, values=["rare"]), "matches no sampled document"),
        (on("blank"), "can only pass unknown ones"),
        (fair_policy([MAIN], groups={**WOMEN, "old": {"field": "age", "gt": 99}}), "`old` matches"),
    ],
)
def test_doubtful_groups_only_warn(check, policy, words):
    result = check(policy)
    assert says(result, "warning", words)
    assert result.exit_code == 0


def test_a_sample_is_labelled_and_close(check):
    output = check(on("text", LARGE)).output
    members = re.search(r"(\d+) of 1,000 sampled documents.*from all 2,000", output)[1]
    assert int(members) == pytest.approx(250, abs=50)


def test_values_from_the_cluster_stay_text(check):
    result = check(on("odd"))
    assert says(result, "error", f"{HOSTILE!r} (8)")
    assert result.output.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("policy", "status", "level", "words"),
    [
        (fair_policy([MAIN]), 0, "note", "can move hits"),
        (fair_policy([MAIN], 0.05, k=5), 1, "error", "raise k, the share or alpha"),
        (exposure_policy([MAIN], k=1, window=1), 1, "error", "raise `window`"),
        (exposure_policy([MAIN], sorted="reorder"), 0, "warning", "has no effect"),
        (fair_policy([MAIN], mode="shadow"), 0, "note", "`mode: shadow`"),
    ],
)
def test_settings_are_checked_offline(check, secured, policy, status, level, words):
    result = check(policy, "--offline", "--user", "reader", upstream=secured.url)
    assert says(result, level, words)
    assert (result.exit_code, secured.requests) == (status, [])


def test_a_mistake_in_the_file(check):
    result = check(fair_policy([MAIN], windw=50))
    assert result.exit_code == 2
    assert re.search(r"policy.yml:\d+: .*did you mean 'window'", result.stderr)


def test_certificates_that_cannot_be_loaded(check, tmp_path, secured):
    (tmp_path / "junk.pem").write_text("junk")
    url = secured.url.replace("http", "https")
    upstream = {"url": url, "ca_file": "absent.pem", "cert_file": "junk.pem"}
    result = check(fair_policy([MAIN]), upstream=upstream, listen={"cert_file": "junk.pem"})
    assert says(result, "error", "`upstream.ca_file`", "absent.pem", "No such file")
    assert says(result, "error", "`upstream.cert_file`", "expected a PEM certificate")
    assert says(result, "error", "`listen.cert_file`", "junk.pem")
    assert result.exit_code == 1


def test_an_unreachable_node(check, cluster_url):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        alone = check(fair_policy([MAIN]), upstream=url)
        among_others = check(fair_policy([MAIN]), upstream=[url, cluster_url])
    assert says(alone, "error", url, "cannot be reached")
    assert alone.exit_code == among_others.exit_code == 1
    assert says(among_others, "note", "of 600 documents")


@pytest.mark.parametrize(("status", "words"), [(200, "not Elasticsearch"), (503, "answered 503")])
def test_a_server_that_is_no_cluster(check, status, words):
    with http_server(lambda _, handler: handler.reply(status, b"<html>")) as server:
        assert says(check(fair_policy([MAIN]), upstream=server.url), "error", words)


@pytest.mark.parametrize(
    ("options", "env", "status", "words"),
    [
        ([], {"ESFAIR_AUTHORIZATION": AUTHORIZATION}, 0, "Skipped `max_result_window`"),
        (["--user", "reader"], {"ESFAIR_PASSWORD": "sésame"}, 0, f"{WOMAN_COUNT} of 600"),
        ([], {}, 1, "needs credentials"),
        (["--user", "reader"], {"ESFAIR_PASSWORD": "sésame2"}, 1, "refused these credentials"),
        (["--user", "reader"], {}, 2, "set ESFAIR_PASSWORD"),
        (["--user", "reader:sésame"], {}, 2, "a name alone"),
        ([], {"ESFAIR_AUTHORIZATION": f"{AUTHORIZATION}\nX: y"}, 2, "one line"),
    ],
)
def test_credentials_are_used_and_never_shown(check, secured, options, env, status, words):
    result = check(fair_policy([MAIN]), *options, env=env, upstream=secured.url)
    assert words in result.output
    assert result.exit_code == status
    assert not any(secret in result.output for secret in ("reader", "sésame", AUTHORIZATION[6:]))


@pytest.mark.parametrize(
    ("refused", "indices", "level", "words"),
    [
        ("_resolve", ["t-check-peple"], "error", f"did you mean '{MAIN}'?"),
        (BARE, [MAIN, BARE], "warning", f"Skipped `{BARE}`"),
        (MAIN, [MAIN], "error", f"Skipped `{MAIN}`"),
        ("_search", [MAIN], "warning", "Skipped the groups' sizes"),
    ],
)
def test_refused_questions_are_named(check, secured, refused, indices, level, words):
    secured.refused = refused
    env = {"ESFAIR_AUTHORIZATION": AUTHORIZATION}
    assert says(check(fair_policy(indices), env=env, upstream=secured.url), level, words)


def test_a_terminal_is_asked_for_the_password(write, secured):
    path = write({"main": fair_policy([MAIN])}, upstream=secured.url)
    command = [sys.executable, "-m", "esfair", "check", "--config", path, "--user", "reader"]
    env = {name: text for name, text in os.environ.items() if name != "ESFAIR_PASSWORD"}
    keyboard, terminal = pty.openpty()
    pipes = {"stdin": terminal, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A session of its own keeps the prompt away from the terminal that runs the tests.
    with subprocess.Popen(command, env=env, start_new_session=True, **pipes) as process:
        assert process.stderr.read(8) == b"Password"
        while process.poll() is None:  # what is typed before echoing is off gets discarded
            os.write(keyboard, "sésame\n".encode())
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
        assert f"{WOMAN_COUNT} of 600".encode() in process.stdout.read()
    os.close(keyboard)
    os.close(terminal)


def test_an_unusable_ledger_is_reported_and_none_is_created(check, tmp_path):
    policy = {"indices": [MAIN], "groups": WOMEN, "rescorer": {"type": "amortized"}}
    assert check(policy, state="new.db").exit_code == 0
    assert not list(tmp_path.glob("new.db*"))
    assert says(check(policy, state="absent/new.db"), "error", "`state`", "folder")
    assert says(check(policy, state="policy.yml"), "error", "`state`", "not a database")
    assert check(policy, "--offline", state="absent/new.db").exit_code == 0
    with socket.socket() as unopened:
        unopened.bind(("127.0.0.1", 0))
        result = check(policy, state=f"redis://:s3cret@127.0.0.1:{unopened.getsockname()[1]}/0")
    assert says(result, "warning", "`state`")
    assert "s3cret" not in result.output
