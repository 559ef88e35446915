import json
from pathlib import Path

import pytest

from esfair.evidence.queries import QueriesError, QueryFile
from esfair.evidence.sweep import SweepError, parse_values, policy_files
from esfair.policy.loader import parse_config


@pytest.fixture
def read(tmp_path):
    def read(name, text, template=None, **options):
        (tmp_path / name).write_bytes(text.encode())
        if template:
            options["template"] = tmp_path / "template.json"
            options["template"].write_text(json.dumps(template))
        return QueryFile(tmp_path / name, **options).read(lambda note: None)

    return read


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("q.txt", "\ufeffnurse, night\r\n\r\n 007 \r\nnurse, night"),
        ("q.csv", 'Top searches\n\nQuery;n\n"nurse, night";3\n007;2\n;1\nnurse, night;1\n'),
        ("q.csv", 'query\n"nurse, night"\n007\n"nurse, night"\n'),
        ("q.json", '[{"query":"nurse, night"},\n{"query":"007"},{"query":"nurse, night"}]'),
        ("q.ndjson", '{"query":"nurse, night"}\n{"query":"007"}\n{"query":"nurse, night"}\n'),
    ],
)
def test_every_form_gives_the_same_searches_with_their_repeats(read, name, text):
    assert [query.body for query in read(name, text, fields=["title"])] == [
        {"query": {"multi_match": {"query": words, "fields": ["title"], "lenient": True}}}
        for words in ("nurse, night", "007", "nurse, night")
    ]


def test_a_template_takes_any_column_and_text_stays_text(read):
    template = {
        "query": {"match": {"a": "{{query}}"}},
        "post_filter": {"term": {"b": "{{ City }}"}},
    }
    [query] = read("q.tsv", 'words\tcity\na"}} \\1 {{city}}\tOslo\n', template, column="words")
    assert query.body == {
        "query": {"match": {"a": 'a"}} \\1 {{city}}'}},
        "post_filter": {"term": {"b": "Oslo"}},
    }


def test_bodies_are_labelled_by_their_label_or_their_query(read):
    named, bare = read("q.jsonl", '{"label":"all","query":{},"size":3}\n{"query":{"x":1}}')
    assert (named.label, named.body, bare.label) == ("all", {"query": {}, "size": 3}, '{"x": 1}')


@pytest.mark.parametrize(
    ("name", "text", "options", "message"),
    [
        ("q.txt", "nurse", {}, "with --search-field or with --template"),
        ("q.txt", "\n", {"fields": ["a"]}, "holds no queries"),
        ("q.txt", "nurse", {"template": {"query": {}}}, "to put each query in"),
        ("q.csv", "a,b\n1,2", {"fields": ["a"]}, "no column 'query'"),
        ("q.ndjson", '{"query":{}}\n\n{"query":', {}, "line 3"),
        ("q.ndjson", '{"index":"a"}\n{"query":{}}', {}, "line 1: the search has no"),
        ("q.ndjson", '{"query":{}}', {"fields": ["a"]}, "leave out --search-field"),
    ],
)
def test_mistakes_are_named(read, name, text, options, message):
    with pytest.raises(QueriesError, match=message):
        read(name, text, **options)


def test_values_are_listed_or_stepped():
    assert parse_values("0.1:0.35:0.1") == parse_values("0.1, 0.2,0.3,0.3") == ["0.1", "0.2", "0.3"]
    for written in ("", "0:1:1e-9", "1:0:0.1", "0:1", "0:nan:1", "0:inf:1"):
        with pytest.raises(SweepError):
            parse_values(written)


def test_a_swept_file_differs_in_one_value_and_shows_no_secret():
    text = """
        upstream: ${URL}
        decision_log: {path: log, key: sixteen letters or more}
        policies:
          other: &base
            groups:
              g: {field: f, values: ["null", "a, b", "007", no, "${VALUE}", "$${x}"]}
              h: {field: f, values: "c, d", }
              i: {field: n, lt: 5, gt: null}
            rescorer: {type: fair, shares: {g: 0.4, h: 0.1}}
          p: {<<: *base, k: 10}
    """
    environ = {"URL": "http://unused", "VALUE": "hidden"}
    [swept] = policy_files(text.encode(), environ, "p", "shares.g", ["0.5"]).values()
    expected = parse_config(text.replace("0.4", "0.5"), Path("f"), environ).policies["p"]
    assert parse_config(swept, Path("f"), environ).policies == {"p": expected}
    assert not [word for word in ("sixteen", "hidden", "unused") if word in swept]
