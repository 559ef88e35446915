"""The proxy's `fairness` annotation in plain words. Every figure is the annotation's own."""

from collections.abc import Mapping
from typing import Any

from esfair.demo.scenario import WINDOW, Scenario


def describe_fair(annotation: Mapping[str, Any], scenario: Scenario) -> str:
    group = annotation["groups"][scenario.group]
    if group["target"] in (0, 1):
        return "FA*IR has nothing to lift: the group is all or none of the matches, or nearly so."
    origin = "as asked" if scenario.share else "the group's share of all matches"
    return (
        f"FA*IR tests every prefix of the list against a target of {group['target']:.0%} "
        f"({origin}), and lifts a hit only where the group falls too far short to be chance. "
        f"The top {annotation['depth']} must hold at least {group['required']} of the group: "
        f"it held {group['before']} and now holds {group['after']}. {_verdict(annotation)}"
    )


def describe_exposure(annotation: Mapping[str, Any], scenario: Scenario) -> str:
    group = annotation["groups"][scenario.group]
    if group["ratio_before"] is None:
        return f"Exposure has nothing to compare: the best {WINDOW} hits lack one of the two sides."
    return (
        f"Exposure shares out attention, which falls with position, among the best {WINDOW} hits. "
        f"A member of the group got {group['ratio_before']:.3f} times the attention of any other "
        f"hit, on average, and now gets {group['ratio_after']:.3f} (target {group['target']:g}) "
        f"over many viewers; the column shows one viewer's draw. {_verdict(annotation)}"
    )


def _verdict(annotation: Mapping[str, Any]) -> str:
    if annotation["satisfied_before"]:
        return "The plain order already met this constraint."
    verdict = (
        "The plain order missed this constraint and the new one meets it."
        if annotation["satisfied"]
        else f"No order of the best {WINDOW} hits meets this constraint; this is the nearest."
    )
    if annotation["ndcg"] is not None:
        verdict += f" It keeps {annotation['ndcg']:.2%} of the plain order's relevance (NDCG)."
    return verdict
