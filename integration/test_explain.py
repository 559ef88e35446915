"""Explanations against the cluster's own arithmetic, and against changing the document."""

import json
import re

import pytest

from esfair import m_table
from esfair.evidence.explain.pair import explain_pair
from esfair.evidence.explain.score_tree import score_with
from esfair.evidence.explain.window import Window
from integration.support.comparing import compared, run_command
from integration.support.people import MAPPINGS, PEOPLE, by_merit, fair_policy

INDEX = "t-explain-people"
POLICY = fair_policy(["t-explain-*"], 0.6)
WORDS = {"match": {"skills": "python java"}}
FUNCTIONS = [
    {"filter": {"term": {"city": "Oslo"}}, "weight": 3},
    {"gauss": {"age": {"origin": 30, "scale": 10}}, "weight": 2},
    {"field_value_factor": {"field": "merit", "modifier": "log1p"}},
]
PARTS = {"skills:python", "skills:java", "filter city:Oslo", "decay of age", "log1p(merit)"}


@pytest.fixture(scope="module")
def search(cluster, make_index):
    make_index(INDEX)
    return lambda query, index=INDEX: compared(
        cluster.url, POLICY, index, {"query": query}, explain=True
    )


@pytest.mark.parametrize("score_mode", ["sum", "multiply", "max"])
@pytest.mark.parametrize("boost_mode", ["sum", "multiply", "avg"])
def test_every_score_is_rebuilt_from_its_parts(search, score_mode, boost_mode):
    modes = {"score_mode": score_mode, "boost_mode": boost_mode}
    result = search({"function_score": {"query": WORDS, "functions": FUNCTIONS, **modes}})
    window = Window(result.hits)
    assert set(window.names) == PARTS
    for hit, tree, values in zip(result.hits, window.trees, window.values, strict=True):
        redone = score_with(tree, "decay of age", values["decay of age"])
        assert redone == pytest.approx(hit.score, rel=1e-5)


def test_fairs_rule_is_stated_exactly(search):
    result = search(by_merit(WORDS))
    place = next(place for place, position in enumerate(result.order) if position > place)
    explanation = explain_pair(result, place, result.order[place])
    rule = r"the top (\d+) must hold at least (\d+) hits? from women, .* held (\d+)\."
    least = m_table(20, 0.6)[place]
    found = re.search(rule, explanation.upper.move).groups()
    assert list(map(int, found)) == [place + 1, least, least - 1]
    assert "lifted" in explanation.lower.move


@pytest.mark.parametrize("place", [0, 3, 4])
def test_the_stated_change_really_reverses_the_pair(search, make_index, place):
    result = search(by_merit(WORDS))
    explanation = explain_pair(result, *result.order[place : place + 2])
    upper, lower = explanation.upper.name, explanation.lower.name
    [merit] = [one for one in explanation.lower.influences if one.feature == "merit"]
    [own] = [one for one in explanation.upper.influences if one.feature == "merit"]
    changed, influence = (upper, own) if own.reverses_at else (lower, merit)
    for reverses in (False, True):
        value = influence.value + (influence.reverses_at - influence.value) * (0.99, 1.01)[reverses]
        people = [p | {"merit": value} if p["_id"] == changed else p for p in PEOPLE]
        index = make_index(f"t-explain-{place}-{int(reverses)}", people, MAPPINGS)
        after = search(by_merit(WORDS), index)
        names = [after.hits[position].id for position in after.order]
        assert (names.index(lower) < names.index(upper)) == reverses


def test_a_script_that_reads_the_score_is_not_seen_through(search):
    script = {"script": {"source": "_score * doc['merit'].value"}}
    explanation = explain_pair(
        search({"function_score": {"query": WORDS, "script_score": script}}), 0, 1
    )
    assert [one.feature for one in explanation.upper.influences] == ["script"]
    assert "reads `_score`" in explanation.notes[0]


def test_without_the_clusters_explanation_it_says_so(search, cluster):
    explanation = explain_pair(compared(cluster.url, POLICY, INDEX, {"query": WORDS}), 0, 1)
    assert (explanation.upper.formula, explanation.reversals) == (None, [])
    assert "no explanation" in explanation.notes[0]


def test_the_command(search, cluster, tmp_path):
    def run(*options):
        options += ("--index", INDEX, "--query", "python")
        return run_command(tmp_path, cluster.url, POLICY, "explain", *options)

    answer = json.loads(run("1", "9", "--places", "--format", "json").stdout)
    text = run(answer["lower"]["name"], answer["upper"]["name"]).stdout
    assert text.startswith(answer["answer"])
    assert "[skills:python]" in text
    assert "None of the 100" in run("nobody", answer["upper"]["name"]).stderr
