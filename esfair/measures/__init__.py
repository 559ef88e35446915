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
from esfair.measures.ranked_fairness import fail_probability, fair_p_value, fair_test
from esfair.measures.relevance import ndcg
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
    "kendall_tau",
    "ndcg",
]
