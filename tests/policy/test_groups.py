import math

import pytest

from esfair.policy.groups import RangeGroup, ValueGroup


@pytest.mark.parametrize(
    ("typed", "value", "matches"),
    [
        ("f", "F", True),
        ("STRASSE", "straße", True),
        ("f", "female", False),
        ("f", ["m", "f"], True),
        ("NO", "no", True),
        ("NO", False, False),
        ("on", True, False),
        ("TRUE", True, True),
        ("false", False, True),
        ("true", 1, False),
        ("1", True, False),
        ("01", "01", True),
        ("01", "1", False),
        ("01", 1, True),
        ("1.10", "1.1", False),
        ("1.10", 1.1, True),
        ("1_0", 10, False),
        ("9007199254740993", 9007199254740993, True),
        ("9007199254740993", 9007199254740992, False),
        ("null", "NULL", True),
        ("null", None, False),
        ("f", {"f": 1}, False),
    ],
)
@pytest.mark.parametrize("form", ["{}", "[{}]"])
def test_values_match_as_typed(parse, policy_file, form, typed, value, matches):
    text = policy_file(groups=f"{{women: {{field: x, values: {form.format(typed)}}}}}")
    group = parse(text).policies["jobs"].groups["women"]
    assert group.values == (typed,)
    assert group.matches(value) is matches


def test_native_values_become_their_json_text():
    assert ValueGroup(field="x", values=[True, 3, 1.5]).values == ("true", "3", "1.5")


@pytest.mark.parametrize(
    ("bounds", "inside"),
    [
        ({"lt": 0}, [-1]),
        ({"lte": 0}, [-1, 0]),
        ({"gt": 0}, [1]),
        ({"gte": 0}, [0, 1]),
        ({"gte": 0, "lte": 0}, [0]),
        ({"gt": -1, "lt": 1}, [0]),
    ],
)
def test_range_edges(bounds, inside):
    group = RangeGroup(field="x", **bounds)
    assert [number for number in (-1, 0, 1) if group.matches(number)] == inside
    assert [number for number in (-1, 0, 1) if group.matches(f"{number}.0")] == inside


@pytest.mark.parametrize(
    ("values", "memberships"),
    [
        ({"gender": ["F"], "age": [20]}, (True, True, True, True, True)),
        ({"gender": ["m", "f"], "age": [40, "20"]}, (True, True, True, True, True)),
        ({"gender": ["f"], "age": [30]}, (False, False, True, False, False)),
        ({"gender": ["f"]}, (None, None, True, None, None)),
        ({"gender": ["m"], "age": []}, (False, False, False, None, None)),
        ({"gender": [None, " ", math.nan], "age": [20]}, (None, None, None, True, True)),
        ({"gender": [None, "m"], "age": ["old", True, "nan"]}, (False, False, False, None, None)),
        ({}, (None,) * 5),
    ],
)
def test_memberships_follow_the_order_of_the_file(build_policy, values, memberships):
    policy = build_policy(
        groups={
            "nested": {"all": ["young_women", "adult"]},
            "young_women": {"all": ["women", "young"]},
            "women": {"field": "gender", "values": "f"},
            "young": {"field": "age", "lt": 25},
            "adult": {"field": "age", "gte": 18, "lt": 30},
        }
    )
    assert policy.fields == ("gender", "age")
    assert policy.memberships(values) == memberships


@pytest.mark.parametrize(
    ("group", "message"),
    [
        ("{field: a, gt: 5, lt: 3}", ": no number is in this range; put gt or gte below lt or lte"),
        (
            "{field: a, gte: 5, lt: 5}",
            ": no number is in this range; put gt or gte below lt or lte",
        ),
        ("{field: a, lt: }", ": has no bound; give a number for lt, lte, gt or gte"),
        ("{field: a, lt: inf}", ".lt: got 'inf', expected a finite number"),
        (
            "{field: a, lt: 1990-01-01}",
            ".lt: got '1990-01-01', expected a number, written like 0.5",
        ),
        ("{field: a, values: []}", ".values: is empty; give at least one entry"),
        (
            "{field: a, values: [f, '']}",
            ".values[1]: is blank, and a hit with a blank value counts as unknown; give a value",
        ),
        ("{field: a, values: [[f]]}", ".values[0]: got a list, expected text"),
        (
            "{field: a*, values: f}",
            ".field: got 'a*', expected the full name of one field, with no wildcard or comma",
        ),
        (
            "{field: a, values: f, lt: 3}",
            ".lt: a group has a field with values, a field with a range, or all; keep one kind",
        ),
        (
            "{field: a}",
            ".values: is missing; add values: [...], or a range with lt, lte, gt or gte",
        ),
        ("{field: a, value: f}", ".value: unknown key; did you mean 'values'?"),
        ("female", ": got 'female', expected a group such as {field: gender, values: [f]}"),
        ("{all: [women]}", ".all: the group is part of itself (women -> women); remove one link"),
        (
            "{all: [b]}, b: {all: [c]}, c: {all: [women]}",
            ".all: the group is part of itself (women -> b -> c -> women); remove one link",
        ),
        (
            "{all: [yuong]}, young: {field: age, lt: 25}",
            ".all[0]: got 'yuong', expected a group of this policy (women or young); "
            "did you mean 'young'?",
        ),
    ],
)
def test_mistakes_in_a_group(mistakes, policy_file, group, message):
    text = policy_file(groups=f"{{women: {group}}}")
    assert mistakes(text) == [f"p.yml:4: policies.jobs.groups.women{message}"]


def test_a_comma_in_an_unquoted_value_is_ambiguous(parse, mistakes, policy_file):
    text = policy_file(groups="\n      women:\n        field: x\n        values: f, female")
    assert mistakes(text) == [
        "p.yml:7: policies.jobs.groups.women.values: "
        "write several values as [a, b], and quote one that holds a comma"
    ]
    quoted = parse(text.replace("f, female", "'f, female'"))
    assert quoted.policies["jobs"].groups["women"].values == ("f, female",)
