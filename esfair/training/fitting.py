"""From judgements to a model, by one of the methods that `esfair train` compares."""

from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import minimize

from esfair.measures.columns import Floats
from esfair.rescorers.deltr_model import Feature, Model, ProtectedGroup
from esfair.rescorers.fair import Fair
from esfair.training.errors import TrainingError
from esfair.training.judgements import Judgements
from esfair.training.objective import Objective
from esfair.training.preprocessing import preprocess

MAX_GAMMA = 1e6
MAX_ITERATIONS = 5000
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Method:
    gamma: float = 0.0
    blind: bool = False  # the model may not read the group
    fair: Fair | None = field(default=None, hash=False)  # what each ranking is made to pass first

    @property
    def title(self) -> str:
        parts = ["FA*IR first"] if self.fair else []
        parts += [f"DELTR, gamma {self.gamma:g}"] if self.gamma else []
        if not parts:
            return "colour-blind" if self.blind else "ordinary"
        return ", ".join(parts + ["blind"] * self.blind)


def fit(data: Judgements, method: Method, group: str) -> Model:
    """Minimise the loss from all-zero weights. Nothing here is random."""
    if method.fair:
        data = preprocess(data, method.fair).judgements
    flag = np.zeros(len(data)) if method.blind else data.protected
    design, factors = _standardised(data, np.column_stack([data.filled_values(), flag]))
    result = minimize(
        Objective(data, design, method.gamma),
        np.zeros(len(factors)),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": MAX_ITERATIONS, "ftol": 1e-13, "gtol": 1e-7, "maxls": 50},
    )
    if result.status == 1:
        raise TrainingError(
            f"Training ({method.title}) did not settle in {MAX_ITERATIONS:,} steps. "
            "Lower --gamma, or leave out features that nearly repeat others."
        )
    *weights, group_weight = (result.x * factors).tolist()
    features = zip(data.fields, weights, data.stand_ins.tolist(), strict=True)
    return Model(
        group=ProtectedGroup(name=group, weight=group_weight),
        features=tuple(Feature(field=f, weight=w, missing=m) for f, w, m in features),
    )


def _standardised(data: Judgements, columns: Floats) -> tuple[Floats, Floats]:
    """Columns of like size, which the search needs, and the factor that each was multiplied by.

    Only differences within a query count. A column without any gets the factor, and weight, 0.
    """
    centred = columns - data.spread(data.sums(columns) / data.sizes[:, None])
    deviations = centred.std(axis=0)
    varies = deviations > _ROUNDING * np.abs(columns).max(axis=0)
    factors = np.divide(1, deviations, out=np.zeros(len(deviations)), where=varies)
    return centred * factors, factors
