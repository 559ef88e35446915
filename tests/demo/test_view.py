from io import StringIO

import pytest
from rich.console import Console

from esfair.demo.candidates import candidates_scenario
from esfair.demo.errors import DemoError
from esfair.demo.view import Answers, print_comparison

SCENARIO = candidates_scenario()
SOURCES = [
    {"label": "[red]A[/]\x1b[2J:cat:", "gender": "male"},
    {"label": "B" * 60},
    {"label": "C", "gender": ["Female"]},
]


def answer(places, figures=None, **changes):
    hits = {"hits": [{"_id": str(place), "_source": SOURCES[place - 1]} for place in places]}
    if figures is None:
        return {"hits": hits}
    annotation = {
        "outcome": "reordered",
        "satisfied": True,
        "satisfied_before": False,
        "depth": 3,
        "ndcg": 0.987,
        "plain_positions": places,
        "groups": {"women": figures},
    }
    return {"hits": hits, "fairness": annotation | changes}


def shown(target=0.4, ratio_before=0.25, **changes):
    answers = Answers(
        answer([1, 2, 3]),
        answer([1, 3, 2], {"target": target, "required": 1, "before": 0, "after": 1}, **changes),
        answer([3, 1, 2], {"target": 1.0, "ratio_before": ratio_before, "ratio_after": 1.0}),
    )
    output = StringIO()
    print_comparison(Console(file=output, width=80), SCENARIO, answers)
    return output.getvalue()


def words(**options):
    return " ".join(shown(**options).split())


def test_each_place_is_one_line_with_groups_and_moves_marked():
    [second] = [line for line in shown().splitlines() if line.startswith(" 2 ")]
    assert second.split()[:6] == ["2", "?", "B" * 20 + "…", "*", "C", "(3)"]
    assert second.rstrip().endswith("(1)")


def test_a_documents_text_stays_text():
    assert "[red]A[/] [2J:cat:" in shown()
    assert "\x1b" not in shown()


def test_the_words_carry_the_annotations_figures():
    assert "at least 1 of the group: it held 0 and now holds 1" in words()
    assert "got 0.250 times" in words()
    assert "keeps 98.70%" in words()


def test_the_words_follow_the_verdict():
    assert "this is the nearest" in words(satisfied=False)
    assert "already met" in words(satisfied_before=True)
    assert "nothing to lift" in words(target=1)
    assert "nothing to compare" in words(ratio_before=None)


def test_an_empty_result_is_explained():
    with pytest.raises(DemoError, match="matched nothing"):
        print_comparison(Console(), SCENARIO, Answers(answer([]), answer([]), answer([])))
