"""Mappings that only Elasticsearch has, as its `_field_caps` describes them."""

import pytest

from esfair.cluster.inspection.fields import _partly_mapped
from esfair.policy.loader import build_policy
from esfair.search.attributes import AttributeReader
from esfair.search.fields import Capability, FieldCaps, field_accesses

CAPS = FieldCaps(["people"], {"labels": {"flattened": Capability(aggregatable=True)}})


@pytest.mark.parametrize(
    ("group", "inside", "outside"), [({"values": ["f"]}, "F", "m"), ({"gte": 50}, 50, 49)]
)
def test_a_key_in_a_flattened_field_is_read_from_the_source(group, inside, outside):
    groups = {"group": {"field": "labels.own.key", **group}}
    rescorer = {"type": "fair", "shares": {"group": 0.5}}
    policy = build_policy("people", {"groups": groups, "rescorer": rescorer})
    reader = AttributeReader(policy, field_accesses(policy, CAPS, frozenset(CAPS.indices)))
    sources = [{"labels": {"own": {"key": value}}} for value in (inside, outside, None)]
    assert [reader.row({}, source) for source in sources] == [(True,), (False,), (None,)]


def test_check_counts_such_a_key_as_mapped_where_its_field_is():
    covered = frozenset({"people", "places"})
    caps = FieldCaps(sorted(covered), {"labels": {"flattened": Capability(True, ["people"])}})
    (warning,) = _partly_mapped("labels.own.key", caps, covered)
    assert "places" in warning.text
    assert "people" not in warning.text
