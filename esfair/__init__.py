"""Fair ranking for Elasticsearch and OpenSearch."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "MMR",
    "Amortized",
    "Bounds",
    "Deltr",
    "Exposure",
    "Fair",
    "Ledger",
    "Ranking",
    "__version__",
    "m_table",
    "measures",
    "rerank",
]

# The exports load on first use, so that the command line starts without NumPy and pydantic.
_HOMES = {
    "Amortized": "esfair.rescorers.amortized",
    "Bounds": "esfair.rescorers.bounds",
    "Deltr": "esfair.training.files",
    "Exposure": "esfair.rescorers.exposure",
    "Fair": "esfair.rescorers.fair",
    "MMR": "esfair.rescorers.mmr",
    "Ledger": "esfair.state.memory",
    "Ranking": "esfair.rescorers.ranking",
    "m_table": "esfair.measures.ranked_fairness",
    "rerank": "esfair.rescorers.ranking",
}

if TYPE_CHECKING:
    from esfair import measures
    from esfair.measures.ranked_fairness import m_table
    from esfair.rescorers.amortized import Amortized
    from esfair.rescorers.bounds import Bounds
    from esfair.rescorers.exposure import Exposure
    from esfair.rescorers.fair import Fair
    from esfair.rescorers.mmr import MMR
    from esfair.rescorers.ranking import Ranking, rerank
    from esfair.state.memory import Ledger
    from esfair.training.files import Deltr

    __version__: str
else:  # hidden from type checkers, which would otherwise accept any misspelt name

    def __getattr__(name: str) -> object:
        if name == "__version__":
            value = import_module("importlib.metadata").version(__name__)
        elif name == "measures":
            value = import_module("esfair.measures")
        elif name in _HOMES:
            value = getattr(import_module(_HOMES[name]), name)
        else:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = value
        return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
