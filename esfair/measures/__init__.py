"""Measures of a ranking, one file per family."""

from esfair.measures.amortized import amortized_unfairness
from esfair.measures.attention import attention_weights
from esfair.measures.correlation import kendall_tau
from esfair.measures.exposure import (
    demographic_parity_ratio,
    disparate_impact_ratio,
    disparate_treatment_ratio,
    group_exposure,
)
from esfair.measures.fair_limits import largest_p
from esfair.measures.generator import randomized_merge
from esfair.measures.individuals import order_violations, worst_rank_drop, worst_utility_loss
from esfair.measures.prefix_shares import rkl, rnd, rrd
from esfair.measures.ranked_fairness import fail_probability, fair_p_value, fair_test, largest_alpha
from esfair.measures.relevance import ndcg
from esfair.measures.representation import infeasible_index, ndkl, skew
from esfair.measures.selection import impact_ratio, impact_ratio_of_counts

__all__ = [
    "amortized_unfairness",
    "attention_weights",
    "demographic_parity_ratio",
    "disparate_impact_ratio",
    "disparate_treatment_ratio",
    "fail_probability",
    "fair_p_value",
    "fair_test",
    "group_exposure",
    "impact_ratio",
    "impact_ratio_of_counts",
    "infeasible_index",
    "kendall_tau",
    "largest_alpha",
    "largest_p",
    "ndcg",
    "ndkl",
    "order_violations",
    "randomized_merge",
    "rkl",
    "rnd",
    "rrd",
    "skew",
    "worst_rank_drop",
    "worst_utility_loss",
]
