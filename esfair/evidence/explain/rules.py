"""In words: what a policy's rescorer does, and what it did to one hit."""

from esfair.cluster.inspection.findings import counted
from esfair.evidence.comparison import Comparison
from esfair.policy.policy import Policy

_METHODS = {
    "fair": "lifts a protected hit wherever a prefix would otherwise fail the FA*IR test",
    "bounds": "takes the most relevant order that keeps each group within bounds in every prefix",
    "exposure": "draws from a mixture of orders that keeps exposure ratios in bounds on average",
    "amortized": "gives attention to what has had less of it than its scores have earned",
    "deltr": "orders hits by a model that was trained to weigh relevance against exposure",
    "mmr": "prefers hits that have a high score and are unlike those above them",
}


def method_sentence(policy: Policy) -> str:
    name = policy.rescorer.name
    sentence = (
        f"The policy {policy.name} refills the top {policy.k} from the best {policy.window} hits. "
        f"Its rescorer (type: {name}) {_METHODS.get(name, 'reorders them')}."
    )
    if policy.rescorer.is_random:
        sentence += " Another viewer, or a later search, may get another order."
    if policy.rescorer.keeps_ledger:
        sentence += " This is its first round: the live order also depends on the ledger's history."
    if policy.mode == "shadow" or policy.rollout < 1:
        sentence += " It is not enforced on every search; this is its order where it is."
    return sentence


def move_sentence(comparison: Comparison, position: int) -> str:
    order = comparison.order
    place = order.index(position)
    passed = sum(other < position for other in order[place + 1 :])
    passed_by = sum(other > position for other in order[:place])
    if not passed and not passed_by:
        return f"The policy left it at place {place + 1}."
    verb = "rose" if place < position else "fell"
    parts = [
        f"It stayed at place {place + 1}."
        if place == position
        else f"It {verb} from place {position + 1} to {place + 1}."
    ]
    if passed:
        parts.append(f"It passed {counted(passed, 'hit')}: {_why_lifted(comparison, place)}")
    if passed_by:
        parts.append(f"The policy lifted {counted(passed_by, 'hit')} past it.")
    return " ".join(parts)


def _why_lifted(comparison: Comparison, place: int) -> str:
    order, rescorer = comparison.order, comparison.policy.rescorer
    groups = [name for name, members in comparison.memberships.items() if members[order[place]]]
    for group in groups:
        minimums = comparison.minimums.get(group, ())
        held = sum(bool(comparison.memberships[group][other]) for other in order[:place])
        if place < len(minimums) and held < minimums[place]:
            return (
                f"the top {place + 1} must hold at least {counted(minimums[place], 'hit')} from "
                f"{group}, and the places above it held {held}."
            )
    if rescorer.name == "fair":
        return f"the top {place + 1} would otherwise fail the joint test of all groups."
    if rescorer.name == "bounds":
        return "that is the most relevant way found to keep every prefix within its bounds."
    ratios = [
        f"that of {group} goes from {figures['ratio_before']:.2f} to {figures['ratio_after']:.2f}"
        for group, figures in comparison.annotation["groups"].items()
        if None not in (figures.get("ratio_before"), figures.get("ratio_after"))
    ]
    if rescorer.name == "exposure" and ratios:
        return f"this order was drawn to mend the expected exposure ratio: {'; '.join(ratios)}."
    return f"{rescorer.name} {_METHODS.get(rescorer.name, 'placed it there')}."
