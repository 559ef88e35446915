import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from esfair.evidence.tabular import memberships, read_groups
from esfair.policy.loader import build_policy
from esfair.tables import Table, TableError

GROUPS = {
    "both": {"all": ["women", "young"]},
    "women": {"field": "gender", "values": ["f", "female"]},
    "young": {"field": "age", "lt": 25},
}


def policy_of(**groups):
    rescorer = {"type": "fair", "shares": {next(iter(groups)): 0.5}}
    return build_policy("people", {"groups": groups, "rescorer": rescorer})


def column_of(group, decimal=None, **columns):
    table = Table("t.csv", columns)
    return memberships(table, policy_of(group=group), decimal=decimal)["group"].tolist()


@given(
    st.lists(
        st.tuples(
            st.lists(st.sampled_from(["f", "Female", "m", "x"]), max_size=2),
            st.lists(st.sampled_from([-1, 24, 24.5, 25, "old"]), max_size=2),
        ),
        min_size=1,
    )
)
def test_rows_are_grouped_as_hits_are(hits):
    def cell(values):
        return json.dumps(values) if len(values) > 1 else "".join(map(str, values))

    genders, ages = ([cell(values) for values in column] for column in zip(*hits, strict=True))
    policy = policy_of(**GROUPS)
    columns = memberships(Table("t.csv", {"GENDER": genders, "Age": ages}), policy)
    expected = [policy.memberships({"gender": gender, "age": age}) for gender, age in hits]
    assert list(zip(*columns.values(), strict=True)) == expected


def test_ranges_read_numbers_the_tables_way():
    young = GROUPS["young"]
    assert column_of(young, age=["24,5", "25,5", "", "n/a"]) == [True, False, None, None]
    assert column_of(young, age=["1,234"], decimal=",") == [True]
    with pytest.raises(TableError, match="'age', data row 3: the mark in '1,234'"):
        column_of(young, age=["7", "7", "1,234"])


def test_a_code_may_be_padded_with_decimals_but_not_with_leading_zeros():
    cells = ["1", "1.0", "1,00", "01", "1,000"]
    assert column_of({"field": "a", "values": [1]}, a=cells) == [True, True, True, False, False]


def test_fields_are_found_as_a_mapping_names_them():
    assert column_of({"field": "sex.keyword", "values": ["f"]}, sex=["f"]) == [True]
    assert column_of({"field": "sex", "values": ["f"]}, **{"sex.keyword": ["f"]}) == [True]
    jobs = ['[{"title": "cook"}, {"title": "nurse"}]', '[{"title": "cook"}]', ""]
    assert column_of({"field": "jobs.title", "values": ["nurse"]}, jobs=jobs) == [True, False, None]
    with pytest.raises(TableError, match=r"no column 'jobs\.pay'"):
        column_of({"field": "jobs.pay", "lt": 5}, jobs=jobs)


def test_what_fits_no_row_is_reported_with_what_exists():
    table = Table("t.csv", {"gender": ["w", "m", "m", "F"], "age": ["30", "n/a", "", "30"]})
    assert read_groups(table, policy_of(**GROUPS)).warnings == [
        "Group women: no row has 'female' in 'gender'. Its values are 'm', 'w', 'F'.",
        "Group young: text in 'age' that is no number counts as unknown: 'n/a'.",
        "Group young: no row's 'age' is in the range. Its values are '30', 'n/a'.",
    ]
