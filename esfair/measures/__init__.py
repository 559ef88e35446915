"""Measures of a ranking, one file per family."""

from esfair.measures.attention import attention_weights
from esfair.measures.exposure import (
    demographic_parity_ratio,
    disparate_impact_ratio,
    disparate_treatment_ratio,
    group_exposure,
)
from esfair.measures.ranked_fairness import fail_probability, fair_p_value, fair_test
from esfair.measures.relevance import ndcg

__all__ = [
    "attention_weights",
    "demographic_parity_ratio",
    "disparate_impact_ratio",
    "disparate_treatment_ratio",
    "fail_probability",
    "fair_p_value",
    "fair_test",
    "group_exposure",
    "ndcg",
]
