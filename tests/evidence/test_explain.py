import json

import pytest
from typer.testing import CliRunner

from esfair.cli import app
from esfair.evidence.comparison import Hit
from esfair.evidence.explain.pair import explain_rows
from esfair.evidence.explain.score_tree import features, formula, read_tree, score_with
from esfair.evidence.explain.window import Window
from esfair.evidence.label.ranked_table import rank_table
from esfair.tables import read_table

# Rebuilt to fit the example of ter Hoeve et al. in Castillo's talk on fairness in ranking (2018).
TALK = "doc,x0,x1,x2\nd0,1,1,1\nd1,0.5,0.5,1\nd2,1,0,0.7\n"
WEIGHTS = {"x0": 0.2, "x1": 0.3, "x2": 0.5}
GRIDS = {"x0": [0, 0.5, 1], "x1": [0, 0.5, 1], "x2": [0.6, 0.8, 1]}
RECIPE = "--weight x0=0.2 --weight x1=0.3 --weight x2=0.5"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(options, table=TALK):
        (tmp_path / "t.csv").write_text(table)
        return CliRunner().invoke(app, ["explain", *options.split()], catch_exceptions=False)

    return run


def step(description, value, *details):
    return {"description": description, "value": value, "details": list(details)}


def term(name, value):
    return step(f"weight({name} in 7) [PerFieldSimilarity], result of:", value)


def total(*terms):
    return step("sum of:", sum(one["value"] for one in terms), *terms)


def best(*terms):
    return step("max of:", max(one["value"] for one in terms), *terms)


def window_of(*trees):
    return Window([Hit("id", "index", tree["value"], {}, tree) for tree in trees])


def test_the_heaviest_weight_is_not_the_best_explanation(tmp_path):
    (tmp_path / "t.csv").write_text(TALK)
    table = rank_table(read_table(tmp_path / "t.csv"), weights=WEIGHTS)
    assert list(table.scores) == pytest.approx([1, 0.75, 0.55])
    top, bottom = explain_rows(table, 1, 0, GRIDS), explain_rows(table, 1, 2, GRIDS)
    [first], [last] = top.upper.influences, bottom.lower.influences
    assert (first.feature, first.downward, first.upward) == ("x1", pytest.approx(1 / 3), 0)
    assert (last.feature, last.upward, last.downward) == ("x1", pytest.approx(1 / 6), 0)
    assert not top.lower.influences
    assert first.reverses_at == pytest.approx(1 - 0.25 / 0.3, abs=1e-6)


def test_the_command_gives_the_same_answer_by_name_and_by_place(run):
    text = run(f"D1 d0 t.csv {RECIPE}").stdout
    assert text == run(f"1 2 t.csv --places {RECIPE}").stdout
    assert "d0 (place 1) is above d1 (place 2) because its score is higher" in text
    assert "if x1 falls for d0 from 1 past 0.16667." in text
    answer = json.loads(run(f"d0 d1 t.csv {RECIPE} --format json").stdout)
    assert (answer["decided_by"], answer["lower"]["parts"]["x1"]) == ("score", 0.5)


def test_a_tie_and_a_bare_score_are_called_what_they_are(run):
    text = run("d0 d1 t.csv --score x2").stdout
    assert "only because it came first" in text
    assert "Declare a recipe" in text


@pytest.mark.parametrize("kind", ["text", "json"])
def test_names_cannot_drive_the_terminal(run, kind):
    table = TALK.replace("d0", "d\x1b]0;x\x07\x9b0")
    text = run(f"1 2 t.csv --places {RECIPE} --format {kind}", table).stdout
    assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("pair", "cause"),
    [
        ("d0 d0", "two different"),
        ("d0 d9", "None of the 3"),
        ("1 0.5 --name x0", "2 of the 3"),
        ("0 1 --places", "from 1 to 3"),
        ("1 x --places", "from 1 to 3"),
    ],
)
def test_a_bad_pair_is_named(run, pair, cause):
    result = run(f"{pair} t.csv {RECIPE}")
    assert result.exit_code == 2
    assert cause in result.stderr


def test_a_tree_is_recomputed():
    either = step("max plus 0.5 times others of:", 4, term("a", 3), term("b", 2))
    tree = read_tree(step("product of:", 8, either, step("weight", 2)))
    assert features(tree) == {"a": 3, "b": 2}
    assert [score_with(tree, "b", value) for value in (0, 2, 5)] == [6, 8, 13]
    assert formula(tree).startswith("max(3 [a], 2 [b]; plus 0.5 of the others)")


def test_a_step_that_does_not_add_up_stays_closed():
    tree = read_tree(total(step("product of:", 7, term("a", 3), term("b", 2)), term("c", 1)))
    assert features(tree) == {"product of": 7, "c": 1}


def test_an_explanation_of_another_score_is_not_used():
    assert Window([Hit("id", "index", 5.0, {}, total(term("a", 3)))]).trees == [None]


def test_an_unmatched_term_is_placed_beside_its_sibling():
    both = best(total(term("t:a", 1), term("t:b", 2)), total(term("u:a", 1)))
    window = window_of(best(total(term("t:a", 1)), total(term("u:a", 2))), both)
    [dial], unplaced = window.dials(0, ["t:b"])
    assert (dial.value, min(dial.grid), max(dial.grid), unplaced) == (0, 0, 2, [])
    assert [dial.score_at(value) for value in (0, 0.5, 2)] == [2, 2, 3]


def test_an_unmatched_term_with_no_known_place_is_not_guessed():
    ours = best(total(term("t:a", 1)), total(term("u:a", 2)))
    theirs = best(total(term("t:a", 1)), total(term("u:b", 2)))
    assert window_of(ours, theirs).dials(0, ["u:b"]) == ([], ["u:b"])
