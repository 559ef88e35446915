from pathlib import Path

import pytest

from esfair.policy.loader import ConfigError, build_config, parse_config


def with_upstream(upstream):
    return f"upstream: {upstream}\npolicies: {{}}\n"


def with_listen(listen):
    return f"listen: {listen}\n{with_upstream('http://a')}"


def test_defaults(parse):
    config = parse(with_upstream("http://a"))
    upstream, listen = config.upstream, config.listen
    assert (config.workers, config.policies) == (1, {})
    assert (upstream.verify, upstream.connect_timeout, upstream.read_timeout) == (True, 5, None)
    assert (listen.host, listen.port, listen.cert_file) == ("127.0.0.1", 9201, None)


@pytest.mark.parametrize(
    ("upstream", "urls"),
    [
        ("http://a:9200/", ("http://a:9200",)),
        ("HTTPS://a/Search//", ("https://a/Search",)),
        ("http://[::1]:9200", ("http://[::1]:9200",)),
        ("[http://a, http://b]", ("http://a", "http://b")),
        ("http://a, http://b", ("http://a", "http://b")),
        ("{url: http://a}", ("http://a",)),
        ("{urls: [http://a, http://b]}", ("http://a", "http://b")),
    ],
)
def test_upstream_forms(parse, upstream, urls):
    assert parse(with_upstream(upstream)).upstream.urls == urls


@pytest.mark.parametrize(
    ("written", "seconds"), [("5", 5), ("1.5s", 1.5), ("500ms", 0.5), ("2m", 120), ("1 H", 3600)]
)
def test_durations(parse, written, seconds):
    config = parse(with_upstream(f"{{url: http://a, read_timeout: {written}}}"))
    assert config.upstream.read_timeout == seconds


def test_relative_paths_start_beside_the_file():
    text = with_upstream("{url: https://a, ca_file: certs/ca.pem, cert_file: /srv/me.pem}")
    upstream = parse_config(text, Path("/etc/esfair/p.yml"), {}).upstream
    assert upstream.ca_file == Path("/etc/esfair/certs/ca.pem")
    assert upstream.cert_file == Path("/srv/me.pem")


CREDENTIALS = (
    "the URL holds credentials, but esfair acts with those of each caller; "
    "remove them here and give them to the client"
)


@pytest.mark.parametrize(
    ("upstream", "message"),
    [
        ("https://me:secret@a", f": {CREDENTIALS}"),
        ("[http://a, me:se/cret@b]", f"[1]: {CREDENTIALS}"),
        (
            "http://a/?key=secret",
            ": the URL has a query or fragment; remove everything from the ? or #",
        ),
        ("a:9200", ": the URL must start with http:// or https://, like http://localhost:9200"),
        ("http://a:x", ": the URL's host or port is malformed; write it like http://host:9200"),
        ("http://", ": the URL needs a host and no spaces; write it like http://host:9200"),
        ("", ": got no value, expected a URL such as http://localhost:9200"),
        ("[]", ": is empty; give at least one entry"),
        ("{}", ".urls: is missing; add url: http://localhost:9200"),
        ("{ulr: http://a}", ".ulr: unknown key; did you mean 'url'?"),
        ("{url: http://a, urls: http://b}", ".url: url and urls are the same setting; keep one"),
        ("{url: http://a, verify: maybe}", ".verify: got 'maybe', expected true or false"),
        ("{url: http://a, ca_file: ''}", ".ca_file: got '', expected the path of a file"),
        ("{url: http://a, key_file: k}", ": has a key_file without its certificate; add cert_file"),
        (
            "{url: http://a, read_timeout: 0s}",
            ".read_timeout: got '0s', expected a duration above zero, such as 5, 5s, 500ms or 2m",
        ),
    ],
)
def test_mistakes_in_upstream(mistakes, upstream, message):
    assert mistakes(with_upstream(upstream)) == [f"p.yml:1: upstream{message}"]


@pytest.mark.parametrize(
    ("listen", "address"),
    [
        ("0.0.0.0:80", ("0.0.0.0", 80)),
        ("search.example:80", ("search.example", 80)),
        ("'[::1]:80'", ("::1", 80)),
        ("0", ("127.0.0.1", 0)),
        ("{address: 8443, cert_file: c.pem}", ("127.0.0.1", 8443)),
        ("{cert_file: c.pem}", ("127.0.0.1", 9201)),
    ],
)
def test_listen_forms(parse, listen, address):
    parsed = parse(with_listen(listen)).listen
    assert (parsed.host, parsed.port) == address


@pytest.mark.parametrize("listen", ["65536", "localhost", ":80", "::1:80", "[x]:80", "http://a:80"])
def test_mistakes_in_listen(mistakes, listen):
    assert mistakes(with_listen(repr(listen))) == [
        f"p.yml:1: listen: got {listen!r}, "
        'expected HOST:PORT, "[::1]:PORT" or a port alone, from 0 to 65535'
    ]


@pytest.mark.parametrize("search", ["{query: {}}", "'[]'", "'{query}'"])
def test_the_page_s_first_search_is_a_json_object_in_quotes(parse, mistakes, search):
    rest = with_upstream("http://a")
    assert parse(f"console: {{search: '{{}}'}}\n{rest}").console.search == "{}"
    [mistake] = mistakes(f"console: {{search: {search}}}\n{rest}")
    assert mistake.startswith("p.yml:1: console.search: must be a JSON object in quotes")


def test_policies_may_be_empty_only_on_purpose(mistakes):
    assert mistakes("upstream: http://a\npolicies:\n") == [
        "p.yml:2: policies: got no value, expected a mapping from names to policies, or {} for none"
    ]


def test_a_dict_gets_the_same_validation_without_lines():
    assert build_config({"upstream": "http://a", "listen": 0, "policies": {}}).listen.port == 0
    with pytest.raises(ConfigError) as caught:
        build_config({"upstream": "http://a", "workers": 65})
    assert str(caught.value).split("\n") == [
        "workers: got 65, expected at most 64",
        "policies: is missing; add policies, with a name for each policy under it",
    ]
