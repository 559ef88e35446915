import json
from contextlib import suppress
from fnmatch import fnmatchcase

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from esfair.search import codec, wildcards
from esfair.search.address import read_params, search_address, write_address
from esfair.search.batches import read_items
from esfair.search.bodies import read_body
from esfair.search.filter_path import filtered
from esfair.search.limits import LimitError
from esfair.search.reasons import SkippedError
from esfair.search.request import Search
from esfair.search.statements import statement_target

TEXT = st.text(st.sampled_from(['"', "\\", "/", "*", "u", "d", "8", "\n", "é", "\ud83d", "😀"]))
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)
OBJECTS = st.dictionaries(TEXT, VALUES, max_size=4)


@given(st.text("ab*", max_size=6), st.text("ab", max_size=7))
def test_wildcards_agree_with_the_standard_library(pattern, name):
    assert wildcards.matches(pattern, name) == fnmatchcase(name, pattern)


@given(st.dictionaries(st.text(min_size=1), st.text()))
def test_parameters_survive_being_written_and_read(params):
    assert read_params(write_address("/", params).partition("?")[2]) == params


@given(OBJECTS)
def test_a_body_survives_comments_and_half_surrogates(body):
    text = "/* a */" + json.dumps(body, indent=1).replace("\n", '// "b\n')
    assert json.loads(codec.encode(read_body(text.encode(), "application/json"))) == json.loads(
        json.dumps(body)
    )


@given(st.dictionaries(st.text("ab: #"), st.lists(st.integers() | st.none() | st.text("ab: #\n'"))))
def test_yaml_is_read_as_the_json_that_it_spells(body):
    members = read_body(yaml.safe_dump(json.loads(json.dumps(body))).encode(), "application/yaml")
    assert json.loads(codec.encode(members)) == body


@given(
    st.binary(max_size=40) | st.text('{}[]":,/*\\ 1a\n&-').map(str.encode),
    st.sampled_from(["json", "yaml"]),
)
def test_any_bytes_give_members_or_a_reason(data, syntax):
    with suppress(SkippedError):
        assert isinstance(read_body(data, f"application/{syntax}"), dict)


@pytest.mark.parametrize(
    ("data", "syntax"),
    [
        (b'{"a":' + b"/*" * 500_000, "json"),
        (b'{"a": 1, "a": 2}', "json"),
        (b"a: &x [1]\nb: *x", "yaml"),
        (b"a: 1\n---\nb: 2", "yaml"),
    ],
    ids=range(4),
)
def test_bodies_without_one_clear_meaning_are_unreadable(data, syntax):
    with pytest.raises(SkippedError, match="cannot read"):
        read_body(data, f"application/{syntax}")


@pytest.mark.parametrize(
    "target",
    ["/_scripts/_search", "/i/_doc/_search", "/_search/scroll", "/_search/pipeline/p", "/"],
)
def test_other_apis_are_not_taken_for_searches(target):
    assert search_address("POST", target) is None


def test_a_filter_that_matches_nothing_leaves_an_empty_object():
    assert filtered(b'{"a": {"b": []}}', "a.c") == b"{}"


@pytest.mark.parametrize(
    ("statement", "target"),
    [
        ("SELECT a FROM jobs j JOIN `people` p ON 1", "jobs,people"),
        ("from a-*,  far:b | keep x", "a-*,far:b"),
        ("search source=people | head", "people"),
        ("SHOW TABLES", ""),
    ],
)
def test_a_statements_indices(statement, target):
    assert statement_target(statement) == target


@pytest.mark.parametrize("syntax", ["json", "yaml"])
def test_nesting_is_limited_and_brackets_in_text_do_not_count(syntax):
    def nested(depth):
        return b'{"a": ' + b"[" * depth + b'"' + b"[" * 500 + b'"' + b"]" * depth + b"}"

    assert read_body(nested(190), f"application/{syntax}").keys() == {"a"}
    with pytest.raises(LimitError, match="nested"):
        read_body(nested(210), f"application/{syntax}")


@pytest.mark.parametrize("data", [b'\n{"size":3}\n', b'\n{}\n{"size":3}\n'])
def test_a_blank_first_line_is_read_as_the_cluster_that_accepts_it_does(data):
    [item] = read_items(data, search_address("POST", "/people/_msearch"), most=10)
    assert (item.target, item.body_line) == ("people", b'{"size":3}')


def test_elasticsearchs_exclusions_spare_a_list_that_was_empty():
    data = b'{"hits":{"total":0,"hits":[]}}'
    assert filtered(data, "-hits.hits._source", spares_empty=True) == data


def test_a_run_of_double_stars_is_one():
    assert filtered(b'{"a":{"b":1,"c":2}}', "**." * 1200 + "b") == b'{"a":{"b":1}}'


def test_a_querys_identity_follows_what_ranks_and_not_what_is_shown():
    def identity(**members):
        body = read_body(
            json.dumps({"query": {"match_all": {}}, **members}).encode(), "application/json"
        )
        return Search({}, body).canonical_query()

    shown = [{"size": 3}, {"from": 10}, {"_source": False}, {"highlight": {}}, {"aggs": {}}]
    assert {identity(**members) for members in shown} == {identity()}
    ranked = [{}, {"min_score": 2}, {"rescore": {"window_size": 2}}, {"indices_boost": [{"a": 2}]}]
    assert len({identity(**members) for members in ranked}) == len(ranked)
