"""The terms that every store of the proxy's ledger keeps to."""

from dataclasses import dataclass

from esfair.rescorers.equity.accounts import MOST_ACCOUNTS
from esfair.search.ledger_steps import StoreError

FORMAT = 1
BUDGET_SECONDS = 0.5  # for one step, with its wait behind others


@dataclass(frozen=True, slots=True)
class Limits:
    """Past a count, whatever was written longest ago is dropped."""

    accounts: int = MOST_ACCOUNTS
    orders: int = 100_000
    order_seconds: float = 30 * 60


class UnusableStoreError(StoreError):
    """Waiting will not help: the operator has to change something."""


def other_format(found: object) -> UnusableStoreError:
    return UnusableStoreError(
        f"it has format {found}, and this esfair reads format {FORMAT}; "
        "upgrade esfair, or point `state` elsewhere"
    )
