from statistics import mean

import pytest

from esfair.demo.candidates import candidates_scenario, generate_candidates
from esfair.demo.errors import OptionError
from esfair.demo.own_data import table_scenario
from esfair.policy.loader import build_config
from esfair.tables import Table, TableError

PEOPLE = Table(
    "people.csv",
    {
        "_id": ["007", "008", "009"],
        "Name": ["A. Singer", "B", "C"],
        "Job.Title": ["writer", "Singer", "folk singer"],
        "Gender": ["Female", '["male", "other, specified"]', ""],
        "Score": ["1,5", "", "3"],
        "Change": ["1", "-2", "0"],
    },
)


def scenario(**options):
    return table_scenario(PEOPLE, **{"field": "gender", "protected": ["FEMALE"], **options})


def test_candidates_repeat_and_differ_only_in_unbroken_years():
    candidates = list(generate_candidates())
    assert candidates == list(generate_candidates())

    def ratio(field):
        women, men = (
            mean(c[field] for c in candidates if c.get("gender") == gender)
            for gender in ("female", "male")
        )
        return women / men

    assert ratio("skill") == pytest.approx(1, abs=0.03)
    assert ratio("years_worked") == pytest.approx(1, abs=0.05)
    assert ratio("years_unbroken") < 0.75


@pytest.mark.parametrize("shown", [candidates_scenario(), scenario(share=0.3)])
def test_the_policies_load(shown):
    config = build_config({"upstream": "http://localhost", "policies": shown.policies("a", "b")})
    assert len(config.policies) == 2


def test_rows_become_documents_that_a_cluster_accepts():
    shown = scenario(score="score")
    first, second, third = shown.documents
    assert first["id"] == "007"
    assert (first["job_title"], first["gender"], first["score"]) == ("writer", ("Female",), 1.5)
    assert "score" not in second
    assert "gender" not in third
    assert (shown.label_field, shown.group_field) == ("name", "gender")
    assert "Rows without a Score come last (1)" in shown.story[-1]


def test_the_search_goes_to_the_column_with_most_matches():
    assert scenario().query == {"match_all": {}}
    assert scenario(query="singer").query == {"match": {"job_title": "singer"}}
    assert scenario(query="singer", search_field="NAME").query == {"match": {"name": "singer"}}


@pytest.mark.parametrize(("codes", "label"), [(["a", "b"], "code"), (["a", "a"], None)])
def test_without_a_name_hits_are_labelled_by_a_column_that_tells_them_apart(codes, label):
    table = Table("t.csv", {"batch": ["9", "9"], "sex": ["f", "m"], "code": codes})
    assert table_scenario(table, field="sex", protected=["f"]).label_field == label


def test_a_comma_separates_values_unless_it_is_part_of_one():
    shown = scenario(protected=["female, male", "other, specified"])
    assert shown.group_values == ["female", "male", "other, specified"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"field": "sex"}, "no column 'sex'. Its columns are '_id', 'Name'"),
        ({"protected": ["female,f"]}, r"No row has 'f' in Gender. Its values: female \(1\), male"),
        ({"query": "sing"}, "No row of people.csv holds a word of 'sing'"),
        ({"score": "name"}, "'A. Singer' is not a number"),
        ({"score": "gender"}, "different columns"),
        ({"score": "change"}, "data row 2: -2 is negative"),
    ],
)
def test_a_mistaken_option_is_explained(options, message):
    with pytest.raises((OptionError, TableError), match=message):
        scenario(**options)
