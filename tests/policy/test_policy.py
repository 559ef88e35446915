import pickle
import re

import pytest

from esfair.measures.ranked_fairness import cached_table
from esfair.policy.loader import ConfigError, build_config
from esfair.policy.validation import either
from esfair.rescorers.exposure import Exposure
from esfair.rescorers.fair import Fair
from esfair.rescorers.registry import RESCORERS


def test_defaults(build_policy):
    policy = build_policy()
    assert policy.model_dump(exclude={"groups"}) == {
        "name": "jobs",
        "indices": ("jobs",),
        "k": 20,
        "window": 100,
        "rescorer": {"shares": {"women": 0.4}, "alpha": 0.1, "adjust": True},
        "mode": "enforce",
        "rollout": 1,
        "time_budget": 1,
        "on_error": "pass",
        "on_unsupported": "pass",
        "sorted": "skip",
        "scores": "descending",
        "diagnostics": "summary",
        "measures": (),
        "attention": "log",
    }
    assert pickle.loads(pickle.dumps(policy)) == policy


def test_the_default_window_grows_with_k(build_policy):
    assert build_policy(k=250).window == 250


def test_loading_builds_no_table(build_policy):
    before = cached_table.cache_info()
    assert build_policy(k=10_000).revision
    assert cached_table.cache_info() == before


@pytest.mark.parametrize(
    ("attention", "weights"),
    [("Geometric", (0.5, 0.25, 0.125)), ("[1, 0.5]", (1, 0.5, 0)), ("[4, 3, 2, 1]", (4, 3, 2))],
)
def test_weights(parse, policy_file, attention, weights):
    assert parse(policy_file(k=3, attention=attention)).policies["jobs"].weights == weights


@pytest.mark.parametrize(
    ("written", "indices"),
    [
        ("a", ("a",)),
        ("a, b-*,-b-old", ("a", "b-*", "-b-old")),
        (
            "['*', -.hidden, EU:jobs, 'EU:-old', 2024]",
            ("*", "-.hidden", "EU:jobs", "EU:-old", "2024"),
        ),
    ],
)
def test_indices(parse, policy_file, written, indices):
    assert parse(policy_file(indices=written)).policies["jobs"].indices == indices


def test_fixed_words_ignore_case_and_names_do_not(parse, policy_file):
    groups = "{Women: {field: Gender, values: F}}"
    text = policy_file(
        groups=groups, rescorer="{type: FAIR, shares: {Women: Matching}, adjust: NO}", mode="Shadow"
    )
    policy = parse(text).policies["jobs"]
    assert (policy.mode, policy.fields) == ("shadow", ("Gender",))
    assert policy.rescorer == Fair(shares={"Women": "matching"}, adjust=False)
    text = policy_file(
        groups=groups, rescorer="{type: Exposure, constraint: Disparate_Impact, groups: Women}"
    )
    assert parse(text).policies["jobs"].rescorer == Exposure(
        constraint="disparate_impact", groups=["Women"]
    )


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("windw", 50, ": unknown key; did you mean 'window'?"),
        ("Window", 50, ": unknown key; did you mean 'window'?"),
        ("alpha", 0.1, ": does not belong here; move it under rescorer, with type: fair"),
        ("measures", "[ndgc]", ": got a list, expected names of measures; did you mean 'ndcg'?"),
        (
            "measures",
            "all",
            ": can reveal which hit is in a group; add diagnostics: full to allow that",
        ),
        ("workers", 2, ": does not belong here; move it to the top level"),
        (
            "colour",
            "red",
            ": unknown key; the keys here are indices, groups, k, window, rescorer, mode, "
            "rollout, time_budget, on_error, on_unsupported, sorted, scores, diagnostics, "
            "measures, attention",
        ),
        ("name", "other", ": a policy's name is its key under policies; remove this key"),
        ("k", "ten", ": got 'ten', expected a whole number"),
        ("k", "", ": got no value, expected a whole number"),
        ("k", 0, ": got '0', expected 1 or more"),
        ("window", 10_001, ": got '10001', expected at most 10000"),
        ("window", 19, ": got '19', expected at least k; raise window or lower k"),
        ("mode", "shadw", ": got 'shadw', expected enforce or shadow; did you mean 'shadow'?"),
        ("diagnostics", "off", ": got 'off', expected summary, none or full"),
        ("attention", "flat", ": got 'flat', expected log, geometric or a list of weights"),
        ("attention", "[1, x]", "[1]: got 'x', expected a number, written like 0.5"),
        ("attention", "[0]", ": the first attention weight must be above 0"),
        ("indices", "_all", ": got '_all', expected \"*\" for every index"),
        ("indices", "_a", ": got '_a', expected an index name that does not start with _, - or +"),
        ("indices", "a,", ": got '', expected an index name, alias or pattern"),
        (
            "indices",
            "a b",
            ": got 'a b', expected an index name without spaces or any of \\ / ? \" < > | , # :",
        ),
        ("indices", "[]", ": is empty; give at least one entry"),
        ("indices", "[-a]", ': starts with an exclusion; put a pattern such as "*" before it'),
    ],
)
def test_mistakes_in_a_policy(mistakes, policy_file, key, value, message):
    assert mistakes(policy_file(**{key: value})) == [f"p.yml:6: policies.jobs.{key}{message}"]


SHARE = "expected a share above 0 and below 1 (0.4 means 40%), or matching"


@pytest.mark.parametrize(
    ("rescorer", "message"),
    [
        ("{type: fair, shares: {women: 40}}", f".shares.women: got '40', {SHARE}"),
        ("{type: fair, shares: {women: 40%}}", f".shares.women: got '40%', {SHARE}"),
        (
            "{type: fair, shares: {woman: 0.4}}",
            ".shares.woman: got 'woman', expected a group of this policy (women); "
            "did you mean 'women'?",
        ),
        ("{type: fair}", ".shares: is missing; add shares: {women: 0.4}"),
        ("{type: fair, share: {women: 0.4}}", ".share: unknown key; did you mean 'shares'?"),
        (
            "{type: fair, shares: {women: 0.4}, k: 5}",
            ".k: does not belong here; move it directly under a policy's name",
        ),
        (
            "{type: FA*IR}",
            f".type: got 'FA*IR', expected {either(RESCORERS)}; did you mean 'fair'?",
        ),
        (
            "{shares: {women: 0.4}}",
            f": has no type; add {either([f'type: {name}' for name in RESCORERS])}",
        ),
        ("fair", ": got 'fair', expected a mapping such as {type: fair, shares: {women: 0.4}}"),
    ],
)
def test_mistakes_in_a_rescorer(mistakes, policy_file, rescorer, message):
    assert mistakes(policy_file(rescorer=rescorer)) == [f"p.yml:5: policies.jobs.rescorer{message}"]


MISREAD = (
    "names appear in responses, where Go's Elasticsearch client would take this one for a field "
    "of the response; rename it"
)
MALFORMED = "a name is 1 to 64 printable characters with no space at either end; rename it"


@pytest.mark.parametrize(
    ("name", "shown", "message"),
    [
        ("status", "status", MISREAD),
        ("hits", "hits", MISREAD),
        ("a" * 65, "a" * 65, MALFORMED),
        ("a\nb", "a\\nb", MALFORMED),
    ],
)
def test_unusable_names(build_policy, name, shown, message):
    with pytest.raises(ConfigError) as caught:
        build_policy(name, groups={name: {"field": "x", "values": "f"}})
    assert str(caught.value).split("\n") == [
        f"policies.{shown}: {message}",
        f"policies.{shown}.groups.{shown}: {message}",
    ]


def test_a_name_that_is_no_index_needs_indices(build_policy):
    assert build_policy("Jobs", indices="jobs").name == "Jobs"
    with pytest.raises(ConfigError) as caught:
        build_policy("Jobs")
    assert str(caught.value) == (
        "policies.Jobs: without indices the policy's name must be in lower case; add indices: [...]"
    )


def test_the_revision_ignores_how_a_policy_is_written(parse, build_policy):
    respelt = """
        workers: 3
        policies:
          other: {groups: {a: {field: a, gt: 1}}, rescorer: {type: fair, shares: {a: 0.2}}}
          renamed:
            rescorer: {min_ratio: 1, constraint: DISPARATE_IMPACT, max_ratio: null, type: exposure}
            window: 100  # the default
            indices: jobs
            groups:
              young: {lt: 25.0, field: age}
              women: {values: [Female, f], field: gender}
        upstream: http://elsewhere:9200
    """
    policy = build_policy(
        groups={
            "women": {"field": "gender", "values": ["f", "female"]},
            "young": {"field": "age", "lt": 25},
        },
        rescorer={"type": "exposure", "constraint": "disparate_impact"},
    )
    assert re.fullmatch("[0-9a-f]{6}", policy.revision)
    assert parse(respelt).policies["renamed"].revision == policy.revision


def test_every_setting_moves_the_revision(build_policy):
    changes = [
        {},
        {"indices": "other"},
        {"groups": {"women": {"field": "sex", "values": "f"}}},
        {"groups": {"women": {"field": "gender", "values": "w"}}},
        {"k": 10},
        {"window": 50},
        {"rescorer": {"type": "fair", "shares": {"women": 0.5}}},
        {"rescorer": {"type": "fair", "shares": {"women": 0.4}, "alpha": 0.2}},
        {"mode": "shadow"},
        {"on_error": "reject"},
        {"on_unsupported": "reject"},
        {"sorted": "reorder"},
        {"scores": "original"},
        {"diagnostics": "full"},
        {"attention": [1, 0.5]},
    ]
    assert len({build_policy(**change).revision for change in changes}) == len(changes)


def test_a_k_too_large_for_the_rescorer_is_a_mistake_in_the_file():
    groups = {name: {"field": "city", "values": [name]} for name in "abc"}
    rescorer = {"type": "fair", "shares": dict.fromkeys(groups, 0.2)}
    policies = {"jobs": {"groups": groups, "k": 5000, "rescorer": rescorer}}
    with pytest.raises(ConfigError, match=r"policies\.jobs\.rescorer: .*\bk\b"):
        build_config({"upstream": "http://localhost:9200", "policies": policies})
