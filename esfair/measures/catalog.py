"""The measures that a policy can ask for, and what each needs beyond the hits that it describes."""

from enum import Flag, auto


class Needs(Flag):
    NOTHING = 0
    WINDOW = auto()  # every hit of the window
    MATCHES = auto()  # the group's count among all matches
    TARGET = auto()  # the rescorer's share for the group, or else that count
    THREAD = auto()  # too slow for the event loop at any size


MEASURES = {
    "group_exposure": Needs.WINDOW,
    "demographic_parity_ratio": Needs.WINDOW,
    "disparate_treatment_ratio": Needs.WINDOW,
    "disparate_impact_ratio": Needs.WINDOW,
    "fair_test": Needs.TARGET,
    "fair_p_value": Needs.TARGET,
    "largest_alpha": Needs.TARGET,
    "largest_p": Needs.THREAD,
    "rnd": Needs.WINDOW,
    "rkl": Needs.WINDOW,
    "rrd": Needs.WINDOW,
    "skew": Needs.TARGET,
    "ndkl": Needs.TARGET,
    "infeasible_index": Needs.TARGET,
    "impact_ratio": Needs.MATCHES,
    "order_violations": Needs.NOTHING,
    "amortized_unfairness": Needs.WINDOW,
    "ndcg": Needs.NOTHING,
    "kendall_tau": Needs.NOTHING,
    "worst_utility_loss": Needs.NOTHING,
    "worst_rank_drop": Needs.NOTHING,
}

# Within these, the measures of one search take about two milliseconds at most.
_QUICK_FIGURES = 8
_QUICK_K = 30
_QUICK_WINDOW = 500


def is_much_work(figure_count: int, k: int, window: int) -> bool:
    """Whether so many figures, each a measure of one group, should leave the event loop."""
    is_long = k > _QUICK_K or window > _QUICK_WINDOW
    return figure_count > (0 if is_long else _QUICK_FIGURES)
